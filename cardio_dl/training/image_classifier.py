"""What the pipelines share that classify a sample from a few pictures, with one network."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.splits import inner_split
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.network import Network, export
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.errors import InputError
from cardio_dl.heads.scorers import softmax
from cardio_dl.training.pictures import network_input, training_picture
from cardio_dl.training.recipes import Recipe, named_network
from cardio_dl.training.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class PictureRecipe(Recipe):
    """How a classifier is trained: `model.recipe` in config."""

    size: int
    # An epoch repeats the training pictures, each time varied anew, until it has about this many.
    pictures: int = 0
    augment: bool = True


@dataclass(kw_only=True)
class ImageClassifier(Pipeline):
    """Subclasses give `pictures`. A sample's probabilities are the mean of its pictures'.

    `model` names an `nn.Module` as `network`, with its arguments but `classes`, and its `recipe`.
    """

    model: dict[str, Any]

    def __post_init__(self) -> None:
        self.recipe = PictureRecipe.of(self.model.get("recipe", {}), "an image classifier", "dcnn")

    @abstractmethod
    def pictures(self, sample: Sample) -> np.ndarray:
        """One or more pictures, (n, height, width, 3) uint8, which are resized to a square.

        Training holds on to them all, so return what `cached` gives: that lies on disk.
        """

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        from cardio_dl.training.classification import ClassificationModule

        recipe, self.classes = self.recipe, cohort.classes
        train, validation = inner_split(self.select(cohort), recipe.validation, workspace.seed)
        items = self._items(train)
        if len({target for _, target in items}) < 2:
            raise InputError(f"{cohort.name} has usable samples of fewer than two classes.")
        workspace.seed_torch()
        network = named_network(self.model, len(self.classes))
        score = workspace.train(
            ClassificationModule(network, recipe, len(self.classes)),
            items * max(1, round(recipe.pictures / len(items))),
            self._items(validation),
            partial(training_picture, size=recipe.size, augment=recipe.augment),
        )
        self.network = Network(export(network, network_input(items[0][0], recipe.size)[None]))
        return score

    def _items(self, cohort: Cohort) -> list[tuple[np.ndarray, int]]:
        known, pictures = usable(cohort, self.pictures, "Preparing pictures")
        return [(p, cohort.classes.index(s.label)) for s, own in zip(known, pictures) for p in own]

    def classify(self, pictures: np.ndarray) -> np.ndarray:
        """Each picture's probabilities, (n, classes)."""
        batch = np.stack([network_input(picture, self.recipe.size) for picture in pictures])
        return softmax(self.network(batch).astype(float))

    def predict(self, sample: Sample) -> Prediction:
        probabilities = self.classify(self.pictures(sample)).mean(axis=0)
        return Prediction(dict(zip(self.classes, probabilities.tolist())))

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray | None:
        return self.pictures(sample)[0]

    def save(self, folder: Path) -> None:
        (folder / "network.onnx").write_bytes(self.network.graph)
        write_json(folder / "classes.json", self.classes)

    def load(self, folder: Path) -> None:
        self.network = Network((folder / "network.onnx").read_bytes())
        self.classes = tuple(read_json(folder / "classes.json"))
