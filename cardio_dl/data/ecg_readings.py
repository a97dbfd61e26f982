"""What training reads from each ECG sheet, computed once for a file's content."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from cardio_dl.data.cohort import Cohort
from cardio_dl.data.memo import remember
from cardio_dl.ecg.digitise import Sheet, digitise
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.sheets import read_sheet
from cardio_dl.progress import track

# Raise it when the digitiser's output changes.
REVISION = 1

T = TypeVar("T")
log = logging.getLogger(__name__)


def _remembered(path: Path, name: object, take: Callable[[Sheet], np.ndarray]) -> np.ndarray:
    def compute() -> dict[str, object]:
        try:
            return {"array": take(digitise(read_sheet(path)))}
        except Rejected as reason:
            return {"reason": str(reason)}

    found = remember(["ecg", REVISION, name, path], compute)
    if "reason" in found:
        raise Rejected(str(found["reason"]))
    return found["array"]


def read_rows(path: Path) -> np.ndarray:
    """`Sheet.rows` of a file."""
    return _remembered(path, "rows", lambda sheet: sheet.rows)


def read_thumbnail(path: Path, width: int, height: int) -> np.ndarray:
    """`Sheet.thumbnail` of a file."""
    return np.array(_remembered(path, [width, height], lambda s: s.thumbnail(width, height)))


def readable(cohort: Cohort, read: Callable[[Path], T]) -> dict[str, T]:
    """`read` of each labelled sample, by id. A rejected sheet is named in the log and left out."""
    found = {}
    for sample in track(cohort.where(lambda s: s.label).samples, "Reading sheets"):
        try:
            found[sample.id] = read(sample.path)
        except Rejected as reason:
            log.warning("Nothing is learned from %s. %s", sample.id, reason)
    if len({sample.label for sample in cohort if sample.id in found}) < 2:
        raise InputError(
            f"{cohort.name} has readable ECG sheets of fewer than two classes. "
            "Use data=ecg_sheets with sheets as docs/ecg.md describes."
        )
    return found
