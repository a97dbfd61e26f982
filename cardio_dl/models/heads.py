"""Heads: classifiers of feature vectors, fitted after the features are extracted.

A head is described by a plain dict, which is what conf/head/*.yaml hold:

    estimator: sklearn.svm.SVC     any scikit-learn classifier, by its import path
    params: {kernel: rbf}          fixed settings
    grid: {C: [1, 10]}             searched on inner folds: a dict, a list of dicts, or null
    scoring: f1                    see `search.SCORES`
    scale: true                    standardise each feature
    inner_folds: 5
    transform: {estimator: sklearn.decomposition.PCA, params: {}}
                                   optional first step; its grid keys start with `transform__`

Importing this module, and loading and using a head that is stored as plain numbers, needs
NumPy alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from cardio_dl.errors import InputError
from cardio_dl.io.storage import read_json, write_json
from cardio_dl.models import scorers, search
from cardio_dl.models.estimators import Recipe
from cardio_dl.models.sweeps import Split

POSITIVE = "mi"
FORMAT = 1


@dataclass(frozen=True)
class Scaling:
    """Per-feature imputing and standardising: (x, or `fill` where missing, - centre) / spread."""

    fill: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, standardise: bool) -> Self:
        """Take means and deviations from `features`, (n, d)."""
        known = np.isfinite(features)
        fill = np.where(known, features, 0).sum(axis=0) / known.sum(axis=0).clip(1)
        if not standardise:
            return cls(fill, np.zeros_like(fill), np.ones_like(fill))
        filled = np.where(known, features, fill)
        spread = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 1.0)
        return cls(fill, filled.mean(axis=0), spread)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (np.where(np.isfinite(features), features, self.fill) - self.centre) / self.spread


@dataclass(frozen=True)
class Head:
    """A fitted classifier with its preprocessing.

    `classes` are sorted by name. `chosen` holds the grid's winning settings. `inner_score` is
    their mean F1 on the inner folds (macro-F1 beyond two classes) whatever the `scoring`, so that
    a sweep can compare heads; it is NaN when the cohort is too small to split.
    `sharpness` turns the margins of an estimator without probabilities, such as an SVM, into
    softmax(sharpness * margin); it is fitted on the inner folds and changes no verdict.
    """

    classes: tuple[str, ...]
    scaling: Scaling
    scorer: scorers.Scorer
    sharpness: float | None
    chosen: dict[str, Any]
    inner_score: float

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(n, d) features, NaN where missing, to (n, classes); the argmax is the verdict."""
        features = np.asarray(features, dtype=float)
        if features.ndim != 2 or features.shape[1] != len(self.scaling.fill):
            raise InputError(
                f"This head takes {len(self.scaling.fill)} features a sample, not an array of "
                f"shape {features.shape}. Use the features and view that it was trained on."
            )
        if not len(features):
            return np.empty((0, len(self.classes)))
        scores = self.scorer.scores(self.scaling(features))
        return scores if self.sharpness is None else scorers.softmax(self.sharpness * scores)

    def save(self, folder: Path) -> None:
        """Write head.json, and the scorer's own file, into `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        self.scorer.save(folder)
        description = {
            "format": FORMAT,
            "kind": self.scorer.kind,
            "classes": self.classes,
            "scaling": {name: values.tolist() for name, values in vars(self.scaling).items()},
            "sharpness": self.sharpness,
            "chosen": self.chosen,
            "inner_score": None if np.isnan(self.inner_score) else self.inner_score,
        }
        write_json(folder / "head.json", description)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote. No code that the folder names is run."""
        try:
            saved = read_json(folder / "head.json")
            if saved["format"] != FORMAT:
                raise ValueError(f"format {saved['format']}, and this version reads {FORMAT}")
            return cls(
                tuple(saved["classes"]),
                Scaling(**{name: np.array(v, float) for name, v in saved["scaling"].items()}),
                scorers.load(saved["kind"], folder),
                saved["sharpness"],
                saved["chosen"],
                np.nan if saved["inner_score"] is None else saved["inner_score"],
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{folder} holds no usable head ({error}). Copy or train the model again."
            ) from error


def fit_head(
    spec: Mapping[str, Any],
    features: np.ndarray,
    labels: Sequence[str],
    groups: Sequence[str],
    seed: int,
) -> Head:
    """Search `spec`'s grid on patient-grouped stratified inner folds, then refit the winner.

    `features` is (n, d), NaN where missing. Of two classes the positive one is "mi" when
    present, and otherwise the later by name. Among equal scores the earliest candidate wins.
    """
    recipe = Recipe.from_spec(spec, seed)
    features = np.asarray(features, dtype=float)
    names, targets = np.unique(np.asarray(labels, dtype=str), return_inverse=True)
    classes = tuple(names.tolist())
    if len(classes) < 2:
        raise InputError(
            f"A head needs training samples of two classes or more, and these have "
            f"{list(classes)}. Add patients of the missing class."
        )
    positive = classes.index(POSITIVE) if POSITIVE in classes else len(classes) - 1

    splits = []
    for train, valid in search.inner_folds(targets, groups, recipe.inner_folds, seed):
        scaling = Scaling.fit(features[train], recipe.scale)
        splits.append(
            Split(
                scaling(features[train]), targets[train], scaling(features[valid]), targets[valid]
            )
        )
    winner = search.grid_search(recipe, splits, positive)
    scaling = Scaling.fit(features, recipe.scale)
    estimator = recipe.fit(winner.settings, scaling(features), targets)
    chosen = winner.settings | getattr(estimator, "chosen_", {})
    return Head(classes, scaling, scorers.of(estimator), winner.sharpness, chosen, winner.score)
