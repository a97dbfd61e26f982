"""CAMUS: NIfTI stills and half sequences with masks, and no diagnosis."""

import re
from dataclasses import replace
from pathlib import Path

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.folders import list_files
from cardio_dl.errors import InputError, decoding
from cardio_dl.io.frames import CHAMBER_LABELS

CREDIT = "CAMUS (Leclerc et al. 2019). CC BY-NC-SA 4.0."
_NAME = re.compile(r"((patient\d+)_([24])CH_(ED|ES|half_sequence))\.nii(?:\.gz)?", re.IGNORECASE)


def load(root: Path, sequences: bool = False) -> Cohort:
    """A sample for each end-diastolic and end-systolic still.

    With `sequences`, a view's half sequence, which holds both stills, stands in their place.
    The official test patients are fold 0 of `split.published`, and no others are tested.
    """
    tested = {name for path in _testing_lists(root) for name in _text(path).lower().split()}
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
            fold=0 if patient.lower() in tested else None,
            extras={"wall_label": CHAMBER_LABELS["myocardium"], "structures": CHAMBER_LABELS}
            | {"phase": phase.lower(), **_info(path.with_name(f"Info_{chambers}CH.cfg"))},
        )
    for name, sample in samples.items():
        if sample.extras["phase"] == "ed" and (end := samples.get(name[:-2] + "ES")):
            partner = {"end_systole": [end.path, end.mask]}
            samples[name] = replace(sample, extras={**sample.extras, **partner})
    if not samples:
        raise InputError(
            f"{root} has no files such as patient0001_4CH_ED.nii.gz. Set data.root to the folder "
            "with CAMUS's database_nifti; docs/datasets.md says where to get it."
        )
    return Cohort("camus", tuple(samples.values()), credit=CREDIT)


def _testing_lists(root: Path) -> list[Path]:
    """database_split lies beside database_nifti, and `root` may be either or their parent."""
    places = (root, root / "database_split", root.resolve().parent / "database_split")
    return [*root.glob("*/database_split/subgroup_testing.txt")] or [
        path for place in places if (path := place / "subgroup_testing.txt").is_file()
    ]


def _text(path: Path) -> str:
    with decoding(path, "a text file", "Download it again."):
        return path.read_text("utf-8-sig")


def _info(path: Path) -> dict[str, str]:
    """The clinicians' biplane EF and their grade of the picture, where the file is there."""
    lines = re.findall(r"^\s*(\w+)\s*:\s*(\S+)", _text(path) if path.is_file() else "", re.M)
    names = {"ef": "ef_reported", "lvef": "ef_reported", "imagequality": "image_quality"}
    return {names[key.lower()]: value.lower() for key, value in lines if key.lower() in names}
