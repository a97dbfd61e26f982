"""Classify a printout by its similarity to support examples, as a twin network sees it."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.network import sigmoid, softmax
from cardio_dl.core.pipeline import Prediction
from cardio_dl.ecg.reading import Reading, read_ecg
from cardio_dl.ecg.signals.chart import chart
from cardio_dl.training.examples import Examples, network_input
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace

_NEIGHBOURS = 3
_ARRAYS = ("weight", "bias", "embeddings", "labels")


def sheet_picture(sample: Sample, width: int, height: int) -> list[np.ndarray]:
    """The picture of a sheet's traces, for `Examples`."""
    return [chart(read_ecg(sample).traces, width, height)]


@dataclass(kw_only=True)
class EcgSiamese(NetworkPipeline):
    """A class's score is the mean similarity logit of its support examples: the training sheets."""

    modality = "ecg"
    drawn = True
    module = "cardio_dl.SiameseModule"
    graph_parts: ClassVar[dict[str, str]] = {"trunk": "trunk", "neck": "neck"}

    @property
    def size(self) -> tuple[int, int]:
        return self.training["model"]["width"], self.training["model"]["height"]

    def picture(self, reading: Reading) -> np.ndarray:
        return chart(reading.traces, *self.size)

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        read = partial(sheet_picture, width=self.size[0], height=self.size[1])
        known, pictures = usable(cohort, read, "Reading sheets")
        dataset, classes = partial(Examples, read=read), len(cohort.classes)
        module, score = self.fit_network(known, dataset, workspace, num_classes=classes)
        self.weight, self.bias = (
            p.numpy(force=True) for p in (module.network.weight, module.network.bias)
        )
        self.embeddings = np.empty((0, len(self.weight)), np.float32)
        self.labels = np.empty(0, str)
        for name in cohort.classes:
            if members := [own[0] for sample, own in zip(known, pictures) if sample.label == name]:
                self.add_support(name, members)
        return score

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.labels.tolist()))

    def add_support(self, name: str, pictures: list[np.ndarray]) -> None:
        """Make these `picture`s examples of a class, old or new. Only embeddings are kept."""
        self.embeddings = np.vstack([self.embeddings, *map(self.embed, pictures)])
        self.labels = np.append(self.labels, [name] * len(pictures))

    def embed(self, picture: np.ndarray) -> np.ndarray:
        """The embedding of a `picture`."""
        return self.graphs["neck"](self.graphs["trunk"](network_input(picture)[None]))[0]

    def _logits(self, embedding: np.ndarray) -> np.ndarray:
        """Similarity to each support example, as `Twin.pair_logits` gives it."""
        return np.abs(self.embeddings - embedding).astype(float) @ self.weight + self.bias

    def _scores(self, embedding: np.ndarray) -> np.ndarray:
        logits = self._logits(embedding)
        return np.array([logits[self.labels == name].mean() for name in self.classes])

    def predict(self, sample: Sample) -> Prediction:
        picture = self.picture(reading := read_ecg(sample))
        embedding = self.embed(picture)
        heat, neighbours = partial(self._grad_cam, picture), self._neighbours(embedding)
        return Prediction(
            dict(zip(self.classes, softmax(self._scores(embedding)).tolist())),
            {"heart_rate": round(reading.summary.rate, 1)},
            replace(reading, heat=heat, neighbours=neighbours),
        )

    def _grad_cam(self, picture: np.ndarray) -> np.ndarray:
        """ReLU(sum_c w_c A_c) over the feature maps A, scaled to [0, 1].

        w_c is the gradient of the verdict's lead over the other classes, summed over map c. That
        sum is the slope when the whole map is raised, so a finite difference gives it.
        """
        maps = self.graphs["trunk"](network_input(picture)[None])
        scores = self._scores(self.graphs["neck"](maps)[0])
        contrast = np.eye(len(scores))[scores.argmax()] - 1 / len(scores)
        steps = np.eye(maps.shape[1], dtype=np.float32) * (0.01 * maps.std() + 1e-6)
        raised = (self.graphs["neck"](maps + step[:, None, None])[0] for step in steps)
        weights = [(self._scores(embedding) - scores) @ contrast for embedding in raised]
        heat = np.tensordot(weights, maps[0], 1).clip(min=0)
        return heat / (heat.max() or 1)

    def _neighbours(self, embedding: np.ndarray) -> list[tuple[str, float]]:
        logits = self._logits(embedding)
        similarity = sigmoid(logits)
        return [(str(self.labels[i]), similarity[i]) for i in np.argsort(-logits)[:_NEIGHBOURS]]

    def keeps(self) -> str:
        return "It keeps the embedding and class of each training sheet, without picture or id."

    def save(self, folder: Path) -> None:
        super().save(folder)
        np.savez_compressed(folder / "support.npz", **{n: getattr(self, n) for n in _ARRAYS})

    def load(self, folder: Path) -> None:
        super().load(folder)
        with np.load(folder / "support.npz", allow_pickle=False) as arrays:
            for name in _ARRAYS:
                setattr(self, name, arrays[name])
