"""What the motion features share that start from a wall finder."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.pipeline import Pipeline, Prediction, save_part
from cardio_dl.echo.anatomy.segmenter import Segmenter
from cardio_dl.training.workspace import Workspace


@dataclass(kw_only=True)
class WallFeatures(Pipeline):
    """Subclasses give `predict`: a recording's features as measurements, and a `WallMotion`."""

    wall: Segmenter

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        self.wall, score = workspace.fitted(self.wall, cohort)
        return score

    def segment(self, path: Path) -> np.ndarray:
        return self.wall.segment(path)

    def score(self, sample: Sample, prediction: Prediction) -> dict[str, float]:
        return self.wall.score(sample, prediction)

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray | None:
        return self.wall.overlay(sample, prediction)

    def save(self, folder: Path) -> None:
        save_part(self.wall, folder / "wall")

    def load(self, folder: Path) -> None:
        self.wall.load(folder / "wall")
