"""The deep baseline: the shared image classifier on a Doppler clip's colour key frames."""

from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.core.cache import cache
from cardio_dl.core.pipeline import Prediction
from cardio_dl.doppler.frames import crop
from cardio_dl.doppler.reading import choose_key_frames, read_doppler
from cardio_dl.doppler.review import Review, checked_flow, review
from cardio_dl.training.image_classifier import ImageClassifier


@dataclass(kw_only=True)
class RegurgitationDcnn(ImageClassifier):
    modality = "doppler"
    drawn = True

    @staticmethod
    def pictures(sample: Sample) -> np.ndarray:
        return _examined(sample)[0]

    def predict(self, sample: Sample) -> Prediction:
        crops, seen = _examined(sample)
        measurements = {"votes": len(crops), **checked_flow(seen, sample.id)}
        return Prediction(self.classify(crops), measurements, seen)


@cache
def _examined(sample: Sample) -> tuple[np.ndarray, Review]:
    clip = read_doppler(sample.path)
    key_frames = choose_key_frames(sample, clip, None)
    crops = [crop(clip.frames[index], clip.sector) for index in key_frames]
    return np.stack(crops), review(clip, key_frames)
