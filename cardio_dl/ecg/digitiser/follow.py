"""Follow each row's trace through the strokes of ink, also where two traces meet."""

import numpy as np

from cardio_dl.ecg.digitiser.grid import PX_PER_MM
from cardio_dl.ecg.digitiser.ink import Strokes
from cardio_dl.ecg.digitiser.layout import COLUMNS, LABEL_MM, ROWS, Layout

_REACH = 5  # strokes on either side of a baseline that may be its trace
_PULL = 0.02  # cost of a pixel away from the row's baseline; a pixel of jump costs 1
_COVER = 0.1  # reward for a pixel of ink explained, so that no spike is cut short
_SEPARATOR_PX = 2.6


def follow_traces(strokes: Strokes, layout: Layout, at: np.ndarray) -> np.ndarray:
    """Height of the pen's centre, (ROWS, len(at)), at evenly spaced places along the traces."""
    x = np.arange(round(layout.start), round(layout.start + layout.length)).clip(
        0, strokes.width - 1
    )
    panel = layout.length / COLUMNS
    boundary = np.rint((x - layout.start) / panel)
    offset = x - layout.start - boundary * panel
    separator = (np.abs(offset) < _SEPARATOR_PX) & (boundary > 0) & (boundary < COLUMNS)

    strokes = strokes.fenced()
    chosen = _cheapest_paths(strokes, x, layout.baselines)
    top, bottom = strokes.top[chosen].astype(float), strokes.bottom[chosen].astype(float)
    pen = float(np.percentile(bottom - top, 20))
    # How far each sample relies on the lower edge of its stroke: NaN leaves that to the shape.
    lower_share = np.full(top.shape, np.nan)
    # A lead's name stands on its trace, and leaves the lower edge level.
    level = np.ptp([_shifted(bottom, by) for by in (-3, 0, 3)], axis=0) < 1.5 * pen
    lower_share[level & (offset > -1) & (offset < LABEL_MM * PX_PER_MM)] = 1
    for row in range(ROWS - 1):
        shared = np.flatnonzero((chosen[row] == chosen[row + 1]) & ~separator)
        for meeting in np.split(shared, np.flatnonzero(np.diff(shared) > PX_PER_MM) + 1):
            if len(meeting):
                span = np.arange(meeting[0], meeting[-1] + 1)
                _part(strokes, x, chosen, row, span, pen, top, bottom, lower_share)

    def resampled(rows: slice, columns: np.ndarray, times: np.ndarray) -> np.ndarray:
        centre = _pen_centre(
            top[rows, columns], bottom[rows, columns], pen, lower_share[rows, columns]
        )
        # What a separator hides continues the slope beside it.
        ends = centre[:, [0, -1]] + (centre[:, [0, -1]] - centre[:, [2, -3]])
        places = np.r_[x[columns[0]] - 2, x[columns], x[columns[-1]] + 2]
        whole = np.column_stack([ends[:, 0], centre, ends[:, 1]])
        return np.array([np.interp(times, places, row) for row in whole])

    column = (x - layout.start) // panel
    leads = [
        resampled(slice(-1), np.flatnonzero((column == number) & ~separator), times)
        for number, times in enumerate(np.split(at, COLUMNS))
    ]
    return np.vstack([np.hstack(leads), resampled(slice(-1, None), np.arange(len(x)), at)])


def _shifted(rows: np.ndarray, by: int) -> np.ndarray:
    return rows.take(np.arange(rows.shape[1]) + by, axis=1, mode="clip")


def _cheapest_paths(strokes: Strokes, x: np.ndarray, baselines: np.ndarray) -> np.ndarray:
    """Viterbi over strokes: (ROWS, len(x)) stroke numbers.

    A path pays for every pixel that it jumps between neighbouring strokes, and a little for being
    far from its baseline. Rows are cut into overlapping pieces, which advance together.
    """
    first, count = strokes.first[x], strokes.count[x]
    middle = (strokes.top + strokes.bottom) / 2
    column = np.repeat(np.arange(len(strokes.count)), strokes.count)
    tall = strokes.height
    below = np.searchsorted(column * tall + middle, x * tall + baselines[:, None])
    below = np.clip(below, first, first + count - 1)
    previous = np.maximum(below - 1, first)
    distance = [np.abs(middle[index] - baselines[:, None]) for index in (previous, below)]
    nearest = np.where(distance[0] < distance[1], previous, below)
    # Candidates: the nearest stroke, its neighbours, and one tall and near on either side.
    around = np.clip(
        nearest + np.arange(-_REACH, _REACH + 1)[:, None, None], first, first + count - 1
    )
    tops, bottoms = strokes.top[around], strokes.bottom[around]
    merit = bottoms - tops - np.maximum(tops - baselines[:, None], baselines[:, None] - bottoms) / 2
    further = [
        np.take_along_axis(around[side], merit[side].argmax(axis=0)[None], axis=0)[0]
        for side in (slice(_REACH - 1), slice(_REACH + 2, None))
    ]
    candidates = np.stack([*around[_REACH - 1 : _REACH + 2], *further])

    piece, overlap = 128, 32
    steps = np.arange(-overlap, piece + overlap)[:, None] + np.arange(0, len(x), piece)
    # (step, candidate, row, piece)
    index = np.ascontiguousarray(candidates[:, :, steps.clip(0, len(x) - 1)].transpose(2, 0, 1, 3))
    top, bottom = strokes.top.astype(np.float32)[index], strokes.bottom.astype(np.float32)[index]
    rest = baselines.astype(np.float32)[:, None]
    away = _PULL * np.maximum(np.maximum(top - rest, rest - bottom), 0)
    away -= _COVER * (bottom - top)
    jump = np.maximum(top[1:, None] - bottom[:-1, :, None], top[:-1, :, None] - bottom[1:, None])
    jump = np.maximum(jump, 0)

    def costs(moves: np.ndarray, stays: np.ndarray) -> np.ndarray:
        total = stays.copy()
        for step, move in enumerate(moves):
            total[step + 1] += (total[step, :, None] + move).min(axis=0)
        return total

    through = costs(jump, away) + costs(jump[::-1].swapaxes(1, 2), away[::-1])[::-1] - away
    path = np.take_along_axis(index, through.argmin(axis=1)[:, None], axis=1)[overlap:-overlap, 0]
    return path.transpose(1, 2, 0).reshape(ROWS, -1)[:, : len(x)]


def _part(
    strokes: Strokes,
    x: np.ndarray,
    chosen: np.ndarray,
    row: int,
    span: np.ndarray,
    pen: float,
    top: np.ndarray,
    bottom: np.ndarray,
    lower_share: np.ndarray,
) -> None:
    """Share out, in place, the ink that `row` and the row below both claim over `span`.

    A spike that runs through a quiet trace takes all the ink, with its tip on the far side, and the
    quiet trace is bridged. When both are moving, each keeps the edge on its own side.
    """
    ends = np.clip([span[0] - 1, span[-1] + 1], 0, len(x) - 1)
    upper, lower = (bottom - top)[row : row + 2, ends].max(axis=1)
    if min(upper, lower) > 4 * pen or max(upper, lower) < 2 * min(upper, lower):
        both = span[chosen[row, span] == chosen[row + 1, span]]
        lower_share[row, both], lower_share[row + 1, both] = 0, 1
        return
    spike, quiet, onward = (row, row + 1, 1) if upper > lower else (row + 1, row, -1)
    for at in span:
        tip = chosen[quiet, at] + onward
        within_fence = 0 < tip - strokes.first[x[at]] < strokes.count[x[at]] - 1
        if within_fence and tip not in chosen[:, at]:
            top[spike, at], bottom[spike, at] = strokes.top[tip], strokes.bottom[tip]
        elif (
            chosen[quiet, at] != chosen[spike, at] and bottom[quiet, at] - top[quiet, at] > 4 * pen
        ):
            top[spike, at], bottom[spike, at] = top[quiet, at], bottom[quiet, at]
    for edge in (top, bottom):
        edge[quiet, span] = np.interp(span, ends, edge[quiet, ends])


def _pen_centre(
    top: np.ndarray, bottom: np.ndarray, pen: float, lower_share: np.ndarray
) -> np.ndarray:
    """Undo the pen's width.

    The ink is the signal dilated by the pen. Eroding its upper edge restores peaks and slopes but
    fills narrow troughs, and the lower edge does the opposite, so each serves at its own turning
    points, and their mean in between.
    """
    radius = pen / 2
    reach = int(np.clip(radius - 0.25, 1, 3))
    nib = [(by, np.sqrt(max(radius**2 - by**2, 0))) for by in range(-reach, reach + 1)]
    upper = np.max([_shifted(top, by) + depth for by, depth in nib], axis=0)
    lower = np.min([_shifted(bottom, by) - depth for by, depth in nib], axis=0)
    peak = (top < _shifted(top, -3)) & (top < _shifted(top, 3))
    trough = (bottom > _shifted(bottom, -3)) & (bottom > _shifted(bottom, 3))
    by_shape = 0.5 + (trough.astype(float) - peak) / 2
    share = np.where(np.isnan(lower_share), by_shape, lower_share)
    return upper + share * (lower - upper)
