"""What the texture and jet models share: features of a Doppler clip, and a head on them."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.groups import group_names
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.cache import cached
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.doppler.clip import DopplerClip
from cardio_dl.doppler.reading import read_doppler
from cardio_dl.doppler.review import Review, review
from cardio_dl.errors import InputError
from cardio_dl.heads import fit_head
from cardio_dl.heads.head import Head
from cardio_dl.training.workspace import Workspace

Features = list[dict[str, float]]


@dataclass(kw_only=True)
class DopplerFeatures(Pipeline):
    modality: ClassVar[str] = "doppler"
    drawn: ClassVar[bool] = True

    head: dict[str, Any]

    @abstractmethod
    def measure(self, sample: Sample, clip: DopplerClip) -> tuple[np.ndarray, Features]:
        """The clip's key frames, and its rows of features."""

    def examine(self, sample: Sample) -> tuple[Features, Review]:
        """Within a run, a clip is measured once for all folds and heads."""

        def compute() -> dict[str, Any]:
            clip = read_doppler(sample.path)
            key_frames, rows = self.measure(sample, clip)
            seen = review(clip, key_frames)
            return {"names": list(rows[0]), "values": _matrix(rows), **vars(seen)}

        settings = self.spec() | {"head": None}
        arrays = cached([settings, sample.path, dict(sample.extras)], compute)
        names, values = arrays.pop("names").tolist(), arrays.pop("values").tolist()
        return [dict(zip(names, row)) for row in values], Review(**arrays)

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        known, measured = usable(
            self.select(cohort), lambda sample: self.examine(sample)[0], "Measuring clips"
        )
        if len({sample.label for sample in known}) < 2:
            raise InputError(
                f"Of {len(cohort)} training clips, {len(known)} could be measured, and they do "
                "not cover two classes. Give labelled colour Doppler clips of each class."
            )
        examples = [
            (row, sample.label, group)
            for sample, rows, group in zip(known, measured, group_names(known))
            for row in _matrix(rows)
        ]
        self.fitted = fit_head(self.head, *zip(*examples), cohort.classes, workspace.seed)
        return self.fitted.inner_score

    def probabilities(self, rows: Features) -> np.ndarray:
        """(rows, classes) probabilities."""
        return self.fitted.probabilities(_matrix(rows))

    def named(self, probabilities: np.ndarray) -> dict[str, float]:
        return dict(zip(self.fitted.classes, probabilities.tolist()))

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray | None:
        return prediction.detail.peak_picture

    def save(self, folder: Path) -> None:
        self.fitted.save(folder / "head")

    def load(self, folder: Path) -> None:
        self.fitted = Head.load(folder / "head")


def _matrix(rows: Features) -> np.ndarray:
    return np.array([list(row.values()) for row in rows])
