"""A paired permutation test: could two experiments' outcomes be swapped, patient by patient?

Each score is written as a mean of ratios of sums over patients, so that one matrix product gives
it under every swap.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cardio_dl.evaluation.outcomes import NO_CLASS, Outcomes

# Up to this many patients, every swap is tried.
_EXACT = 12


@dataclass(frozen=True)
class Tallies:
    """What each patient adds to one experiment's scores."""

    outcomes: Outcomes
    # A score to the numerators and denominators of its ratios, (2, ratios, patients).
    ratios: dict[str, np.ndarray]
    # For each class in the AUC: its samples, then the others, as patients and rising ranks.
    ranks: list[list[tuple[np.ndarray, np.ndarray]]]

    @classmethod
    def of(cls, outcomes: Outcomes) -> "Tallies":
        def sums(*parts: list[np.ndarray]) -> np.ndarray:
            return np.array([[np.bincount(outcomes.patient, v) for v in part] for part in parts])

        ratios, ranks = {}, []
        if (iou := outcomes.overlaps.get("iou")) is not None:
            total, samples = sums([np.nan_to_num(iou)], [np.isfinite(iou)])
            ratios["iou"] = np.stack([total / np.maximum(samples, 1), samples > 0])
        if count := len(outcomes.classes):
            known = outcomes.truth != NO_CLASS
            places = np.arange(1 if count == 2 else count)[:, None]
            actual, predicted = outcomes.truth == places, known & (outcomes.predicted == places)
            ratios["accuracy"] = sums([known & (outcomes.predicted == outcomes.truth)], [known])
            f1 = sums([*(2 * (actual & predicted))], [*(actual.astype(int) + predicted)])
            ratios["f1" if count == 2 else "macro_f1"] = f1
            for own, score in zip(actual, outcomes.scores.T):
                order = np.flatnonzero(known)[np.argsort(score[known])]
                rank, patient = _share_below(score[order], score[order]), outcomes.patient[order]
                ranks.append([(patient[side], rank[side]) for side in (own[order], ~own[order])])
        return cls(outcomes, ratios, ranks)

    def support(self, name: str) -> int:
        """How many patients a score rests on."""
        return int(self.ratios["accuracy" if name == "auc" else name][1].any(0).sum())


def p_values(
    first: Tallies, second: Tallies, names: Collection[str], draws: int, seed: int
) -> dict[str, float]:
    """For each score, the share of swaps under which it differs as much as it does, or more."""
    swaps = _swaps(first.outcomes.patients, draws, seed)
    result = {}
    for name in names:
        auc = name == "auc"
        ours, theirs = (
            _placements(first, second) if auc else (t.ratios[name] for t in (first, second))
        )
        change = (theirs - ours).reshape(-1, len(swaps)).astype(np.float32)
        moved = (change @ swaps).reshape(2, -1, swaps.shape[1])
        scores = _score(ours.sum(-1)[..., None] + moved), _score(theirs.sum(-1)[..., None] - moved)
        gaps = np.abs(scores[0] - scores[1])
        result[name] = float(np.mean(gaps >= gaps[0] - 1e-7))
    return result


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


def _score(sums: np.ndarray) -> np.ndarray:
    """The mean of the ratios that are defined, from (2, ratios, swaps). Denominators are counts."""
    ratios = sums[0] / np.maximum(sums[1], 1)
    return ratios[0] if len(ratios) == 1 else ratios.sum(0) / np.maximum((sums[1] > 0).sum(0), 1)


def _share_below(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """The share of `ordered` that lies below each value, with ties as half."""
    below = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return below / (2 * max(len(ordered), 1))


def _placements(first: Tallies, second: Tallies) -> np.ndarray:
    """Each experiment's ratios for the AUC, (2, 2, ratios, patients).

    A sample's placement is the share of the opposite class, in both experiments together, that
    lies on the right side of it. Under any swap, the mean placements of the two experiments differ
    by half of what their AUCs do. Ranks stand in for probabilities, whose scales may differ.
    """
    patients = first.outcomes.patients
    ratios = np.zeros((2, 2, 2 * len(first.ranks), patients))
    for place, both in enumerate(zip(first.ranks, second.ranks)):
        for side in (0, 1):
            opposite = np.sort(np.concatenate([one[1 - side][1] for one in both]))
            for own, one in zip(ratios[:, :, 2 * place + side], both if len(opposite) else ()):
                patient, rank = one[side]
                below = _share_below(rank, opposite)
                own[0] = np.bincount(patient, 1 - below if side else below, patients)
                own[1] = np.bincount(patient, minlength=patients)
    return ratios
