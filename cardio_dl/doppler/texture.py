"""The 19 grey-level co-occurrence (GLCM) and Haralick features of Wahlang et al. 2022."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from cardio_dl.errors import Rejected

LEVELS = 256
# (rows, columns) from a pixel to its neighbour at 0, 45, 90 and 135 degrees.
OFFSETS = ((0, 1), (1, 1), (1, 0), (1, -1))

_LEVEL = np.arange(LEVELS, dtype=np.float64)
_SUM = np.arange(2 * LEVELS, dtype=np.float64)
_ONES = np.ones(LEVELS + 1, np.float32)
# The features that are expectations of a function of |i - j|, and those functions.
_OF_GAP = {
    "contrast": _LEVEL**2,
    "dissimilarity": _LEVEL,
    "homogeneity": 1 / (1 + _LEVEL**2),
    "inverse_difference_normalised": 1 / (1 + _LEVEL / LEVELS),
    "inverse_difference_moment_normalised": 1 / (1 + (_LEVEL / LEVELS) ** 2),
}


def texture_features(
    image: np.ndarray,
    mask: np.ndarray | None = None,
    offsets: Sequence[tuple[int, int]] = OFFSETS,
) -> dict[str, float]:
    """The 19 features of a uint8 (height, width) image, averaged over the directions.

    P(i, j) is the symmetric distribution of the grey levels (0 to 255) of neighbours that both
    lie in the boolean `mask`. Entropies are in bits. Only energy and entropy need P itself. The
    rest follow from the distributions of i, of i + j and of |i - j|, since

        cov(i, j) = (var(i + j) - E[(i - j)^2]) / 4        HXY1 = HXY2 = HX + HY = 2 HX

    A single grey level has correlation 1 and both information measures 0.
    """
    matrices = (_folded_counts(image, mask, offset) for offset in offsets)
    found = [_distributions(counts) for counts in matrices if counts is not None]
    if not found:
        raise Rejected("the region has no two neighbouring pixels, so it has no texture")
    energy, entropy, p_level, p_sum, p_gap = map(np.array, zip(*found))

    of_gap = {name: p_gap @ function for name, function in _OF_GAP.items()}
    mean = p_level @ _LEVEL
    centred = _SUM - 2 * mean[:, None]
    squared = centred * centred
    spread = p_sum * squared
    sum_variance = spread.sum(1)
    variance = (sum_variance + of_gap["contrast"]) / 4
    covariance = (sum_variance - of_gap["contrast"]) / 4
    level_entropy = _entropy(p_level)
    flat = variance == 0
    entropy[flat] = 0
    information = np.maximum(2 * level_entropy - entropy, 0)
    features = {
        **of_gap,
        "energy": energy,
        "entropy": entropy,
        "correlation": (covariance + flat) / (variance + flat),
        "variance": variance,
        "autocorrelation": covariance + mean**2,
        "sum_average": 2 * mean,
        "sum_entropy": _entropy(p_sum),
        "sum_variance": sum_variance,
        "difference_entropy": _entropy(p_gap),
        "difference_variance": of_gap["contrast"] - of_gap["dissimilarity"] ** 2,
        "information_correlation_1": -information / (level_entropy + flat),
        "information_correlation_2": np.sqrt(1 - np.exp(-2 * information)),
        "cluster_prominence": np.vecdot(spread, squared),
        "cluster_shade": np.vecdot(spread, centred),
    }
    return dict(zip(features, np.array(list(features.values())).mean(1).tolist()))


def _folded_counts(
    image: np.ndarray, mask: np.ndarray | None, offset: tuple[int, int]
) -> np.ndarray | None:
    """Float32 counts of pixel pairs by (|i - j|, min(i, j)), or None without a pair.

    It has as many rows as the widest gap needs, made even, and 257 columns. The spare column
    keeps the sheared views of `_distributions` from wrapping onto a count.
    """
    (height, width), (down, right) = image.shape, offset
    here = np.s_[: height - down, max(-right, 0) : width - max(right, 0)]
    there = np.s_[down:, max(right, 0) : width - max(-right, 0)]
    first, second = image[here], image[there]
    both = None if mask is None else mask[here] & mask[there]
    pairs = first.size if both is None else np.count_nonzero(both)
    if not pairs:
        return None
    gap, low, lit = cv2.absdiff(first, second), cv2.min(first, second), cv2.max(first, second)
    if both is not None:
        lit = cv2.min(lit, both.view(np.uint8))
    rows, columns = (int(gap.max()) | 1) + 1, LEVELS + 1
    # Black pairs, most of an echo frame, are skipped and then added in one step.
    counts = cv2.calcHist([gap, low], [0, 1], lit, [rows, columns], [0, rows, 0, columns])
    counts[0, 0] = pairs - cv2.countNonZero(lit)
    return counts


def _distributions(counts: np.ndarray) -> tuple[float, float, np.ndarray, np.ndarray, np.ndarray]:
    """P's energy and entropy, and the distributions of i, i + j and |i - j|, from folded counts.

    A folded cell off the diagonal stands for two cells of P, each of half its weight. Reading
    the counts with rows one shorter shifts each row by one, so column sums run along diagonals.
    """
    (rows, columns), flat = counts.shape, counts.ravel()
    by_gap, by_level, by_sum = np.zeros(LEVELS), np.zeros(LEVELS), np.zeros(2 * LEVELS)
    by_gap[:rows] = counts @ _ONES
    by_level += (_ONES[:rows] @ counts)[:LEVELS]
    by_level += _ONES[:rows] @ flat[: rows * LEVELS].reshape(rows, -1)
    half = rows // 2
    even_odd = _ONES[:half] @ flat[: half * (2 * columns - 1)].reshape(half, -1)
    by_sum[0::2], by_sum[1::2] = even_odd[:LEVELS], even_odd[columns:]
    pairs = float(by_gap.sum())
    logs = cv2.log(cv2.addWeighted(counts, 1 / pairs, counts, 0, 1e-30))
    energy = (float(flat @ flat) + float(counts[0] @ counts[0])) / (2 * pairs**2)
    entropy = 1 - (by_gap[0] + float(flat @ logs.ravel()) / math.log(2)) / pairs
    return energy, entropy, by_level / (2 * pairs), by_sum / pairs, by_gap / pairs


def _entropy(p: np.ndarray) -> np.ndarray:
    return -np.vecdot(p, np.log2(p + (p == 0)))
