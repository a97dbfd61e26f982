"""What training reads from each ECG sheet, computed once for a file's content."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.cache import cached
from cardio_dl.ecg.digitiser.digitise import Sheet, digitise
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.sheets import read_sheet

T = TypeVar("T")


def _remembered(path: Path, name: object, take: Callable[[Sheet], np.ndarray]) -> np.ndarray:
    def compute() -> dict[str, object]:
        try:
            return {"array": take(digitise(read_sheet(path)))}
        except Rejected as reason:
            return {"reason": str(reason)}

    found = cached(["ecg", name, path], compute)
    if "reason" in found:
        raise Rejected(str(found["reason"]))
    return found["array"]


def read_rows(path: Path) -> np.ndarray:
    """`Sheet.rows` of a file."""
    return _remembered(path, "rows", lambda sheet: sheet.rows)


def read_thumbnail(path: Path, width: int, height: int) -> np.ndarray:
    """`Sheet.thumbnail` of a file."""
    return np.array(_remembered(path, [width, height], lambda s: s.thumbnail(width, height)))


def readable(cohort: Cohort, read: Callable[[Path], T]) -> tuple[Cohort, dict[str, T]]:
    """The labelled samples that are not rejected, and `read` of each by its id."""
    labelled = cohort.where(lambda sample: sample.label)
    known, found = usable(labelled, lambda sample: read(sample.path), "Reading sheets")
    if len({sample.label for sample in known}) < 2:
        raise InputError(
            f"{cohort.name} has readable ECG sheets of fewer than two classes. "
            "Use data=ecg_sheets with sheets as docs/ecg.md describes."
        )
    return known, {sample.id: one for sample, one in zip(known, found)}
