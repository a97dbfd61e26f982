"""What the pipelines share that classify a sample from a few pictures, with one network."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.network import softmax
from cardio_dl.core.pipeline import Prediction
from cardio_dl.training.examples import Examples, network_input
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace


@dataclass(kw_only=True)
class ImageClassifier(NetworkPipeline):
    """Subclasses give `pictures`. A sample's probabilities are the mean of its pictures'."""

    default_inputs: ClassVar[dict[str, Any]] = {"size": 224}
    learned = ("classes",)

    def pictures(self, sample: Sample) -> np.ndarray:
        """One or more pictures, (n, height, width, 3) uint8, which are resized to a square."""
        raise NotImplementedError

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        self.classes, dataset = cohort.classes, partial(Examples, read=self.pictures, **self.inputs)
        labelled = self.select(cohort)
        return self.fit_network(labelled, dataset, workspace, num_classes=len(self.classes))[1]

    def classify(self, pictures: np.ndarray) -> dict[str, float]:
        batch = np.stack([network_input(picture, self.inputs["size"]) for picture in pictures])
        probabilities = softmax(self.graphs["network"](batch).astype(float)).mean(axis=0)
        return dict(zip(self.classes, probabilities.tolist()))

    def predict(self, sample: Sample) -> Prediction:
        return Prediction(self.classify(self.pictures(sample)))

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray | None:
        return self.pictures(sample)[0]
