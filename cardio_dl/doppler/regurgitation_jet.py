"""Regurgitation from the colour flow: where the jet lies, where it points and when it comes."""

from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.core.pipeline import Prediction
from cardio_dl.doppler.clip import DopplerClip
from cardio_dl.doppler.features import DopplerFeatures, Features
from cardio_dl.doppler.jet import jet_measurements
from cardio_dl.doppler.reading import choose_key_frames


@dataclass(kw_only=True)
class RegurgitationJet(DopplerFeatures):
    """One row of features for the whole clip. Its key frames serve only the report."""

    def measure(self, sample: Sample, clip: DopplerClip) -> tuple[np.ndarray, Features]:
        return choose_key_frames(sample, clip, None), [jet_measurements(clip)]

    def predict(self, sample: Sample) -> Prediction:
        rows, seen = self.examine(sample)
        return Prediction(self.named(self.probabilities(rows)[0]), rows[0], seen)
