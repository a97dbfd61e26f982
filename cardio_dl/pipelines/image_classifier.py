"""What the pipelines share that classify a sample from a few pictures, with one network."""

import logging
import pkgutil
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cardio_dl.data.cohort import Cohort, Sample
from cardio_dl.data.pictures import network_input, training_picture
from cardio_dl.data.splits import inner_split
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.storage import read_json, write_json
from cardio_dl.models.onnx import Network, export
from cardio_dl.models.scorers import softmax
from cardio_dl.pipelines.base import Pipeline, Prediction
from cardio_dl.pipelines.workspace import Workspace
from cardio_dl.progress import track

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a classifier is trained: `model.recipe` in config."""

    epochs: int
    # An epoch repeats the training pictures, each time varied anew, until it has about this many.
    pictures: int = 0
    size: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    # Anneal the rate and keep the last epoch. Otherwise hold the rate and keep the best epoch.
    one_cycle: bool = False
    augment: bool = True
    # The share of training patients kept back for inner validation.
    validation: float = 0.15
    workers: int = 0


@dataclass(kw_only=True)
class ImageClassifier(Pipeline):
    """Subclasses give `pictures`. A sample's probabilities are the mean of its pictures'.

    `model` names an `nn.Module` as `network`, with its arguments but `classes`, and its `recipe`.
    """

    model: dict[str, Any]

    def __post_init__(self) -> None:
        try:
            self.recipe = Recipe(**self.model["recipe"])
        except (KeyError, TypeError) as error:
            raise InputError(
                f"model.recipe does not describe an image classifier: {error}. Use model=dcnn."
            ) from error

    @abstractmethod
    def pictures(self, sample: Sample) -> np.ndarray:
        """One or more pictures, (n, height, width, 3) uint8, which are resized to a square.

        Training holds on to them all, so return what `memo.remember` gives: that lies on disk.
        """

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        from cardio_dl.data.modules import ArrayDataModule
        from cardio_dl.models.classification import ClassificationModule

        recipe, self.classes = self.recipe, cohort.classes
        train, validation = self.select(cohort), cohort.where(lambda _: False)
        if recipe.validation:
            train, validation = inner_split(train, recipe.validation, workspace.seed)
        items = self._items(train)
        if len({target for _, target in items}) < 2:
            raise InputError(f"{cohort.name} has usable samples of fewer than two classes.")
        arguments = {k: v for k, v in self.model.items() if k not in ("network", "recipe")}
        workspace.seed_torch()
        network = pkgutil.resolve_name(self.model["network"])(len(self.classes), **arguments)
        module = ClassificationModule(
            network, len(self.classes), recipe.learning_rate, recipe.weight_decay, recipe.one_cycle
        )
        data = ArrayDataModule(
            items * max(1, round(recipe.pictures / len(items))),
            self._items(validation),
            recipe.batch_size,
            partial(training_picture, size=recipe.size, augment=recipe.augment),
            workspace.seed,
            recipe.workers,
        )
        score = workspace.train(module, data, not recipe.one_cycle, max_epochs=recipe.epochs)
        self.network = Network(export(network, network_input(items[0][0], recipe.size)[None]))
        return score

    def _items(self, cohort: Cohort) -> list[tuple[np.ndarray, int]]:
        items = []
        for sample in track(cohort.samples, "Preparing pictures"):
            try:
                items += [(p, cohort.classes.index(sample.label)) for p in self.pictures(sample)]
            except Rejected as reason:
                log.warning("The network does not learn from %s. %s", sample.id, reason)
        return items

    def classify(self, pictures: np.ndarray) -> np.ndarray:
        """Each picture's probabilities, (n, classes)."""
        batch = np.stack([network_input(picture, self.recipe.size) for picture in pictures])
        return softmax(self.network(batch).astype(float))

    def predict(self, sample: Sample) -> Prediction:
        chances = self.classify(self.pictures(sample)).mean(axis=0)
        return Prediction(dict(zip(self.classes, chances.tolist())))

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray | None:
        return self.pictures(sample)[0]

    def save(self, folder: Path) -> None:
        (folder / "network.onnx").write_bytes(self.network.graph)
        write_json(folder / "classes.json", self.classes)

    def load(self, folder: Path) -> None:
        self.network = Network((folder / "network.onnx").read_bytes())
        self.classes = tuple(read_json(folder / "classes.json"))
