"""MI straight from three frames of a beat, after Kusunose et al., as Degerli et al. ran it."""

from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.cohorts.views import studies
from cardio_dl.core.cache import cache
from cardio_dl.echo.anatomy.apical import check_view
from cardio_dl.echo.anatomy.recordings import check_recordings, cycle_frames
from cardio_dl.echo.motion.anchors import follow_anchors
from cardio_dl.echo.motion.beats import one_beat
from cardio_dl.echo.motion.kinematics import long_axis
from cardio_dl.errors import InputError
from cardio_dl.training.image_classifier import ImageClassifier
from cardio_dl.ultrasound.scans import read_scan


@dataclass(kw_only=True)
class Dcnn(ImageClassifier):
    """End-diastole, end-systole and the next end-diastole are the channels of one picture."""

    view: str = "a4c"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.view not in list(View):
            raise InputError(f"mi_dcnn reads one view, not view={self.view}. Choose a4c or a2c.")

    def select(self, cohort: Cohort) -> Cohort:
        return studies(cohort, self.view).where(lambda sample: sample.label)

    def check(self, cohort: Cohort) -> None:
        check_recordings(self.select(cohort))

    def pictures(self, sample: Sample) -> np.ndarray:
        check_view(sample, View(self.view))
        return three_frames(sample)


@cache
def three_frames(sample: Sample) -> np.ndarray:
    scan = read_scan(sample.path)
    beat, anchors = one_beat(sample, scan)
    frames = scan.frames[cycle_frames(beat, scan)]
    lengths = np.linalg.norm(long_axis(follow_anchors(frames, anchors)), axis=-1)
    return np.dstack(frames[[0, 1 + lengths[1:-1].argmin(), -1]])[None]
