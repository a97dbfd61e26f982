"""Simulated ECG printouts with known signals, in class folders that `ecg_sheets` reads."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.config import code_digest
from cardio_dl.core.storage import build_once, digest
from cardio_dl.ecg.datasets import ecg_sheets
from cardio_dl.ecg.datasets.simulate import CONDITIONS, draw_sheet, simulate_rows
from cardio_dl.errors import check_range


def load(root: Path, sheets: int = 40, seed: int = 0, classes: int = 3) -> Cohort:
    """The four conditions take turns. Sheet n shows `truth(n, seed)`."""
    check_range("data.sheets", sheets, 8, 9999)
    check_range("data.seed", seed, 0, 9999)

    def write(folder: Path) -> None:
        for number in range(sheets):
            condition, rows, _ = truth(number, seed)
            (folder / condition).mkdir(parents=True, exist_ok=True)
            picture = Image.fromarray(draw_sheet(rows))
            picture.save(folder / condition / f"simulated_{seed}_{number:04}.jpg", quality=85)

    folder = build_once(root / f"ecg_phantom-{digest([code_digest(), sheets, seed])}", write)
    cohort = ecg_sheets.load(folder, classes, credit="Simulated.")
    return replace(cohort, name="ecg_phantom", simulated=True)


def truth(number: int, seed: int = 0) -> tuple[str, np.ndarray, np.ndarray]:
    """A sheet's condition, its rows in mV, and the sample numbers of its beats."""
    condition = CONDITIONS[number % len(CONDITIONS)]
    return condition, *simulate_rows(condition, np.random.default_rng([seed, number]))
