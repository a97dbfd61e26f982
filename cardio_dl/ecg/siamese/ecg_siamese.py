"""Classify a printout by its similarity to support examples, as a twin network sees it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.splits import inner_split
from cardio_dl.core.network import Network, export
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.ecg.datasets.augment import resampled, varied_picture
from cardio_dl.ecg.datasets.cached import read_thumbnail, readable
from cardio_dl.ecg.digitiser.digitise import Sheet, digitise
from cardio_dl.ecg.reading import Neighbour, Reading
from cardio_dl.ecg.signals.features import Summary
from cardio_dl.heads.scorers import softmax
from cardio_dl.io.sheets import read_sheet
from cardio_dl.training.recipes import Recipe
from cardio_dl.training.workspace import Workspace

if TYPE_CHECKING:
    from cardio_dl.ecg.siamese.twin import Twin

_NEIGHBOURS = 3
_ARRAYS = ("weight", "bias", "embeddings", "labels")


@dataclass(frozen=True, kw_only=True)
class TwinRecipe(Recipe):
    """The twin network and its training. conf/model/twin_paper.yaml explains the settings."""

    width: int
    height: int
    backbone: str | None
    stage: int
    pretrained: bool
    layers: int
    filters: int
    kernel: int
    pooling: str
    dropout: float
    neck: str
    embedding: int
    pair_weight: float
    class_weight: float
    balance: str
    rotation: float
    scaling: float
    shift: float


@dataclass(kw_only=True)
class EcgSiamese(Pipeline):
    """A class's score is the mean similarity logit of its support examples: the training sheets."""

    modality: ClassVar[str] = "ecg"
    report: ClassVar[str | None] = "ecg"
    revision: ClassVar[int] = 2

    model: dict[str, Any]

    def __post_init__(self) -> None:
        self.recipe = TwinRecipe.of(self.model, "a twin network", "twin_paper")
        self.size = self.recipe.width, self.recipe.height

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        from cardio_dl.training.siamese import TwinModule

        recipe = self.recipe
        known, pictures = readable(cohort, lambda path: read_thumbnail(path, *self.size))
        parts = inner_split(known, recipe.validation, workspace.seed)
        train, validation = (
            [(pictures[s.id], cohort.classes.index(str(s.label)), n) for n, s in enumerate(part)]
            for part in parts
        )
        drawn = resampled([label for _, label, _ in train], recipe.balance, workspace.seed)

        def prepare(item: tuple[Any, ...], rng: np.random.Generator | None) -> tuple[Any, ...]:
            picture, *numbers = item
            if rng:
                picture = varied_picture(
                    picture, rng, recipe.rotation, recipe.scaling, recipe.shift
                )
            return _as_input(picture), *numbers

        workspace.seed_torch()
        twin = self._built()
        weights = recipe.pair_weight, recipe.class_weight
        module = TwinModule(twin, recipe, len(cohort.classes), *weights)
        score = workspace.train(module, [train[i] for i in drawn], validation, prepare)
        example = _as_input(train[0][0])[None]
        self.trunk = Network(export(twin.trunk, example))
        self.neck = Network(export(twin.neck, self.trunk(example)))
        self.weight, self.bias = (
            twin.weight.detach().cpu().numpy(),
            twin.bias.detach().cpu().numpy(),
        )
        self.embeddings = np.empty((0, recipe.embedding), np.float32)
        self.labels = np.empty(0, str)
        for name in cohort.classes:
            if members := [pictures[sample.id] for sample in known if sample.label == name]:
                self.add_support(name, members)
        return score

    def _built(self) -> "Twin":
        from cardio_dl.ecg.siamese.twin import TimmTrunk, Twin, paper_trunk

        r = self.recipe
        trunk = (
            TimmTrunk(r.backbone, r.stage, r.pretrained)
            if r.backbone
            else paper_trunk(r.layers, r.filters, r.kernel, r.pooling, r.dropout)
        )
        return Twin(trunk, r.neck, (r.height, r.width), r.embedding)

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.labels.tolist()))

    def add_support(self, name: str, pictures: list[np.ndarray]) -> None:
        """Make thumbnails of `size` examples of a class, old or new. Only embeddings are kept."""
        self.embeddings = np.vstack([self.embeddings, *map(self._embedding, pictures)])
        self.labels = np.append(self.labels, [name] * len(pictures))

    def _embedding(self, picture: np.ndarray) -> np.ndarray:
        return self.neck(self.trunk(_as_input(picture)[None]))[0]

    def embed(self, sheet: Sheet) -> np.ndarray:
        return self._embedding(sheet.thumbnail(*self.size))

    def embed_file(self, path: Path) -> np.ndarray:
        return self._embedding(read_thumbnail(path, *self.size))

    def _logits(self, embedding: np.ndarray) -> np.ndarray:
        """Similarity to each support example, as `Twin.pair_logits` gives it."""
        return np.abs(self.embeddings - embedding).astype(float) @ self.weight + self.bias

    def _scores(self, embedding: np.ndarray) -> np.ndarray:
        logits = self._logits(embedding)
        return np.array([logits[self.labels == name].mean() for name in self.classes])

    def predict(self, sample: Sample) -> Prediction:
        sheet = digitise(read_sheet(sample.path))
        summary, embedding = Summary.of(sheet.rows), self.embed(sheet)
        heat, neighbours = partial(self._grad_cam, sheet), partial(self._neighbours, embedding)
        return Prediction(
            dict(zip(self.classes, softmax(self._scores(embedding)[None])[0].tolist())),
            {"heart_rate": round(summary.rate, 1)},
            Reading(sheet, summary, heat=heat, neighbours=neighbours),
        )

    def _grad_cam(self, sheet: Sheet) -> np.ndarray:
        """ReLU(sum_c w_c A_c) over the feature maps A, scaled to [0, 1].

        w_c is the gradient of the verdict's lead over the other classes, summed over map c. That
        sum is the slope when the whole map is raised, so a finite difference gives it.
        """
        maps = self.trunk(_as_input(sheet.thumbnail(*self.size))[None])
        scores = self._scores(self.neck(maps)[0])
        contrast = np.eye(len(scores))[scores.argmax()] - 1 / len(scores)
        steps = np.eye(maps.shape[1], dtype=np.float32)[..., None, None] * (
            0.01 * maps.std() + 1e-6
        )
        weights = [(self._scores(self.neck(maps + step)[0]) - scores) @ contrast for step in steps]
        heat = np.tensordot(weights, maps[0], 1).clip(min=0)
        return heat / (heat.max() or 1)

    def _neighbours(self, embedding: np.ndarray) -> list[Neighbour]:
        logits = self._logits(embedding)
        similarity = (1 + np.tanh(logits / 2)) / 2
        return [
            Neighbour(str(self.labels[i]), float(similarity[i]))
            for i in np.argsort(-logits)[:_NEIGHBOURS]
        ]

    def keeps(self) -> str:
        return "It keeps the embedding and class of each training sheet, without picture or id."

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray:
        return prediction.detail.picture()

    def save(self, folder: Path) -> None:
        (folder / "trunk.onnx").write_bytes(self.trunk.graph)
        (folder / "neck.onnx").write_bytes(self.neck.graph)
        np.savez_compressed(folder / "support.npz", **{n: getattr(self, n) for n in _ARRAYS})

    def load(self, folder: Path) -> None:
        self.trunk = Network((folder / "trunk.onnx").read_bytes())
        self.neck = Network((folder / "neck.onnx").read_bytes())
        with np.load(folder / "support.npz", allow_pickle=False) as arrays:
            for name in _ARRAYS:
                setattr(self, name, arrays[name])


def _as_input(thumbnail: np.ndarray) -> np.ndarray:
    return thumbnail[None].astype(np.float32) / 255
