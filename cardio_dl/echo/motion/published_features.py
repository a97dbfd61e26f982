"""Features that come with the dataset, in place of any measured here."""

from dataclasses import dataclass
from pathlib import Path

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.errors import InputError, Rejected
from cardio_dl.training.workspace import Workspace


@dataclass(kw_only=True)
class PublishedFeatures(Pipeline):
    """Hands on a sample's `extras["features"]`. It learns nothing, so it saves nothing."""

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

    def fit(self, cohort: Cohort, workspace: Workspace) -> None:
        pass

    def save(self, folder: Path) -> None:
        pass

    def load(self, folder: Path) -> None:
        pass
