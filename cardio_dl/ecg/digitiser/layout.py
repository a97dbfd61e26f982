"""How the twelve leads are arranged on a sheet, and where its rows and columns lie."""

from dataclasses import dataclass

import cv2
import numpy as np

from cardio_dl.ecg.digitiser.grid import PX_PER_MM
from cardio_dl.ecg.signals.traces import LEADS

# Cabrera's order of the limb leads, in which aVR is drawn upside down.
_CABRERA = ("aVL", "I", "aVR", "II", "aVF", "III")
GAINS = (5, 10, 20)
# Most machines print this many millimetres to a row.
USUAL_LENGTH = 250
_CLOSEST_ROWS_MM = 9
# Even a small QRS rises or falls this far within half a millimetre.
_LEAST_STEP_MM = 0.4
_LEAST_RUN_MM = 12


@dataclass(frozen=True)
class Layout:
    """`speed` is in mm/s and `gain` in mm/mV. `simultaneous` columns show the same seconds."""

    columns: int = 4
    cabrera: bool = False
    simultaneous: bool = False
    speed: int = 25
    gain: int = 10

    @property
    def rows(self) -> list[list[tuple[int, int]]]:
        """For each row and column, the lead's place in LEADS and its sign."""
        names = (*_CABRERA, *LEADS[6:]) if self.cabrera else LEADS
        order = [(LEADS.index(n), -1 if self.cabrera and n == "aVR" else 1) for n in names]
        count = len(LEADS) // self.columns
        return [order[row::count] for row in range(count)]


def possible_columns(rows: int) -> list[int]:
    """Three rows of four leads, six of two or twelve of one, each with up to three strips."""
    return [columns for columns in (4, 2, 1) if 0 <= rows - len(LEADS) // columns <= 3]


def find_baselines(trace: np.ndarray, scale: float) -> np.ndarray:
    """The height in mm of each row. `trace` is 0 to 1 near baselines, at `scale` pixels a mm.

    A row runs across most of the width that the others do, as no stray mark does.
    """
    reach = np.ones((round(6 * scale) | 1, round(2 * scale) | 1), np.uint8)
    coverage = cv2.dilate(np.minimum(4 * trace, 1), reach).sum(1)
    density = cv2.GaussianBlur(trace.sum(1)[:, None], (1, 0), 1, sigmaY=1.5 * scale)
    highest = cv2.dilate(density, np.ones((round(2 * _CLOSEST_ROWS_MM * scale) | 1, 1), np.uint8))
    peaks = np.flatnonzero((density == highest) & (density > 0))
    peaks = peaks[coverage[peaks] > max(0.5 * coverage.max(), 30 * scale)]
    return peaks[np.diff(peaks, prepend=-np.inf) > scale] / scale


def between_rules(heights: np.ndarray) -> slice:
    """The rows of `follow_rows`, less those above and below that show no beat: ruled lines."""
    steps = np.nan_to_num(np.abs(np.diff(heights[:, ::4])))
    beating = np.flatnonzero((steps > _LEAST_STEP_MM * PX_PER_MM).sum(1) >= 4)
    return slice(beating[0], beating[-1] + 1) if len(beating) else slice(0)


def traced_columns(heights: np.ndarray) -> np.ndarray:
    """The x at which most rows hold a lead. A stretch as short as a pulse's top is none."""
    runs = (np.isfinite(heights).mean(0, keepdims=True) > 0.5).view(np.uint8)
    runs = cv2.morphologyEx(runs, cv2.MORPH_OPEN, np.ones((1, _LEAST_RUN_MM * PX_PER_MM + 1)))
    return np.flatnonzero(runs)


def find_columns(junctions: np.ndarray, start: int, stop: int, count: int) -> np.ndarray:
    """The `count` + 1 edges of the columns, in pixels. The traces run from `start` to `stop`.

    `junctions` is the probability of one at each x. Columns usually fill the traces' length, and
    that is usually USUAL_LENGTH, but a picture may be cut off at either end.
    """
    if count == 1:
        return np.array([start, stop], float)
    even = (stop - start) / count
    first = start + np.arange(-0.3 * even, 3 * PX_PER_MM).round()[:, None]
    width = np.r_[even, USUAL_LENGTH * PX_PER_MM / count, even * np.linspace(0.97, 1.25, 400)]

    def near(gap: np.ndarray) -> np.ndarray:
        return np.exp(-((gap / PX_PER_MM) ** 2))

    inner = (
        np.interp(first + k * width, range(len(junctions)), junctions) for k in range(1, count)
    )
    last = first + count * width
    score = sum(inner) / (count - 1) + 0.15 * (near(first - start) + near(last - stop))
    score += 0.1 * near(count * width - USUAL_LENGTH * PX_PER_MM)
    score -= (last < stop - 0.2 * even) | (last - stop > 0.6 * width)
    best = np.unravel_index(score.argmax(), score.shape)
    return first[best[0], 0] + width[best[1]] * np.arange(count + 1)


def find_gain(pulse: np.ndarray, scale: float, baselines: np.ndarray) -> int:
    """In mm/mV. `pulse` is 0 to 1, at `scale` pixels a millimetre, and `baselines` are in those.

    It is the usual 10 unless most pulses show another, both by the length of their sides and by
    their tops' height over their rows. A pulse can be cut off, or run into a separator.
    """
    marked = cv2.dilate((pulse > 0.4).view(np.uint8), np.ones((1, 3)))
    votes = []
    for left, top, width, height, area in cv2.connectedComponentsWithStats(marked)[2][1:]:
        if area > 12 * scale**2 and height > 4 * scale and top < baselines.max():
            side = marked[top : top + height, left : left + width].sum(0).max()
            # The marks are about a millimetre thicker than the line.
            mm = np.array([side - scale, baselines[baselines > top][0] - top - scale / 2]) / scale
            votes += [gain for gain in GAINS if abs(mm / gain - 1).max() < 0.35] or [10]
    return next((gain for gain in GAINS if votes.count(gain) > len(votes) / 2), 10)
