"""What the pipelines share that classify a sample from a few pictures, with one network."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.network import softmax
from cardio_dl.core.pipeline import Prediction
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.training.examples import Examples, network_input
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace


@dataclass(kw_only=True)
class ImageClassifier(NetworkPipeline):
    """Subclasses give `pictures`. A sample's probabilities are the mean of its pictures'."""

    default_inputs: ClassVar[dict[str, Any]] = {"size": 224}

    @staticmethod
    def pictures(sample: Sample) -> np.ndarray:
        """One or more pictures, (n, height, width, 3) uint8, which are resized to a square."""
        raise NotImplementedError

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        self.classes, dataset = cohort.classes, partial(Examples, read=self.pictures, **self.inputs)
        return self.fit_network(
            self.select(cohort), dataset, workspace, num_classes=len(self.classes)
        )[1]

    def classify(self, pictures: np.ndarray) -> dict[str, float]:
        batch = np.stack([network_input(picture, self.inputs["size"]) for picture in pictures])
        probabilities = softmax(self.graphs["network"](batch).astype(float)).mean(axis=0)
        return dict(zip(self.classes, probabilities.tolist()))

    def predict(self, sample: Sample) -> Prediction:
        return Prediction(self.classify(self.pictures(sample)))

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray | None:
        return self.pictures(sample)[0]

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_json(folder / "classes.json", self.classes)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.classes = tuple(read_json(folder / "classes.json"))
