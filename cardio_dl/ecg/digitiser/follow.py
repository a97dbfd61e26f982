"""Follow each row's line through what the network marked as trace."""

import cv2
import numpy as np

from cardio_dl.ecg.digitiser.grid import PX_PER_MM
from cardio_dl.ecg.digitiser.marks import NEAR_MM, SIDE_MM

# A row's line is looked for this far from its baseline, among this many strokes in each column.
_REACH_MM, _CANDIDATES = 60, 4
# A path pays 1 for each pixel that it jumps. It also pays for each pixel away from the baseline,
# for each column that it leaves empty, and for starting or ending such a gap.
_PULL, _EMPTY, _BREAK = 0.015, 3.0, 25.0
# It gains this for each pixel of ink that it explains, so that no spike is cut short.
_COVER = 0.1
# A stroke is a row's if it is this likely, or less so within this share of the way to the next.
_OWN, _NEARBY, _ROOM = 0.25, 0.03, 0.5
# The least of the network's answers, out of 255, that counts as ink.
_INK = 70
# A stroke's mean is taken over this many more pixels at each end.
_BEYOND = 5


def follow_rows(
    trace: np.ndarray, weight: np.ndarray, owner: np.ndarray, baselines: np.ndarray
) -> np.ndarray:
    """The line's height in each column, (rows, width), in pixels. NaN where it is not printed.

    `trace` is 0 to 255 at PX_PER_MM, and `weight` and `baselines` are in its pixels. `owner` is the
    network's three maps of that name, as channels, at a quarter of the size.
    """
    room = _ROOM * np.diff(baselines).min(initial=_REACH_MM * PX_PER_MM) / PX_PER_MM
    edges = np.stack([_strokes(trace, owner, baseline, room) for baseline in baselines], 2)
    chosen = _cheapest_paths(edges[0], edges[1], baselines)
    top, bottom = np.take_along_axis(edges, chosen[None, ..., None], -1)[..., 0].swapaxes(1, 2)
    return _weighted_heights(weight, top, bottom)


def _strokes(trace: np.ndarray, owner: np.ndarray, baseline: float, room: float) -> np.ndarray:
    """Tops and bottoms, (2, width, _CANDIDATES + 1), of a row's own runs of ink. The last is NaN.

    A neighbour's spike is not a row's own: it is below its baseline where ours would be above.
    """
    first, last = (
        np.clip(baseline + side * _REACH_MM * PX_PER_MM, 0, len(trace)) // 4 for side in (-1, 1)
    )
    rows = np.arange(int(first), int(last))
    above = (baseline - 4 * rows[:, None] - 1.5) / PX_PER_MM
    # Baselines wander, so each zone is taken wider than it was taught.
    zones = above > SIDE_MM - 3, abs(above) < NEAR_MM + 3, above < 3 - SIDE_MM
    own = np.max([owner[rows, :, k] * zone for k, zone in enumerate(zones)], 0)
    own = own > np.where(abs(above) < room, _NEARBY, _OWN)
    own = cv2.resize(own.T.astype(np.uint8), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    ink = own & (cv2.transpose(trace[4 * rows[0] : 4 * rows[-1] + 4]) > _INK)
    ink = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((1, 5), np.uint8))
    ink[:, [0, -1]] = 0
    changes = np.flatnonzero(ink.ravel()[1:] != ink.ravel()[:-1]) + 1
    column, runs = (
        changes[::2] // ink.shape[1],
        changes.reshape(-1, 2).T % ink.shape[1] + 4 * rows[0],
    )
    distance = np.maximum(runs[0] - baseline, baseline - runs[1]) - (runs[1] - runs[0])
    order = np.lexsort([distance, column])
    rank = np.arange(len(order)) - np.searchsorted(column, column)
    edges = np.full((2, len(ink), _CANDIDATES + 1), np.nan, np.float32)
    kept = rank < _CANDIDATES
    edges[:, column[kept], rank[kept]] = runs[:, order[kept]]
    return edges


def _cheapest_paths(top: np.ndarray, bottom: np.ndarray, baselines: np.ndarray) -> np.ndarray:
    """Viterbi over strokes, (width, rows, candidates): the chosen one of each column and row."""
    rest = baselines[:, None].astype(np.float32)
    stay = _PULL * np.maximum(top - rest, rest - bottom).clip(0) - _COVER * (bottom - top)
    stay = np.nan_to_num(stay, nan=1e6)
    stay[..., -1] = _EMPTY
    jump = np.maximum(
        top[1:, ..., None] - bottom[:-1, :, None], top[:-1, :, None] - bottom[1:, ..., None]
    )
    jump = np.nan_to_num(jump.clip(0, 2 * _BREAK), nan=_BREAK)
    jump[..., -1, -1] = 0
    jump += stay[1:, ..., None]
    total = stay.copy()
    for step, move in enumerate(jump):
        move += total[step, :, None]
        move.min(-1, out=total[step + 1])
    came, rows = jump.argmin(-1), np.arange(len(baselines))
    path = [total[-1].argmin(-1)]
    for origins in came[::-1]:
        path.append(origins[rows, path[-1]])
    return np.array(path[::-1])


def _weighted_heights(weight: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Each stroke's mean height. The network has learned weights that undo the pen's width."""
    printed, heights = np.isfinite(top), np.full_like(top, np.nan)
    first = top[printed].astype(int) - _BEYOND
    lengths = bottom[printed].astype(int) + _BEYOND - first
    stroke = np.arange(len(first)).repeat(lengths)
    y = np.arange(len(stroke)) + (first + lengths - lengths.cumsum())[stroke]
    shares = weight[y.clip(0, len(weight) - 1), np.nonzero(printed)[1][stroke]] + 1e-12
    heights[printed] = np.bincount(stroke, shares * y) / np.bincount(stroke, shares)
    return heights
