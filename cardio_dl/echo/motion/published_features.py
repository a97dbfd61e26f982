"""Features that come with the dataset, in place of any measured here."""

from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.errors import InputError, Rejected


@dataclass(kw_only=True)
class PublishedFeatures(Pipeline):
    """Hands on a sample's `extras["features"]`. It learns nothing, so it saves nothing."""

    knows_view = True

    def check(self, cohort: Cohort) -> None:
        if not all("features" in sample.extras for sample in cohort):
            raise InputError(
                f"{cohort.name} has no published features. Use data=hmcqu_features, or measure "
                "them from video with experiment=mi_active_polynomials."
            )

    def predict(self, sample: Sample) -> Prediction:
        if "features" not in sample.extras:
            raise Rejected(
                "This model reads the authors' feature files, not recordings. "
                "Train mi_active_polynomials for those."
            )
        return Prediction(measurements=dict(sample.extras["features"]))


def feature_vector(sample: Sample) -> np.ndarray:
    """(1, 6), for `Examples`."""
    return np.array([[*sample.extras["features"].values()]])
