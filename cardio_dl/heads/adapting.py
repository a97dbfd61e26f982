"""Adapting a logistic head to few labels, with a penalty on its distance from a first head."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from cardio_dl.errors import InputError
from cardio_dl.heads.head import Head, Scaling
from cardio_dl.heads.scorers import Logistic
from cardio_dl.heads.search import fit_head


class PulledLogisticRegression(ClassifierMixin, BaseEstimator):
    """Minimises the summed cross-entropy plus pull / 2 * |W - start|^2.

    `start` is (classes, d + 1), with the intercepts last. Those are not penalised, since another
    scanner mostly shifts the log-odds. Targets are class indices.
    """

    def __init__(self, start: Any = None, pull: float = 1.0) -> None:
        self.start, self.pull = start, pull

    def fit(self, features: np.ndarray, targets: np.ndarray) -> Self:
        start = np.array(self.start)
        self.classes_, centre = np.arange(len(start)), features.mean(0)
        before, truth = features @ start[:, :-1].T + start[:, -1], np.eye(len(start))[targets]
        rows = np.c_[features - centre, np.ones(len(features))]
        penalty = np.tile(np.r_[np.full(len(centre), self.pull), 0], len(start))

        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(before + rows @ change.reshape(start.shape).T, axis=1)
            value = penalty @ change**2 / 2 - (truth * logs).sum()
            return value, penalty * change + ((np.exp(logs) - truth).T @ rows).ravel()

        best = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B").x
        slopes, shifts = np.split(best.reshape(start.shape), [-1], axis=1)
        intercepts = start[:, -1] + shifts[:, 0] - slopes @ centre
        self.scorer_ = Logistic(start[:, :-1] + slopes, intercepts)
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return self.scorer_.scores(features)


def _is_penalty(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < np.inf


def adapt_head(
    first: Head,
    pulls: list[float],
    features: np.ndarray,
    labels: Sequence[str],
    groups: Sequence[str],
    classes: Sequence[str],
    seed: int,
) -> Head:
    """`first`, a logistic head, refitted at whichever of `pulls` has the least inner log loss.

    Features after those that `first` takes, and classes that it lacks, start from zero.
    """
    if not isinstance(pulls, list) or not pulls or not all(_is_penalty(one) for one in pulls):
        raise InputError("pipeline.pull must be a list of numbers above 0, such as [10], or null.")
    added = np.shape(features)[1] - len(first.scaling.fill)
    scaling = Scaling(
        np.r_[first.scaling.fill, np.zeros(added)],
        np.r_[first.scaling.centre, np.zeros(added)],
        np.r_[first.scaling.spread, np.ones(added)],
    )
    weights = np.pad(first.scorer.weights, ((0, 0), (0, added)))
    rows = np.c_[weights, first.scorer.intercepts]
    if len(rows) == 1:  # The log-odds of the second class.
        rows = np.r_[np.zeros_like(rows), rows]
    known = dict(zip(first.classes, rows - rows.mean(0)))
    start = [known.get(name, 0 * rows[0]) for name in classes if name in labels]
    settings = {
        "estimator": f"{__name__}.{PulledLogisticRegression.__name__}",
        "params": {"start": np.array(start)},
        "grid": {"pull": pulls},
        "scoring": "neg_log_loss",
        "scale": False,
    }
    head = fit_head(settings, scaling(np.array(features)), labels, groups, classes, seed)
    return replace(head, scaling=scaling)
