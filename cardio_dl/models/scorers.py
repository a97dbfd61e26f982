"""Fitted classifiers in the forms that are saved: a closed table of kinds, none of them pickled."""

import importlib
import pkgutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self
from zipfile import BadZipFile

import numpy as np

from cardio_dl.errors import InputError
from cardio_dl.io.storage import read_json, write_json

# What the shipped heads hold beyond the estimators that skops trusts by itself.
TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
]


class Scorer(Protocol):
    """Maps scaled features to one score a class."""

    kind: ClassVar[str]

    def scores(self, features: np.ndarray) -> np.ndarray:
        """(n, d) to (n, classes): probabilities, or margins if the estimator has none."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


def softmax(logits: np.ndarray) -> np.ndarray:
    """Softmax over the last axis."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def per_class(margins: np.ndarray) -> np.ndarray:
    """Give a two-class margin, (n,), one column a class; (n, classes) passes through."""
    return np.stack([-margins / 2, margins / 2], axis=-1) if margins.ndim == 1 else margins


@cache
def _skops() -> Any:
    """`skops.io`. Its search for estimators would import torch, through a shim in scikit-learn."""
    shim = "sklearn.externals.array_api_compat.torch"
    sys.modules.setdefault(shim, None)  # type: ignore[arg-type]
    try:
        return importlib.import_module("skops.io")
    finally:
        if sys.modules.get(shim) is None:
            sys.modules.pop(shim, None)


class _Numbers:
    """Stores a dataclass of arrays as JSON."""

    def save(self, folder: Path) -> None:
        numbers = {name: np.asarray(values).tolist() for name, values in vars(self).items()}
        write_json(folder / "numbers.json", numbers)

    @classmethod
    def load(cls, folder: Path) -> Self:
        numbers = read_json(folder / "numbers.json")
        return cls(**{name: np.array(values, float) for name, values in numbers.items()})


@dataclass(frozen=True)
class Logistic(_Numbers):
    """softmax(x W' + b), with W of (classes, d), or of (1, d) for two classes."""

    kind: ClassVar[str] = "logistic"
    weights: np.ndarray
    intercepts: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        logits = features @ self.weights.T + self.intercepts
        return softmax(per_class(logits[:, 0]) if len(self.weights) == 1 else logits)


@dataclass(frozen=True)
class Threshold(_Numbers):
    """The margin (lowest feature - threshold) / spread, which favours the second class."""

    kind: ClassVar[str] = "threshold"
    threshold: np.ndarray
    spread: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        margins = (features.min(axis=1) - self.threshold) / self.spread
        return per_class(np.where(margins == 0, 1e-9, margins))  # Equal is not below.


@dataclass(frozen=True)
class Estimator:
    """Any scikit-learn classifier, stored with skops."""

    kind: ClassVar[str] = "skops"
    estimator: Any

    def scores(self, features: np.ndarray) -> np.ndarray:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(features)
        return per_class(self.estimator.decision_function(features))

    def save(self, folder: Path) -> None:
        stored = _skops().dumps(self.estimator)
        if untrusted := sorted(set(_skops().get_untrusted_types(data=stored)) - set(TRUSTED)):
            raise InputError(
                f"This head holds {untrusted}, which a model folder may not name. Choose another "
                "estimator, or review those types and add them to TRUSTED in models/scorers.py."
            )
        (folder / "estimator.skops").write_bytes(stored)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(_skops().load(folder / "estimator.skops", trusted=TRUSTED))
        except BadZipFile as error:
            raise ValueError("estimator.skops is damaged") from error


_KINDS = {
    "logistic": f"{__name__}:Logistic",
    "threshold": f"{__name__}:Threshold",
    "skops": f"{__name__}:Estimator",
    "cnn1d": "cardio_dl.models.cnn1d:Cnn1dScorer",
}


def load(kind: str, folder: Path) -> Scorer:
    """Read a scorer, importing only what its kind needs."""
    return pkgutil.resolve_name(_KINDS[kind]).load(folder)


def of(estimator: Any) -> Scorer:
    """The savable form of a fitted estimator. This project's own carry theirs as `scorer_`."""
    from sklearn.linear_model import LogisticRegression

    if type(estimator) is LogisticRegression:
        return Logistic(estimator.coef_, estimator.intercept_)
    return getattr(estimator, "scorer_", None) or Estimator(estimator)
