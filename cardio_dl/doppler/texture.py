"""The 19 grey-level co-occurrence (GLCM) and Haralick features of Wahlang et al. 2022."""

from typing import Any

import numpy as np

from cardio_dl.errors import Rejected

LEVELS = 256
# (rows, columns) from a pixel to its neighbour at 0, 45, 90 and 135 degrees.
OFFSETS = ((0, 1), (1, 1), (1, 0), (1, -1))

_LEVEL = np.arange(LEVELS, dtype=np.float64)
# The features that are expectations of a function of |i - j|, and those functions.
_OF_GAP = {
    "contrast": _LEVEL**2,
    "dissimilarity": _LEVEL,
    "homogeneity": 1 / (1 + _LEVEL**2),
    "inverse_difference_normalised": 1 / (1 + _LEVEL / LEVELS),
    "inverse_difference_moment_normalised": 1 / (1 + (_LEVEL / LEVELS) ** 2),
}


def texture_features(image: np.ndarray, mask: np.ndarray | None = None) -> dict[str, float]:
    """The 19 features of a uint8 (height, width) image, averaged over the directions.

    Only neighbours that both lie in the boolean `mask` count.
    """
    mask = np.ones(image.shape, bool) if mask is None else mask
    matrices = (_cooccurrences(image, mask, offset) for offset in OFFSETS)
    found = [_features(counts) for counts in matrices if counts.any()]
    if not found:
        raise Rejected("the region has no two neighbouring pixels, so it has no texture")
    return {name: float(np.mean([one[name] for one in found])) for name in found[0]}


def _cooccurrences(image: np.ndarray, mask: np.ndarray, offset: tuple[int, int]) -> np.ndarray:
    """(LEVELS, LEVELS): how often grey levels i and j are neighbours, in either order."""
    (height, width), (down, right) = image.shape, offset
    here = np.s_[: height - down, max(-right, 0) : width - max(right, 0)]
    there = np.s_[down:, max(right, 0) : width - max(-right, 0)]
    pairs = (image[here].astype(int) * LEVELS + image[there])[mask[here] & mask[there]]
    counts = np.bincount(pairs, minlength=LEVELS**2).reshape(LEVELS, LEVELS)
    return counts + counts.T


def _features(counts: np.ndarray) -> dict[str, Any]:
    """Of the distribution P(i, j) that `counts` gives. Entropies are in bits.

    P is symmetric, so HXY1 = HXY2 = HX + HY = 2 HX. A single grey level has correlation 1 and both
    information measures 0.
    """
    i, j = np.nonzero(counts)
    p = counts[i, j] / counts.sum()
    p_level, p_sum, p_gap = (np.bincount(values, p, LEVELS) for values in (i, i + j, abs(i - j)))
    mean = p @ i
    variance, covariance = p @ (i - mean) ** 2, p @ ((i - mean) * (j - mean))
    centred_sum = i + j - 2 * mean
    information = max(2 * _entropy(p_level) - _entropy(p), 0)
    of_gap = {name: p_gap @ function for name, function in _OF_GAP.items()}
    return of_gap | {
        "energy": p @ p,
        "entropy": _entropy(p),
        "correlation": covariance / variance if variance else 1,
        "variance": variance,
        "autocorrelation": p @ (i * j),
        "sum_average": 2 * mean,
        "sum_entropy": _entropy(p_sum),
        "sum_variance": p @ centred_sum**2,
        "difference_entropy": _entropy(p_gap),
        "difference_variance": of_gap["contrast"] - of_gap["dissimilarity"] ** 2,
        "information_correlation_1": -information / _entropy(p_level) if variance else 0,
        "information_correlation_2": np.sqrt(1 - np.exp(-2 * information)),
        "cluster_prominence": p @ centred_sum**4,
        "cluster_shade": p @ centred_sum**3,
    }


def _entropy(p: np.ndarray) -> float:
    return -p @ np.log2(p + (p == 0))
