"""A network that tells a sheet's traces from its grid and text, and says where the grid lies."""

from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.pipeline import Prediction
from cardio_dl.core.storage import file_digest
from cardio_dl.ecg.digitiser.digitise import digitise
from cardio_dl.ecg.digitiser.fidelity import decibels, drawn_sheet
from cardio_dl.ecg.signals.recorded import read_recorded
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace


@dataclass(kw_only=True)
class Ink(NetworkPipeline):
    """It learns from recorded signals, which it prints itself."""

    modality = "ecg"
    module = "cardio_dl.ecg.digitiser.ink_module.InkModule"

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        from cardio_dl.ecg.digitiser.patches import Patches

        return self.fit_network(cohort, Patches, workspace)[1]

    def predict(self, sample: Sample) -> Prediction:
        """How faithfully a random print of the record is read, given its paper's speed."""
        rng = np.random.default_rng([*file_digest(sample.path).encode()])
        picture, style, shown = drawn_sheet(read_recorded(sample.path).leads, rng)
        sheet = digitise(picture, self.graphs["network"]).at(speed=style.layout.speed)
        return Prediction(
            measurements={"decibels": decibels(sheet.traces.leads, shown)}, detail=sheet
        )
