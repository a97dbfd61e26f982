"""ECG printouts or signals: the Mendeley folders, any folder-per-class tree, or a cohort table."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cardio_dl.cohorts import folders, table
from cardio_dl.cohorts.cells import check_not_measured
from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.groups import group_names
from cardio_dl.core.folders import list_files
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.storage import file_digest
from cardio_dl.ecg.datasets.copies import first_copies, signature
from cardio_dl.ecg.reading import read_traces
from cardio_dl.errors import InputError, Rejected, check_choice
from cardio_dl.io.sheets import SHEET_SUFFIXES
from cardio_dl.io.tables import write_csv

MENDELEY_CREDIT = (
    "ECG Images dataset of Cardiac Patients, by Ali Haider Khan and Muzammil Hussain "
    "(doi 10.17632/gwbz3fsgp8.2), CC BY 4.0."
)
# Each class with the names that its Mendeley folder goes by.
_MENDELEY = {
    "mi": r"ecg_images_of_myocardial_infarction_patients.*",
    "history_of_mi": r"ecg_images_of_patient_that_have_history_of_mi.*",
    "abnormal": r"ecg_images_of_patient_that_have_abnormal_heartbeat.*",
    "normal": r"normal_person_ecg_images.*",
}
_SUFFIXES = (*SHEET_SUFFIXES, ".hea", ".dcm", ".traces.csv")

log = logging.getLogger(__name__)


def load(
    root: Path,
    classes: int = 3,
    copies: str = "once",
    list_copies: str | None = None,
    credit: str = "",
) -> Cohort:
    """With `classes=3`, `history_of_mi` joins `mi`. Other classes keep their names."""
    check_choice("data.classes", classes, (3, 4))
    check_choice("data.copies", copies, ("once", "keep"))
    found = _read_folders(root) if root.is_dir() else table.load(root, "auto", wall_motion=False)
    names = {
        name: next((short for short, form in _MENDELEY.items() if re.fullmatch(form, name)), name)
        for name in found.classes
    }
    if not credit and any(name != short for name, short in names.items()):
        credit = MENDELEY_CREDIT
    if classes == 3:
        names = {n: "mi" if short == "history_of_mi" else short for n, short in names.items()}
    order = [*_MENDELEY, *names.values()]
    cohort = Cohort(
        "ecg_sheets",
        tuple(replace(s, label=names.get(s.label or ""), view=None) for s in found),
        tuple(sorted(set(names.values()), key=order.index)),
        credit,
    )
    originals = _originals(cohort)
    _report(cohort, originals, list_copies)
    return _with_copies_joined(cohort, originals, keep=copies == "keep")


def _read_folders(root: Path) -> Cohort:
    sheets = [path for path in list_files(root, _SUFFIXES) if path.parent != root]
    names = sorted({path.relative_to(root).parts[0] for path in sheets})
    if len(names) < 2:
        inside = f" Its sheets lie in {root / names[0]}." if names else ""
        raise InputError(
            f"{root} needs a folder of sheets or signals for each of two classes or "
            f"more.{inside} Set data.root to the folder that holds the class folders."
        )
    check_not_measured(names, root)
    return folders.load(root, names, suffixes=_SUFFIXES)


def _originals(cohort: Cohort) -> list[Sample]:
    """For each sample, the first one that shows the same sheet."""
    by_content: dict[str, Sample] = {}
    for sample in cohort:
        by_content.setdefault(file_digest(sample.path), sample)
    found = parallel_map(_signature, [*by_content.values()], "Looking for copies")
    signatures = {content: one for one, content in zip(found, by_content) if one is not None}
    contents = list(signatures)
    for content, first in zip(contents, first_copies(np.array([*signatures.values()]))):
        by_content[content] = by_content[contents[first]]
    return [by_content[file_digest(sample.path)] for sample in cohort]


def _signature(sample: Sample) -> np.ndarray | None:
    try:
        return signature(read_traces(sample.path))
    except Rejected:
        return None


def _report(cohort: Cohort, originals: list[Sample], listing: str | None) -> None:
    rows = [
        {
            "file": sample.id,
            "copy_of": original.id,
            "resaved": file_digest(sample.path) != file_digest(original.path),
        }
        for sample, original in zip(cohort, originals)
        if sample is not original
    ]
    if listing:
        write_csv(Path(listing).expanduser(), rows)
    if rows:
        log.info(
            "%d files hold %d distinct sheets: %d are copies, %d of them re-saved. %s",
            len(cohort),
            len(cohort) - len(rows),
            len(rows),
            sum(bool(row["resaved"]) for row in rows),
            f"They are listed in {listing}." if listing else "data.list_copies=FILE lists them.",
        )
    for sample, original in zip(cohort, originals):
        if sample.label != original.label:
            log.warning(
                "%s (%s) is a copy of %s (%s). Both stay, in one fold; correct one label.",
                *(sample.id, sample.label, original.id, original.label),
            )


def _with_copies_joined(cohort: Cohort, originals: list[Sample], keep: bool) -> Cohort:
    """Patients who share a sheet share a group, even once the copy itself is gone."""
    group_of = dict(zip((sample.id for sample in cohort), group_names(cohort)))
    kept: dict[object, Sample] = {}
    for sample, original in zip(cohort, originals):
        own, joined = group_of[sample.id], group_of[original.id]
        if own != joined:
            group_of = {name: joined if group == own else group for name, group in group_of.items()}
        kept.setdefault(sample.id if keep else (original.id, sample.label), sample)
    return replace(cohort, samples=tuple(replace(s, group=group_of[s.id]) for s in kept.values()))
