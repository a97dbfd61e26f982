"""Ways to score a whole grid for much less than one fit a candidate.

A sweep takes a recipe and the inner splits and gives, for each split, every candidate's scores
on the validation rows: (candidates, n, classes). Each gives what `fit_each` gives, and hands a
recipe with settings that it does not know over to `fit_each`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cardio_dl.models import scorers
from cardio_dl.models.estimators import Recipe, Settings


class Split(NamedTuple):
    """One inner fold: scaled features, (n, d), and class indices, (n,)."""

    train: np.ndarray
    train_targets: np.ndarray
    valid: np.ndarray
    valid_targets: np.ndarray


def fit_each(recipe: Recipe, splits: Sequence[Split]) -> list[np.ndarray]:
    """Fit every candidate to every split."""

    def scores(settings: Settings, split: Split) -> np.ndarray:
        return scorers.of(recipe.fit(settings, *split[:2])).scores(split.valid)

    return [np.stack([scores(c, split) for c in recipe.candidates]) for split in splits]


def _shared(
    candidates: Sequence[Settings], work: Callable[[Settings, Split], Any], split: Split
) -> list[Any]:
    """`work` for each candidate, done once for candidates that are equal."""
    distinct = {repr(settings): settings for settings in candidates}
    done = {key: work(settings, split) for key, settings in distinct.items()}
    return [done[repr(settings)] for settings in candidates]


def _counted(settings: Settings, features: int) -> Settings:
    """Spell `max_features` as a count: of 6 or 12 features, `sqrt` and `log2` are the same."""
    counts = {"sqrt": int(np.sqrt(features)), "log2": max(1, int(np.log2(features)))}
    name = settings.get("max_features")
    return settings | {"max_features": counts[name]} if name in counts else settings


def tree(recipe: Recipe, splits: Sequence[Split]) -> list[np.ndarray]:
    """Grow each distinct tree once, without checking the same arrays again for each."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier

    known = {
        "criterion": ("gini", "entropy"),
        "splitter": ("best", "random"),
        "max_features": ("sqrt", "log2", None),
    }
    if any(v not in known.get(k, ()) for c in recipe.full_candidates for k, v in c.items()):
        return fit_each(recipe, splits)

    def scores(settings: Settings, split: Split) -> np.ndarray:
        grown = DecisionTreeClassifier(**settings, random_state=recipe.seed)
        grown.fit(split.train.astype(np.float32), split.train_targets, check_input=False)
        return grown.tree_.predict(split.valid.astype(np.float32))

    candidates = [_counted(c, splits[0].train.shape[1]) for c in recipe.full_candidates]
    with config_context(skip_parameter_validation=True):
        return [np.stack(_shared(candidates, scores, split)) for split in splits]


def forest(recipe: Recipe, splits: Sequence[Split]) -> list[np.ndarray]:
    """Grow the largest forest alone: under one seed, a smaller one is its first trees."""
    sizes = [c.get("n_estimators", 100) for c in recipe.full_candidates]
    if not all(isinstance(size, int) and size > 0 for size in sizes):
        return fit_each(recipe, splits)

    def largest(settings: Settings) -> Settings:
        settings = _counted(settings, splits[0].train.shape[1])
        if settings.get("class_weight") == "balanced_subsample" and not settings.get(
            "bootstrap", 1
        ):
            settings = settings | {"class_weight": "balanced"}
        return settings | {"n_estimators": max(sizes), "warm_start": False}

    def running_votes(settings: Settings, split: Split) -> np.ndarray:
        valid = split.valid.astype(np.float32)
        trees = recipe.fit(settings, *split[:2]).estimators_
        return np.cumsum([grown.tree_.predict(valid) for grown in trees], axis=0)

    candidates = [largest(c) for c in recipe.full_candidates]
    return [
        np.stack([v[n - 1] / n for v, n in zip(_shared(candidates, running_votes, split), sizes)])
        for split in splits
    ]


def support_vectors(recipe: Recipe, splits: Sequence[Split]) -> list[np.ndarray]:
    """Call libsvm directly, and once for all the gammas of a linear kernel."""
    from sklearn.svm import _libsvm

    def plain(settings: Settings) -> bool:
        numbers = [settings.get("C"), settings.get("gamma")]
        return (
            settings.keys() <= {"kernel", "C", "gamma", "break_ties"}
            and settings.get("kernel") in ("rbf", "linear")
            and all(isinstance(number, int | float) and number > 0 for number in numbers)
        )

    if splits[0].train_targets.max() > 1 or not all(map(plain, recipe.full_candidates)):
        return fit_each(recipe, splits)

    def margins(settings: Settings, split: Split) -> np.ndarray:
        kernel = {"kernel": settings["kernel"], "gamma": settings["gamma"]}
        train, valid = np.ascontiguousarray(split.train), np.ascontiguousarray(split.valid)
        model = _libsvm.fit(train, split.train_targets.astype(float), C=settings["C"], **kernel)
        # libsvm's margin favours the first class.
        return -_libsvm.decision_function(valid, *model[:7], **kernel)[:, 0]

    _libsvm.set_verbosity_wrap(0)
    candidates = [
        c | {"gamma": 1.0} if c["kernel"] == "linear" else c for c in recipe.full_candidates
    ]
    outputs = [np.stack(_shared(candidates, margins, split)) for split in splits]
    return [scorers.per_class(m.ravel()).reshape(*m.shape, 2) for m in outputs]


def neighbours(recipe: Recipe, splits: Sequence[Split]) -> list[np.ndarray]:
    """Sort the distances once a metric; every k and weighting is then a running sum."""
    from scipy.spatial.distance import cdist

    metrics = {"manhattan": "cityblock", "euclidean": "euclidean"}

    def plain(settings: Settings) -> bool:
        return (
            settings.keys() <= {"algorithm", "metric", "weights", "n_neighbors"}
            and settings.get("metric") in metrics
            and settings.get("weights") in ("uniform", "distance")
            and settings.get("n_neighbors") in range(1, 1000)
        )

    if not all(map(plain, recipe.full_candidates)):
        return fit_each(recipe, splits)
    counts = [int(c["n_neighbors"]) for c in recipe.full_candidates]

    def running_shares(settings: Settings, split: Split) -> np.ndarray:
        distances = cdist(split.valid, split.train, metrics[settings["metric"]])
        nearest = distances.argsort(axis=1, kind="stable")[:, : max(counts)]
        distances = np.take_along_axis(distances, nearest, axis=1)
        weights = np.ones_like(distances)
        if settings["weights"] == "distance":
            # Exact copies of a sample outvote all the rest.
            with np.errstate(divide="ignore"):
                weights = np.where(distances[:, :1] == 0, distances == 0, 1 / distances)
        classes = np.eye(split.train_targets.max() + 1)[split.train_targets[nearest]]
        votes = np.cumsum(weights[..., None] * classes, axis=1)
        return votes / votes.sum(axis=-1, keepdims=True)

    candidates = [{k: c[k] for k in ("metric", "weights")} for c in recipe.full_candidates]
    return [
        np.stack(
            [
                shares[:, min(count, len(split.train)) - 1]
                for shares, count in zip(_shared(candidates, running_shares, split), counts)
            ]
        )
        for split in splits
    ]


def _networks(recipe: Recipe, splits: Sequence[Split]) -> list[np.ndarray]:
    from cardio_dl.models import cnn1d_training

    return cnn1d_training.sweep(recipe, splits)


_SWEEPS = {
    "sklearn.tree.DecisionTreeClassifier": tree,
    "sklearn.ensemble.RandomForestClassifier": forest,
    "sklearn.svm.SVC": support_vectors,
    "sklearn.neighbors.KNeighborsClassifier": neighbours,
    "cardio_dl.models.cnn1d_training.Cnn1dClassifier": _networks,
}


def candidate_scores(recipe: Recipe, splits: Sequence[Split]) -> list[np.ndarray]:
    """Run the quickest sweep that suits `recipe`."""
    sweep = fit_each if recipe.transform else _SWEEPS.get(recipe.estimator, fit_each)
    return sweep(recipe, splits)
