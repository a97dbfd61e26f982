"""The papers' motion features: how far each segment of the wall's outline moves in one beat."""

from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.segments import SEGMENTS
from cardio_dl.cohorts.views import view_of
from cardio_dl.core.cache import cache
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.echo.anatomy.recordings import cycle_frames
from cardio_dl.echo.anatomy.segmenter import Segmenter
from cardio_dl.echo.motion import kinematics
from cardio_dl.echo.motion.cycle import find_beats
from cardio_dl.errors import check_choice
from cardio_dl.ultrasound.scans import read_scan
from cardio_dl.ultrasound.sector import Scan


@dataclass(kw_only=True)
class Displacement(Pipeline):
    wall: Segmenter
    # A name in `kinematics.FEATURES`.
    feature: str = "peak_l1"

    def __post_init__(self) -> None:
        check_choice("features", self.feature, kinematics.FEATURES)

    def predict(self, sample: Sample) -> Prediction:
        borders = wall_borders(self.wall, sample)
        return measure_borders(sample, read_scan(sample.path), borders, self.feature)


@cache
def wall_borders(segmenter: Segmenter, sample: Sample) -> np.ndarray:
    """The endocardium that `segmenter` finds in each frame of the sample's cycle."""
    walls = segmenter.cycle_walls(sample)
    return walls.in_scan(kinematics.inner_borders(walls.maps / 255))


def measure_borders(sample: Sample, scan: Scan, borders: np.ndarray, feature: str) -> Prediction:
    """A feature for each segment, from the endocardium in each of `cycle_frames(sample, scan)`.

    Where the sample names no cycle, the first whole beat is used.
    """
    frames = cycle_frames(sample, scan)
    if sample.cycle is None:
        frames = find_beats(kinematics.cavity_volume(borders))[0].steps
        borders = borders[frames]
    view = view_of(sample)
    values = kinematics.FEATURES[feature](borders)
    beat = np.array([[0, kinematics.cavity_volume(borders).argmin(), len(borders) - 1]])
    curves = kinematics.relative_displacement(borders)
    return Prediction(
        measurements={f"{feature}_{s.key}": float(v) for s, v in zip(SEGMENTS[view], values)},
        detail=kinematics.WallMotion(view, scan.frames[frames], scan.fps, borders, beat, curves),
    )
