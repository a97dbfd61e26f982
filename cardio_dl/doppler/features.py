"""What the texture and jet models share: features of a Doppler clip, and a head on them."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.groups import group_names
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.cache import cache
from cardio_dl.doppler.clip import DopplerClip
from cardio_dl.doppler.reading import read_doppler
from cardio_dl.doppler.review import Review, review
from cardio_dl.heads.pipeline import HeadPipeline
from cardio_dl.training.workspace import Workspace

Features = list[dict[str, float]]


@dataclass(kw_only=True)
class DopplerFeatures(HeadPipeline):
    modality = "doppler"
    drawn = True

    @abstractmethod
    def measure(self, sample: Sample, clip: DopplerClip) -> tuple[np.ndarray, Features]:
        """The clip's key frames, and its rows of features."""

    @cache
    def examine(self, sample: Sample) -> tuple[Features, Review]:
        """Within a run, a clip is measured once for all folds and heads."""
        key_frames, rows = self.measure(sample, clip := read_doppler(sample.path))
        return rows, review(clip, key_frames)

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        known, measured = usable(cohort, lambda sample: self.examine(sample)[0], "Measuring clips")
        examples = [
            (row, sample.label, group)
            for sample, rows, group in zip(known, measured, group_names(known))
            for row in _matrix(rows)
        ]
        head = self.fit_head("head", self.head, *zip(*examples), cohort.classes, workspace.seed)
        return head.inner_score

    def probabilities(self, rows: Features) -> np.ndarray:
        """(rows, classes) probabilities."""
        return self.heads["head"].probabilities(_matrix(rows))

    def named(self, probabilities: np.ndarray) -> dict[str, float]:
        return dict(zip(self.heads["head"].classes, probabilities.tolist()))


def _matrix(rows: Features) -> np.ndarray:
    return np.array([list(row.values()) for row in rows])
