"""MI straight from three frames of a beat, after Kusunose et al., as Degerli et al. ran it."""

from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.cohorts.views import studies, view_of
from cardio_dl.core.cache import cache
from cardio_dl.core.pipeline import Prediction
from cardio_dl.echo.anatomy.recordings import check_recordings, cycle_frames
from cardio_dl.echo.motion.anchors import follow_anchors
from cardio_dl.echo.motion.beats import one_beat
from cardio_dl.echo.motion.kinematics import long_axis
from cardio_dl.errors import InputError, Rejected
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

    @staticmethod
    @cache
    def pictures(sample: Sample) -> np.ndarray:
        scan = read_scan(sample.path)
        beat, anchors = one_beat(sample, scan)
        frames = scan.frames[cycle_frames(beat, scan)]
        lengths = np.linalg.norm(long_axis(follow_anchors(frames, anchors)), axis=-1)
        return np.dstack(frames[[0, 1 + lengths[1:-1].argmin(), -1]])[None]

    def predict(self, sample: Sample) -> Prediction:
        if sample.view and sample.view != self.view:
            raise Rejected(f"This model reads {self.view.upper()}, not {view_of(sample).upper()}.")
        return super().predict(sample)
