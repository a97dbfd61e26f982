"""Test scores, for one cohort or for thousands of resamplings of its patients at once."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from cardio_dl.evaluation.outcomes import FAMILIES, NO_CLASS, Outcomes, Row

# A score's name to its value in each resampling, (draws,). NaN where it is undefined.
Scores = dict[str, np.ndarray]


def summarise(rows: Sequence[Row], classes: Sequence[str]) -> dict[str, float]:
    """The content of metrics.json: counts, and every score that applies, as a fraction.

    Of two classes the first is the positive one. docs/evaluation.md defines each key.
    """
    outcomes = Outcomes.of(rows, classes)
    values = scores(outcomes, np.ones((1, outcomes.patients))) if rows else {}
    return {
        **{name: float(value[0]) for name, value in values.items() if np.isfinite(value[0])},
        "samples": len(rows),
        "patients": outcomes.patients,
        "failed": int(outcomes.failed.sum()),
    }


def scores(outcomes: Outcomes, counts: np.ndarray) -> Scores:
    """Every score, where `counts`, (draws, patients), says how often each patient is drawn."""
    weights = counts.T[outcomes.patient]
    result = {}
    for name in outcomes.overlaps:
        means, has_mask = outcomes.patient_means(name)
        result[name] = _ratio(counts @ means, counts @ has_mask)
    if outcomes.classes:
        result |= _detection(outcomes, weights) | _yes_or_no("segment", outcomes.segments, weights)
        for family in FAMILIES:
            own = {
                n.removeprefix(f"{family}_"): v
                for n, v in outcomes.findings.items()
                if n.startswith(family)
            }
            result |= _yes_or_no(family, own, weights)
    if outcomes.by_patient:
        joined = scores(outcomes.by_patient, counts)
        result |= {f"patient_{name}": joined[name] for name in ("accuracy", "macro_f1")}
    return result


def kappa(first: Sequence[str], second: Sequence[str]) -> float:
    """Cohen's (p_o - p_e) / (1 - p_e) of two lists of verdicts; NaN if both never vary."""
    ours, theirs, count = Counter(first), Counter(second), len(first)
    expected = sum(times * theirs[verdict] for verdict, times in ours.items())
    agreed = sum(one == other for one, other in zip(first, second))
    return (count * agreed - expected) / (count**2 - expected) if expected < count**2 else np.nan


def net_benefit(actual: np.ndarray, score: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """(TP - FP t / (1 - t)) / n of treating those whose score reaches each threshold t."""
    treated = score >= thresholds[:, None]
    true, false = (treated & actual).mean(1), (treated & ~actual).mean(1)
    return true - false * thresholds / (1 - thresholds)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def _mean(values: Iterable[np.ndarray]) -> np.ndarray:
    """The mean of those scores that are defined."""
    stacked = np.stack(list(values))
    return _ratio(np.nansum(stacked, axis=0), np.isfinite(stacked).sum(axis=0))


def _auc(
    actual: np.ndarray, other: np.ndarray, score: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The probability that an `actual` sample outscores an `other` one; a tie counts half."""
    order = np.flatnonzero(other)[np.argsort(score[other])]
    below = np.zeros((len(order) + 1, weights.shape[1]), weights.dtype)
    np.cumsum(weights[order], axis=0, out=below[1:])
    beaten = below[np.searchsorted(score[order], score[actual], "left")]
    beaten += below[np.searchsorted(score[order], score[actual], "right")]
    wins = np.einsum("nd,nd->d", weights[actual], beaten) / 2
    return _ratio(wins, (actual @ weights) * below[-1])


def _against_rest(
    actual: np.ndarray,
    other: np.ndarray,
    predicted: np.ndarray,
    score: np.ndarray,
    weights: np.ndarray,
) -> Scores:
    """Scores of one class. `weights` is (samples, draws); the rest are (samples,)."""
    tp, fp = np.stack([actual & predicted, other & predicted]) @ weights
    fn, tn = np.stack([actual & ~predicted, other & ~predicted]) @ weights
    return {
        "sensitivity": _ratio(tp, tp + fn),
        "specificity": _ratio(tn, tn + fp),
        "precision": np.where(tp + fp + fn > 0, tp / np.maximum(tp + fp, 1), np.nan),
        "f1": _ratio(2 * tp, 2 * tp + fn + fp),
        "f2": _ratio(5 * tp, 5 * tp + 4 * fn + fp),
        "auc": _auc(actual, other, score, weights),
    }


def _detection(outcomes: Outcomes, weights: np.ndarray) -> Scores:
    truth, predicted = outcomes.truth, outcomes.predicted
    known = truth != NO_CLASS
    each = {
        name: _against_rest(
            truth == k, known & (truth != k), predicted == k, outcomes.scores[:, k], weights
        )
        for k, name in enumerate(outcomes.classes)
    }
    result = {"accuracy": _ratio((known & (predicted == truth)) @ weights, known @ weights)}
    if len(each) == 2:
        result |= each[outcomes.classes[0]]
    else:
        result["auc"] = _mean(one["auc"] for one in each.values())
    result["macro_f1"] = _mean(one["f1"] for one in each.values())
    for k, (name, one) in enumerate(each.items()):
        result[f"recall_{name}"] = one["sensitivity"]
        result |= {f"{score}_{name}": one[score] for score in ("precision", "f1", "auc")}
        own = outcomes.scores[:, k]
        analysed = known & (own >= 0) & (own <= 1)
        errors = (analysed * (own - (truth == k)) ** 2).astype(weights.dtype)
        result[f"brier_{name}"] = _ratio(errors @ weights, analysed @ weights)
    majority = np.bincount(truth[known], minlength=1).argmax()
    result["baseline_accuracy"] = _ratio((truth == majority) @ weights, known @ weights)
    return result


def _yes_or_no(
    family: str, targets: dict[str, tuple[np.ndarray, np.ndarray]], weights: np.ndarray
) -> Scores:
    """Scores of targets that can overlap, from their truths and probabilities."""
    result: Scores = {}
    for key, (truth, score) in targets.items():
        one = _against_rest(truth == 1, truth == 0, score >= 0.5, score, weights)
        result |= {f"{family}_{n}_{key}": one[n] for n in ("auc", "sensitivity", "specificity")}
    if result:
        result[f"{family}_auc"] = _mean(result[f"{family}_auc_{key}"] for key in targets)
    return result
