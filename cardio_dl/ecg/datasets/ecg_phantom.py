"""Simulated ECG printouts or signals, in class folders that `ecg_sheets` reads."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.config import code_digest
from cardio_dl.core.storage import build_once, digest
from cardio_dl.ecg.datasets import ecg_sheets
from cardio_dl.ecg.datasets.simulate import CONDITIONS, simulate_leads
from cardio_dl.ecg.digitiser import fidelity
from cardio_dl.ecg.signals.traces import Traces
from cardio_dl.errors import check_range
from cardio_dl.io.tables import write_csv


def load(
    root: Path, sheets: int = 40, seed: int = 0, classes: int = 3, printed: bool = True
) -> Cohort:
    """The four conditions take turns. Sheet n shows `truth(n, seed)`, or unless `printed` is it."""
    check_range("data.sheets", sheets, 8, 9999)
    check_range("data.seed", seed, 0, 9999)

    def write(folder: Path) -> None:
        for number in range(sheets):
            condition, leads, _ = truth(number, seed)
            (folder / condition).mkdir(parents=True, exist_ok=True)
            stem = folder / condition / f"simulated_{seed}_{number:04}"
            if printed:
                Image.fromarray(fidelity.printed(leads, scale=6)).save(f"{stem}.jpg", quality=85)
            else:
                write_csv(stem.with_suffix(".traces.csv"), Traces(leads).csv_rows())

    folder = build_once(
        root / f"ecg_phantom-{digest([code_digest(), sheets, seed, printed])}", write
    )
    cohort = ecg_sheets.load(folder, classes, credit="Simulated.")
    return replace(cohort, name="ecg_phantom", simulated=True)


def truth(number: int, seed: int = 0) -> tuple[str, np.ndarray, np.ndarray]:
    """A sheet's condition, its leads in mV, and the sample numbers of its beats."""
    condition = CONDITIONS[number % len(CONDITIONS)]
    return condition, *simulate_leads(condition, np.random.default_rng([seed, number]))
