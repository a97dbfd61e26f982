"""What training reads from each ECG sheet, computed once for a file's content."""

from pathlib import Path

import numpy as np

from cardio_dl.core.cache import cache
from cardio_dl.ecg.digitiser.digitise import digitise
from cardio_dl.io.sheets import read_sheet


@cache
def read_rows(path: Path) -> np.ndarray:
    return digitise(read_sheet(path)).rows


@cache
def read_thumbnail(path: Path, width: int, height: int) -> np.ndarray:
    return digitise(read_sheet(path)).thumbnail(width, height)
