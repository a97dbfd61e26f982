"""A paired permutation test: could two experiments' outcomes be swapped, patient by patient?

Each score is written as a mean of ratios of sums over patients, so that one matrix product gives
it under every swap.
"""

from functools import lru_cache

import numpy as np

from cardio_dl.evaluation.outcomes import NO_CLASS, Outcomes

# Up to this many patients, every swap is tried.
_EXACT = 12


def permutation_test(
    first: Outcomes, second: Outcomes, name: str, draws: int, seed: int
) -> tuple[float, int]:
    """The share of swaps under which a score differs as much or more, and its patients' number."""
    ours, theirs = _ratios(name, first, second), _ratios(name, second, first)
    moved = (theirs - ours).astype(np.float32) @ _swaps(first.patients, draws, seed)
    gaps = np.abs(_score(ours, moved) - _score(theirs, -moved))
    patients = min(int(denominators.any(0).sum()) for _, denominators in (ours, theirs))
    return float(np.mean(gaps >= gaps[0] - 1e-7)), patients


@lru_cache(maxsize=4)
def _swaps(patients: int, draws: int, seed: int) -> np.ndarray:
    """(patients, swaps), 1 where a patient changes sides. The first swaps nobody."""
    if patients <= _EXACT:
        # The last patient stays, since swapping everyone only changes a difference's sign.
        swaps = np.arange(2 ** (patients - 1)) >> np.arange(patients)[:, None] & 1
    else:
        swaps = np.random.default_rng(seed).integers(2, size=(patients, 1 + draws), dtype=np.uint8)
        swaps[:, 0] = 0
    return swaps.astype(np.float32)


def _score(ratios: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """The mean of the defined ratios under each swap, which adds `moved` to their sums."""
    numerators, counts = ratios.sum(-1, keepdims=True) + moved
    return (numerators / np.maximum(counts, 1)).sum(0) / np.maximum((counts > 0).sum(0), 1)


def _ratios(name: str, own: Outcomes, other: Outcomes) -> np.ndarray:
    """What each patient adds to a score's numerators and denominators, (2, ratios, patients)."""
    if name == "iou":
        return np.stack(own.patient_means("iou"))[:, None]
    known = own.truth != NO_CLASS
    places = range(1 if len(own.classes) == 2 else len(own.classes))
    if name == "accuracy":
        terms = [(known & (own.predicted == own.truth), known)]
    elif name == "auc":
        terms = [term for place in places for term in _placements(own, other, place)]
    else:
        sides = [(own.truth == place, known & (own.predicted == place)) for place in places]
        terms = [(2 * (actual & called), actual.astype(int) + called) for actual, called in sides]
    return np.array([[np.bincount(own.patient, v) for v in part] for part in zip(*terms)])


def _share_below(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of `among` that lies below each value, with ties as half."""
    ordered = np.sort(among)
    below = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return below / (2 * max(len(ordered), 1))


def _placements(own: Outcomes, other: Outcomes, place: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The AUC's terms for one class: the placements of its samples, then those of the rest.

    A sample's placement is the share of the opposite class, in both experiments together, that
    lies on the right side of it. Under any swap, the mean placements of the two experiments differ
    by half of what their AUCs do. Ranks stand in for probabilities, whose scales may differ.
    """
    ours, theirs = (
        _share_below(one.scores[:, place], one.scores[one.truth != NO_CLASS, place])
        for one in (own, other)
    )
    ranks, truth = np.concatenate([ours, theirs]), np.concatenate([own.truth, other.truth])
    actual, rest = truth == place, (truth != place) & (truth != NO_CLASS)
    if not (actual.any() and rest.any()):
        return []
    above, below = _share_below(ours, ranks[rest]), 1 - _share_below(ours, ranks[actual])
    actual, rest = actual[: len(ours)], rest[: len(ours)]
    return [(actual * above, actual), (rest * below, rest)]
