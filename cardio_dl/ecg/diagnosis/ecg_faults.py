"""A network that knows 50 mm/s paper and swapped limb cables by the waves."""

from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.pipeline import Prediction
from cardio_dl.core.storage import file_digest
from cardio_dl.ecg.reading import read_traces
from cardio_dl.ecg.signals.faults import FAULTS, likeliest_fault, with_fault
from cardio_dl.ecg.signals.features import Summary
from cardio_dl.ecg.signals.reprints import reprinted
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace


@dataclass(kw_only=True)
class EcgFaults(NetworkPipeline):
    """It learns from whole recordings, to which it gives each fault itself."""

    modality = "ecg"
    module = "cardio_dl.ecg.diagnosis.network.FindingsModule"

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        from cardio_dl.ecg.diagnosis.examples import Faulty

        return self.fit_network(cohort, Faulty, workspace, num_classes=len(FAULTS))[1]

    def predict(self, sample: Sample) -> Prediction:
        """For each fault, whether it is recognised in a print of the record that has it."""
        traces, rng = (
            read_traces(sample.path),
            np.random.default_rng([*file_digest(sample.path).encode()]),
        )
        summaries = (Summary.of(reprinted(with_fault(traces, fault, rng), rng)) for fault in FAULTS)
        found = (likeliest_fault(summary, self.graphs["network"]) for summary in summaries)
        return Prediction(
            measurements={f"knows_{f}": float(f == one) for f, one in zip(FAULTS, found)}
        )
