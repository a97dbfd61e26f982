"""The papers' motion features: how far each segment of the wall's outline moves in one beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cardio_dl.data.cohort import Sample
from cardio_dl.data.memo import remember
from cardio_dl.data.scans import read_scan
from cardio_dl.data.views import view_of
from cardio_dl.data.wall_frames import cycle_frames
from cardio_dl.echo import motion
from cardio_dl.echo.cycle import find_beats
from cardio_dl.echo.sector import Scan
from cardio_dl.echo.segments import SEGMENTS
from cardio_dl.errors import InputError
from cardio_dl.pipelines.base import Prediction
from cardio_dl.pipelines.wall_features import WallFeatures


@dataclass(kw_only=True)
class Displacement(WallFeatures):
    revision: ClassVar[int] = 2

    # A name in `motion.FEATURES`.
    feature: str = "peak_l1"

    def __post_init__(self) -> None:
        if self.feature not in motion.FEATURES:
            raise InputError(
                f"There is no feature {self.feature!r}. Choose from: {', '.join(motion.FEATURES)}."
            )

    def predict(self, sample: Sample) -> Prediction:
        def trace() -> dict[str, np.ndarray]:
            walls = self.wall.cycle_walls(sample)
            return {"borders": walls.in_scan(motion.inner_borders(walls.maps / 255))}

        key = ["borders", self.wall.identity, sample.path, sample.cycle]
        borders = remember(key, trace)["borders"]
        return measure_borders(sample, read_scan(sample.path), borders, self.feature)


def measure_borders(sample: Sample, scan: Scan, borders: np.ndarray, feature: str) -> Prediction:
    """A feature for each segment, from the endocardium in each of `cycle_frames(sample, scan)`.

    Where the sample names no cycle, the first whole beat is used.
    """
    frames = cycle_frames(sample, scan)
    if sample.cycle is None:
        frames = find_beats(motion.cavity_volume(borders))[0].steps
        borders = borders[frames]
    view = view_of(sample)
    values = motion.FEATURES[feature](borders)
    beat = np.array([[0, motion.cavity_volume(borders).argmin(), len(borders) - 1]])
    curves = motion.relative_displacement(borders)
    return Prediction(
        measurements={f"{feature}_{s.key}": float(v) for s, v in zip(SEGMENTS[view], values)},
        detail=motion.WallMotion(view, scan.frames[frames], scan.fps, borders, beat, curves),
    )
