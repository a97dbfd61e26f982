"""Grid search on inner folds, with every candidate of a fold scored in one array."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cardio_dl.errors import InputError
from cardio_dl.models import scorers
from cardio_dl.models.estimators import Recipe, Settings
from cardio_dl.models.sweeps import Split, candidate_scores


@dataclass(frozen=True)
class Winner:
    """The best candidate; `heads.Head` describes the fields."""

    settings: Settings
    score: float
    sharpness: float | None


def inner_folds(
    targets: np.ndarray, groups: Sequence[str], folds: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Stratified, grouped (train, valid) rows: fewer folds, or none, for a tiny cohort.

    Groups are shuffled, sorted by their commonest class and dealt out in turn.
    """
    _, group = np.unique(np.asarray(groups), return_inverse=True)
    counts = np.zeros((group.max() + 1, targets.max() + 1), int)
    np.add.at(counts, (group, targets), 1)
    folds = min(folds, int(np.count_nonzero(counts, axis=0).min()))
    if folds < 2:
        return []
    order = np.lexsort((np.random.default_rng(seed).random(len(counts)), counts.argmax(axis=1)))
    fold = (order.argsort() % folds)[group]
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]
    return [split for split in splits if len(np.unique(targets[split[0]])) == counts.shape[1]]


def _f_beta(scores: np.ndarray, truth: np.ndarray, label: int, beta: float = 1) -> np.ndarray:
    said, actual = scores.argmax(axis=-1) == label, truth == label
    weight = beta**2 * actual.sum() + said.sum(axis=-1)
    return (1 + beta**2) * (said & actual).sum(axis=-1) / np.maximum(weight, 1)


def _recall(scores: np.ndarray, truth: np.ndarray, label: int) -> np.ndarray:
    return (scores[:, truth == label].argmax(axis=-1) == label).mean(axis=-1)


def _auc(scores: np.ndarray, truth: np.ndarray, label: int) -> np.ndarray:
    from scipy.stats import rankdata

    actual = truth == label
    count, others = actual.sum(), (~actual).sum()
    if not count or not others:
        return np.full(len(scores), 0.5)
    ranks = rankdata(scores[..., label], axis=-1)[:, actual].sum(axis=-1)
    return (ranks - count * (count + 1) / 2) / (count * others)


def _log_likelihood(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.log(probabilities[:, np.arange(len(truth)), truth].clip(1e-15)).mean(axis=-1)


Score = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def _macro(score: Score) -> Score:
    return lambda scores, truth, _: np.mean([score(scores, truth, c) for c in set(truth)], axis=0)


def _positive_or_macro(score: Score) -> Score:
    return lambda s, truth, label: (score if s.shape[-1] == 2 else _macro(score))(s, truth, label)


# Each maps (candidates, n, classes) scores, true indices and the positive index to (candidates,).
SCORES: dict[str, Score] = {
    "f1": _positive_or_macro(_f_beta),
    "f2": _positive_or_macro(partial(_f_beta, beta=2)),
    "f1_macro": _macro(_f_beta),
    "roc_auc": _positive_or_macro(_auc),
    "balanced_accuracy": _macro(_recall),
    "accuracy": lambda scores, truth, _: (scores.argmax(axis=-1) == truth).mean(axis=-1),
    "neg_log_loss": lambda scores, truth, _: _log_likelihood(scores, truth),
}


def grid_search(recipe: Recipe, splits: Sequence[Split], positive: int) -> Winner:
    """The candidate with the best mean score over `splits`; the first one if there are none."""
    if recipe.scoring not in SCORES:
        raise InputError(f"head.scoring={recipe.scoring} is unknown. Choose from {list(SCORES)}.")
    margins = not hasattr(recipe.build(recipe.candidates[0]), "predict_proba")
    if margins and recipe.scoring == "neg_log_loss":
        raise InputError(f"{recipe.estimator} has no probabilities. Choose another head.scoring.")
    if not splits:
        return Winner(recipe.candidates[0], np.nan, 1.0 if margins else None)

    outputs = candidate_scores(recipe, splits)
    truths = [split.valid_targets for split in splits]

    def mean(scoring: str) -> np.ndarray:
        folds = zip(outputs, truths, strict=True)
        return np.mean([SCORES[scoring](output, truth, positive) for output, truth in folds], 0)

    best = int(np.argmax(np.nan_to_num(mean(recipe.scoring), nan=-np.inf).round(12)))
    sharpness = None
    if margins:
        options = np.geomspace(0.1, 30, 50)
        held_out = np.concatenate([output[best] for output in outputs])
        tempered = scorers.softmax(options[:, None, None] * held_out)
        sharpness = float(options[_log_likelihood(tempered, np.concatenate(truths)).argmax()])
    return Winner(recipe.candidates[best], float(mean("f1")[best]), sharpness)
