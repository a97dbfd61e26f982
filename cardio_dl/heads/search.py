"""Fitting a head: scikit-learn's search on grouped, stratified inner folds, then a refit."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn import ensemble, metrics, model_selection, tree
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from cardio_dl.core.parallel import cores
from cardio_dl.errors import InputError, check_choice, check_read
from cardio_dl.heads import estimators, scorers
from cardio_dl.heads.head import Head, Scaling

Folds = list[tuple[np.ndarray, np.ndarray]]
# From training rows and their class indices, to the function that is applied to any rows.
Preprocess = Callable[[np.ndarray, np.ndarray], Callable[[np.ndarray], np.ndarray]]

_TREES = (
    tree.DecisionTreeClassifier,
    tree.ExtraTreeClassifier,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesClassifier,
)
# Fewer fits than this take less time than starting a process for each core.
_PARALLEL_FITS = 100


@dataclass(frozen=True)
class HeadSettings:
    """The content of a file of conf/head."""

    # Any scikit-learn classifier, by its import path, and its fixed arguments.
    estimator: str
    params: dict[str, Any] | None = field(default_factory=dict)
    # Searched on inner folds: a dict, a list of dicts, or None.
    grid: Any = None
    # Try only this many of the grid's candidates, drawn at random.
    n_iter: int | None = None
    scoring: str = "f1"
    # Standardise each feature.
    scale: bool = True
    inner_folds: int = 5
    # A first step, as `estimator` and `params`. Its keys in the grid start with `transform__`.
    transform: dict[str, Any] | None = None
    name: str = ""

    def pipeline(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Settings for `estimators.build`. `chosen` is laid over the fixed arguments."""
        steps = {"transform": self.transform, "classifier": vars(self)}
        built = {
            n: {"_target_": s["estimator"], **(s.get("params") or {})}
            for n, s in steps.items()
            if s
        }
        for key, value in chosen.items():
            step, _, argument = key.partition("__")
            built[step][argument] = value
        return {"_target_": "sklearn.pipeline.Pipeline", "steps": [[*s] for s in built.items()]}

    def candidates(self, seed: int, shape: tuple[int, int]) -> list[dict[str, Any]]:
        """Counts of neighbours or components are capped at what rows of `shape` can supply."""
        grids = [
            {_qualified(key): v if isinstance(v, list) else [v] for key, v in grid.items()}
            for grid in (self.grid if isinstance(self.grid, list) else [self.grid or {}])
        ]
        found = list(model_selection.ParameterGrid(grids))
        if self.n_iter and self.n_iter < len(found):
            found = list(model_selection.ParameterSampler(grids, self.n_iter, random_state=seed))
        fixed = estimators.build(self.pipeline({}), seed, trusted=True).get_params()
        limits = {"classifier__n_neighbors": shape[0], "transform__n_components": min(shape)}
        return [
            one | {k: most for k, most in limits.items() if _above((fixed | one).get(k), most)}
            for one in found
        ]


def _qualified(key: str) -> str:
    return key if key.startswith("transform__") else f"classifier__{key}"


def _above(value: Any, limit: int) -> bool:
    return isinstance(value, int) and value > limit


class _Preprocessing(TransformerMixin, BaseEstimator):
    """All that comes before the classifier, so that each inner fold learns its own."""

    def __init__(self, preprocess: Preprocess | None, scale: bool) -> None:
        self.preprocess, self.scale = preprocess, scale

    def fit(self, features: np.ndarray, targets: np.ndarray) -> Self:
        self.first_ = self.preprocess(features, targets) if self.preprocess else np.asarray
        self.scaling_ = Scaling.fit(self.first_(features), self.scale)
        return self

    def transform(self, features: np.ndarray) -> np.ndarray:
        return self.scaling_(self.first_(features))


def inner_folds(targets: np.ndarray, groups: Sequence[str], folds: int, seed: int) -> Folds:
    """Stratified, grouped (train, valid) rows: fewer folds, or none, for a tiny cohort."""
    folds = min(folds, *(len(set(np.asarray(groups)[targets == k])) for k in set(targets)))
    if folds < 2:
        return []
    splitter = model_selection.StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    found = splitter.split(targets, targets, groups)
    return [(own, held) for own, held in found if len(held) and set(targets[own]) == set(targets)]


def _f_score(truth: np.ndarray, predicted: np.ndarray, classes: int, beta: float = 1) -> float:
    """Of the positive class, which is the first of two. Beyond two classes, the mean over all."""
    options = {"labels": [0] if classes == 2 else None, "average": "macro", "zero_division": 0}
    return metrics.fbeta_score(truth, predicted, beta=beta, **options)


def _scorer(name: str, classes: int) -> Any:
    log_loss = {"greater_is_better": False, "response_method": "predict_proba"}
    known = {
        "f1": metrics.make_scorer(_f_score, classes=classes),
        "f2": metrics.make_scorer(_f_score, classes=classes, beta=2),
        "neg_log_loss": metrics.make_scorer(metrics.log_loss, **log_loss, labels=range(classes)),
        "roc_auc": "roc_auc" if classes == 2 else "roc_auc_ovr",
    } | {name: name for name in ("f1_macro", "accuracy", "balanced_accuracy")}
    check_choice("head.scoring", name, known)
    return known[name]


def fit_head(
    spec: Mapping[str, Any],
    features: np.ndarray,
    labels: Sequence[str],
    groups: Sequence[str],
    classes: Sequence[str],
    seed: int,
    preprocess: Preprocess | None = None,
    validation: np.ndarray | None = None,
) -> Head:
    """Search the grid of `spec`, a `HeadSettings`, and refit the winner on all the rows.

    `features` is (n, d), NaN where missing. Of two `classes` the first is the positive one. Among
    equal scores the earliest candidate wins. Nothing that was fitted to a row's label may judge it:
    `preprocess` is fitted anew in each inner fold, and the head takes what it gives. Where the
    features themselves were learned, `validation` marks the rows that they were not learned from,
    and stands in for the inner folds.
    """
    check_read(spec, HeadSettings.__dataclass_fields__, "head.")
    classes = tuple(name for name in classes if name in labels)
    if len(classes) < 2:
        raise InputError(
            f"A head needs training samples of two classes or more, and these have "
            f"{list(classes)}. Add patients of the missing class."
        )
    head, targets = HeadSettings(**spec), np.array([classes.index(name) for name in labels])
    folds = inner_folds(targets, groups, head.inner_folds, seed)
    if validation is not None:
        whole = validation.any() and len(set(targets[~validation])) == len(classes)
        folds = [(np.flatnonzero(~validation), np.flatnonzero(validation))] * bool(whole)
    features = np.asarray(features, float)
    rows = min((len(own) for own, _ in folds), default=len(targets))
    try:
        candidates = head.candidates(seed, (rows, features.shape[1]))
        classifier = estimators.build(head.pipeline(candidates[0]), seed, trusted=True)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot build the head {head.estimator} ({error}). Name a scikit-learn estimator, "
            "such as sklearn.svm.SVC, and settings that it takes."
        ) from error
    steps = Pipeline([("before", _Preprocessing(preprocess, head.scale)), *classifier.steps])
    chosen, scoring = candidates[0], _scorer(head.scoring, len(classes))
    held = np.full((len(targets), len(classes)), np.nan)
    try:
        with warnings.catch_warnings(action="ignore"):
            if len(candidates) > 1 and folds:
                search = model_selection.GridSearchCV(
                    steps,
                    [{key: [value] for key, value in one.items()} for one in candidates],
                    scoring=scoring,
                    n_jobs=cores() if len(candidates) * len(folds) >= _PARALLEL_FITS else 1,
                    refit=False,
                    cv=folds,
                    error_score="raise",
                )
                steps.set_params(**(chosen := search.fit(features, targets).best_params_))
            for own, valid in folds:
                fitted = clone(steps).fit(features[own], targets[own])
                held[valid] = scorers.estimator_scores(fitted, features[valid])
        steps.fit(features, targets)
    except (ValueError, AttributeError) as error:
        raise InputError(f"The head {head.estimator} cannot be fitted: {error}") from error

    sharpness = None
    if not hasattr(steps, "predict_proba"):
        sharpness = _sharpness(held, targets)
        held = scorers.softmax(sharpness * held)
    f1 = [_f_score(targets[valid], held[valid].argmax(1), len(classes)) for _, valid in folds]
    scaled = steps[0].transform(features)
    scorer = _as_numbers(steps[1:], scaled) or scorers.Refitted(
        head.pipeline(chosen), seed, scaled, targets
    )
    chosen = {key.removeprefix("classifier__"): value for key, value in chosen.items()}
    chosen |= getattr(steps[-1], "chosen_", {})
    score = float(np.mean(f1 or np.nan))
    return Head(classes, steps[0].scaling_, scorer, sharpness, chosen, score, held)


def _sharpness(margins: np.ndarray, targets: np.ndarray) -> float:
    """The factor under which softmax makes the out-of-fold margins likeliest."""
    known, options = np.flatnonzero(np.isfinite(margins[:, 0])), np.geomspace(0.1, 30, 50)
    likelihoods = scorers.softmax(options[:, None, None] * margins)[:, known, targets[known]]
    return float(options[np.log(likelihoods.clip(1e-15)).sum(1).argmax()]) if len(known) else 1.0


def _as_numbers(steps: Pipeline, features: np.ndarray) -> Any:
    """The scorer of fitted steps, if their public attributes tell all. Ours carry a `scorer_`."""
    first, last = steps[0], steps[-1]
    projected = type(first) is PCA and not first.whiten
    if type(last) is SVC and last.kernel in ("rbf", "linear") and (projected or first is last):
        if hasattr(last, "predict_proba"):
            return None
        features = first.transform(features) if projected else features
        spread = {"auto": 1, "scale": features.var() or 1}.get(last.gamma)
        gamma = 1 / (features.shape[1] * spread) if spread else last.gamma
        numbers = last.support_vectors_, last.n_support_, last.dual_coef_, last.intercept_
        axes = (first.mean_, first.components_) if projected else ()
        return scorers.SupportVectors(*numbers, gamma if last.kernel == "rbf" else None, *axes)
    if first is not last:
        return None
    if type(last) is LogisticRegression:
        return scorers.Logistic(last.coef_, last.intercept_)
    if type(last) in _TREES:
        return scorers.Forest.of([one.tree_ for one in getattr(last, "estimators_", [last])])
    return last.scorer_ if type(last).__module__.startswith("cardio_dl.") else None
