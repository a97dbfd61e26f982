"""CAMUS: NIfTI stills and half sequences with masks, and no diagnosis."""

import re
from pathlib import Path

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.folders import list_files
from cardio_dl.errors import InputError

CREDIT = "CAMUS (Leclerc et al. 2019). CC BY-NC-SA 4.0."
MYOCARDIUM = 2
_NAME = re.compile(r"((patient\d+)_([24])CH_(ED|ES|half_sequence))\.nii(?:\.gz)?", re.IGNORECASE)


def load(root: Path, sequences: bool = False) -> Cohort:
    """A sample for each end-diastolic and end-systolic still.

    With `sequences`, a view's half sequence, which holds both stills, stands in their place.
    """
    files = list_files(root, (".nii", ".nii.gz"))
    present = {(path.parent, path.name.lower().removesuffix(".gz")): path for path in files}
    matches = [(path, match) for path in files if (match := _NAME.fullmatch(path.name))]
    filmed = {match.group(2, 3) for _, match in matches if match[4].lower() == "half_sequence"}
    samples: dict[str, Sample] = {}
    for path, match in matches:
        name, patient, chambers, phase = match.groups()
        if (phase.lower() == "half_sequence") != (sequences and (patient, chambers) in filmed):
            continue
        if (mask := present.get((path.parent, f"{name.lower()}_gt.nii"))) is None:
            raise InputError(f"{path.parent / name}_gt.nii.gz is missing. Download it again.")
        samples[name] = Sample(
            id=name,
            patient=patient.lower(),
            path=path,
            view=f"a{chambers}c",
            mask=mask,
            extras={"wall_label": MYOCARDIUM, "phase": phase.lower()},
        )
    if not samples:
        raise InputError(
            f"{root} has no files such as patient0001_4CH_ED.nii.gz. Set data.root to the folder "
            "with CAMUS's database_nifti; docs/datasets.md says where to get it."
        )
    return Cohort("camus", tuple(samples.values()), credit=CREDIT)
