"""`evaluate.py` on 100 runs, beside importing Lightning."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import ROOT, Timing, compare, python
from cardio_dl.cohorts.cohort import MI_CLASSES
from cardio_dl.cohorts.segments import SEGMENTS, View
from cardio_dl.core.storage import write_json
from cardio_dl.echo.datasets import phantom_picture
from cardio_dl.echo.datasets.phantom_heart import Heart
from cardio_dl.io.tables import write_csv

EVALUATE = ROOT / "evaluate.py"


def _write_runs(root: Path, experiments: int, folds: int, patients: int) -> None:
    """Random predictions, with every column and overlay that a tracking run has."""
    random = np.random.default_rng(0)
    overlay = cv2.imencode(".jpg", phantom_picture.frames(Heart(height=384))[0])[1]
    for number, fold in np.ndindex(experiments, folds):
        folder = root / f"experiment{number}" / f"fold{fold}"
        (folder / "overlays").mkdir(parents=True)
        overlay.tofile(folder / "overlays" / "0.jpg")
        rows = []
        for patient in range(fold, patients, 5):
            chance = random.random()
            row = {"id": patient, "patient": patient, "truth": MI_CLASSES[patient % 2]}
            row |= {"status": "ok", "label": MI_CLASSES[chance < 0.5], "overlay": "0.jpg"}
            row |= {"p_mi": chance, "p_non_mi": 1 - chance, "iou": chance, "dice": chance}
            for key in (segment.key for segment in SEGMENTS[View.A4C]):
                row |= {f"{name}_{key}": random.random() for name in ("mi", "iou", "dice")}
                row[f"truth_{key}"] = random.integers(2)
            rows.append(row)
        write_csv(folder / "predictions.csv", rows)
        write_json(folder / "metrics.json", {"samples": len(rows)})
        described = {"name": folder.parent.name, "settings": str(number), "classes": MI_CLASSES}
        described |= {"data": "random", "simulated": True, "split": "", "fold": fold, "folds": 5}
        write_json(folder / "run.json", described)


def cases(data: Path) -> Iterator[Timing]:
    for experiments, folds, patients in ((20, 5, 103), (100, 1, 103), (20, 5, 1030)):
        with tempfile.TemporaryDirectory() as runs:
            _write_runs(Path(runs), experiments, folds, patients)
            yield compare(
                f"`evaluate.py`: {experiments} experiments x {folds} folds of {patients} patients",
                "import lightning",
                partial(python, EVALUATE, f"runs={runs}", f"output={runs}/out"),
                partial(python, "-c", "import lightning"),
                target=1,
            )
