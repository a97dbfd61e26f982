"""What training reads from each ECG sheet, computed once for a file's content."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.cache import cached
from cardio_dl.ecg.digitiser.digitise import digitise
from cardio_dl.errors import InputError
from cardio_dl.io.sheets import read_sheet

T = TypeVar("T")


def read_rows(path: Path) -> np.ndarray:
    """`Sheet.rows` of a file."""
    return cached(["ecg rows", path], lambda: {"rows": digitise(read_sheet(path)).rows})["rows"]


def read_thumbnail(path: Path, width: int, height: int) -> np.ndarray:
    """`Sheet.thumbnail` of a file. It is a copy, since each memory map holds a file open."""

    def compute() -> dict[str, np.ndarray]:
        return {"thumbnail": digitise(read_sheet(path)).thumbnail(width, height)}

    return cached(["ecg thumbnail", path, width, height], compute)["thumbnail"].copy()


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
