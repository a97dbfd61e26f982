"""Fitted classifiers as plain numbers, which no library's version can make unreadable.

Each maps scaled features, (n, d), to (n, classes): probabilities, or margins if it has none.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cardio_dl.core.network import softmax


def per_class(margins: np.ndarray) -> np.ndarray:
    """Give a two-class margin, (n,), one column a class; (n, classes) passes through."""
    return np.stack([-margins / 2, margins / 2], axis=-1) if margins.ndim == 1 else margins


def estimator_scores(estimator: Any, features: np.ndarray) -> np.ndarray:
    """(n, classes) probabilities. An estimator without any gives margins, or else its votes."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(features)
    if hasattr(estimator, "decision_function"):
        return per_class(estimator.decision_function(features))
    return np.eye(len(estimator.classes_))[estimator.predict(features)]


@dataclass(frozen=True)
class Logistic:
    """softmax(x W' + b), with W of (classes, d), or of (1, d) for two classes."""

    kind: ClassVar[str] = "logistic"
    weights: np.ndarray
    intercepts: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        logits = features @ self.weights.T + self.intercepts
        return softmax(per_class(logits[:, 0]) if len(self.weights) == 1 else logits)


@dataclass(frozen=True)
class Threshold:
    """The margin (lowest feature - threshold) / spread, which favours the second class."""

    kind: ClassVar[str] = "threshold"
    threshold: float
    spread: float

    def scores(self, features: np.ndarray) -> np.ndarray:
        margins = (features.min(axis=1) - self.threshold) / self.spread
        return per_class(np.where(margins == 0, 1e-9, margins))  # Equal is not below.


@dataclass(frozen=True)
class Forest:
    """The mean class shares of decision trees, whose nodes follow each other from `roots`.

    A node's `children`, left and right, count from its tree's root. A leaf has -1.
    """

    kind: ClassVar[str] = "forest"
    roots: np.ndarray
    children: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, trees: list[Any]) -> Forest:
        """From the `tree_` of each of scikit-learn's trees."""
        values = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(
            np.cumsum([0, *(len(tree.feature) for tree in trees[:-1])]),
            np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees]),
            np.concatenate([tree.feature for tree in trees]).clip(0),
            np.concatenate([tree.threshold for tree in trees]),
            values / values.sum(axis=1, keepdims=True),
        )

    def scores(self, features: np.ndarray) -> np.ndarray:
        nodes = np.tile(self.roots, (len(features), 1))
        while True:
            values = np.take_along_axis(features.astype(np.float32), self.feature[nodes], axis=1)
            child = self.roots + self.children[nodes, (values > self.threshold[nodes]).astype(int)]
            if (child <= nodes).all():
                return self.shares[nodes].mean(axis=1)
            nodes = np.maximum(child, nodes)


@dataclass(frozen=True)
class SupportVectors:
    """An SVC with an RBF kernel or, without `gamma`, a linear one. A PCA's `axes` come first."""

    kind: ClassVar[str] = "support_vectors"
    vectors: np.ndarray
    # How many of the vectors belong to each class.
    counts: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    gamma: float | None
    centre: np.ndarray | None = None
    axes: np.ndarray | None = None

    def scores(self, features: np.ndarray) -> np.ndarray:
        if self.axes is not None:
            features = (features - self.centre) @ self.axes.T
        kernel = features @ self.vectors.T
        if self.gamma is not None:
            squares = (features**2).sum(1)[:, None] + (self.vectors**2).sum(1)
            kernel = np.exp(-self.gamma * (squares - 2 * kernel))
        if len(self.counts) == 2:
            return per_class(kernel @ self.coefficients[0] + self.intercepts)
        # Each pair of classes casts a vote, and the summed margins break ties.
        owner = np.repeat(np.arange(len(self.counts)), self.counts)
        votes, sums = np.zeros((2, len(features), len(self.counts)))
        for (i, j), intercept in zip(combinations(range(len(self.counts)), 2), self.intercepts):
            weights = (owner == i) * self.coefficients[j - 1] + (owner == j) * self.coefficients[i]
            margin = kernel @ weights + intercept
            votes[:, [i, j]] += np.c_[margin >= 0, margin < 0]
            sums[:, [i, j]] += np.c_[margin, -margin]
        return votes + sums / (3 * (np.abs(sums) + 1))


@dataclass(frozen=True)
class Convolutions:
    """A `cnn1d.Cnn1d` of that `shape`. `weights` is each layer's matrix, then its biases."""

    kind: ClassVar[str] = "cnn1d"
    shape: dict[str, int]
    weights: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        rest, filters, classes = self.weights.ravel(), self.shape["filters"], self.shape["classes"]

        def layer(values: np.ndarray, width: int) -> np.ndarray:
            nonlocal rest
            matrix, biases, rest = np.split(rest, np.cumsum([values.shape[-1] * width, width]))
            return values @ matrix.reshape(-1, width) + biases

        values = features[..., None]
        for width in (filters, filters // 2):
            count, length = values.shape[:2]
            taps = min(self.shape["kernel"], 2 * length - 1)
            padded = np.pad(values, ((0, 0), (taps // 2, taps // 2), (0, 0)))
            windows = sliding_window_view(padded, taps, axis=1).swapaxes(2, 3)
            values = layer(windows.reshape(count, length, -1), width)[:, : length // 2 * 2]
            values = values.reshape(count, -1, 2, width).max(axis=2).clip(0)
        values = values.reshape(len(values), -1)
        return softmax(layer(layer(values, (values.shape[1] + classes) // 2).clip(0), classes))


@dataclass
class Refitted:
    """Any other classifier, as its settings and training rows. Loading it fits it again."""

    kind: ClassVar[str] = "refitted"
    settings: dict[str, Any]
    seed: int
    rows: np.ndarray
    targets: np.ndarray

    def __post_init__(self) -> None:
        from cardio_dl.heads.estimators import build

        self.estimator = build(self.settings, self.seed, trusted=False).fit(self.rows, self.targets)

    def scores(self, features: np.ndarray) -> np.ndarray:
        return estimator_scores(self.estimator, features)


KINDS = {s.kind: s for s in (Logistic, Threshold, Forest, SupportVectors, Convolutions, Refitted)}
