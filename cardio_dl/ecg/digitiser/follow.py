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
# A stroke is a row's if it is this likely to be, or less so within this share of the way to the next.
_OWN, _NEARBY, _ROOM = 0.25, 0.03, 0.5
# The least of the network's answers, out of 255, that counts as ink.
_INK = 70
# Half the width of the line that the network draws, in pixels.
_RADIUS = 1.5


def follow_rows(trace: np.ndarray, owner: np.ndarray, baselines: np.ndarray) -> np.ndarray:
    """The line's height in each column, (rows, width), in pixels. NaN where it is not printed.

    `trace` is 0 to 255 at PX_PER_MM, and `baselines` are in its pixels. `owner` is the network's
    three maps of that name, as channels, at a quarter of the size.
    """
    room = _ROOM * np.diff(baselines).min(initial=_REACH_MM * PX_PER_MM) / PX_PER_MM
    edges = np.stack([_strokes(trace, owner, baseline, room) for baseline in baselines], 2)
    chosen = _cheapest_paths(*edges, baselines)
    top, bottom = np.take_along_axis(edges, chosen[None, ..., None], -1)[..., 0].swapaxes(1, 2)
    return _pen_centre(top, bottom, float(np.nanpercentile(bottom - top, 25)))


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


def _shifted(rows: np.ndarray, by: float) -> np.ndarray:
    """The value `by` columns on, which is a whole or a half number."""
    columns = np.arange(rows.shape[1])
    return sum(rows.take(columns + int(f(by)), 1, mode="clip") for f in (np.floor, np.ceil)) / 2


def _pen_centre(top: np.ndarray, bottom: np.ndarray, pen: float) -> np.ndarray:
    """Undo the line's width.

    The ink is the signal dilated by the pen. Eroding its upper edge restores peaks and slopes but
    fills narrow troughs, and the lower edge does the opposite. So each counts by how sharply it
    turns its own way.
    """
    upper = np.fmax.reduce([top + pen / 2, _shifted(top, -_RADIUS), _shifted(top, _RADIUS)])
    lower = np.fmin.reduce(
        [bottom - pen / 2, _shifted(bottom, -_RADIUS), _shifted(bottom, _RADIUS)]
    )
    peak, trough = (
        cv2.GaussianBlur(
            np.fmax(np.minimum(_shifted(edge, -3), _shifted(edge, 3)) - edge, 0), (3, 1), 0.45
        )
        for edge in (top, -bottom)
    )
    return upper + (lower - upper) * (trough + 0.05) / (peak + trough + 0.1) - 0.5 + 0 * top
