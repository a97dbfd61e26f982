"""Where the rows of traces lie on the grid, and at what gain they are drawn."""

from dataclasses import dataclass

import numpy as np

from cardio_dl.ecg.digitiser.grid import PX_PER_MM, longest_stretch
from cardio_dl.ecg.digitiser.ink import Strokes
from cardio_dl.errors import Rejected

PANELS = (("I", "aVR", "V1", "V4"), ("II", "aVL", "V2", "V5"), ("III", "aVF", "V3", "V6"))
ROWS = len(PANELS) + 1
COLUMNS = len(PANELS[0])
LEADS = tuple(row[column] for column in range(COLUMNS) for row in PANELS)
SECONDS = 10
MM_PER_SECOND = 25
LABEL_MM = 7  # a lead's name is printed over the start of its panel

_GAINS_MM_PER_MV = np.array([5, 10, 20])
_LENGTH_TOLERANCE = 0.03
_PULSE_MM = 15


class UnreadLayout(Rejected):
    """The picture has a grid and traces, but not in the arrangement that is read."""

    def __init__(self, finding: str) -> None:
        super().__init__(
            f"This lead layout is not read ({finding}). Give a sheet with three rows of four "
            f"leads in the standard order and a {SECONDS} s rhythm strip, at {MM_PER_SECOND} mm/s."
        )


@dataclass(frozen=True)
class Layout:
    """In grid pixels: where time starts, the length of 10 s, the rows' heights, the gain."""

    start: float
    length: float
    baselines: np.ndarray
    px_per_mv: float


def find_layout(strokes: Strokes, grey: np.ndarray) -> Layout:
    """Read the layout off the ink: most columns hold exactly one stroke for each row of traces."""
    start, stop = longest_stretch(strokes.count > 0, bridge=PX_PER_MM)
    if stop - start < 25 * PX_PER_MM:
        raise Rejected("The grid is blank: no trace was found on it.")
    rows = int(np.bincount(strokes.count[start:stop]).argmax())
    if rows != ROWS:
        raise UnreadLayout(f"{rows} row{'s' * (rows != 1)} of traces")
    start, stop = longest_stretch(strokes.count >= ROWS - 1, bridge=2 * PX_PER_MM)
    baselines = np.median(strokes.centres(np.arange(start, stop), ROWS), axis=0)

    expected = SECONDS * MM_PER_SECOND * PX_PER_MM
    reach = _PULSE_MM * PX_PER_MM
    before = _pulse_px(strokes, stop - expected - reach, stop - expected, baselines)
    after = _pulse_px(strokes, start + expected, start + expected + reach, baselines)
    if expected * 1.015 < stop - start < expected + reach:  # a pulse is joined to the traces
        start, stop = (start, start + expected) if after else (stop - expected, stop)
    if abs((stop - start) / expected - 1) > _LENGTH_TOLERANCE:
        raise UnreadLayout(f"the traces are not {SECONDS * MM_PER_SECOND} mm long")

    pulse_mm = (before or after or 10 * PX_PER_MM) / PX_PER_MM
    gain = _GAINS_MM_PER_MV[np.abs(np.log(_GAINS_MM_PER_MV / pulse_mm)).argmin()]
    origin, length = _time_axis(grey, start + 1, stop - start - 2, baselines)
    return Layout(origin, length, baselines, float(gain * PX_PER_MM * length / expected))


def _time_axis(
    grey: np.ndarray, start: int, length: int, baselines: np.ndarray
) -> tuple[float, float]:
    """Refine the traces' start and length to a fraction of a pixel, by the lines between columns.

    A sheet without such lines keeps the ends of its ink.
    """
    lines = np.arange(1, COLUMNS)
    near = np.rint(start + length * lines / COLUMNS).astype(int)[:, None] + np.arange(-8, 9)
    shade = np.median(grey[int(baselines[0]) : int(baselines[-2]) : 8][:, near], axis=0)
    darkness = 1 - shade / (shade.max(axis=1, keepdims=True) + 1e-6)
    if darkness.max(axis=1).min() < 0.5:
        return start, length
    weights = (darkness - 0.3).clip(min=0)
    slope, origin = np.polyfit(lines / COLUMNS, np.average(near, axis=1, weights=weights), 1)
    return float(origin), float(slope)


def _pulse_px(strokes: Strokes, start: int, stop: int, baselines: np.ndarray) -> float | None:
    """Height of the 1 mV pulses between two columns: a plateau that every row shares."""
    columns = np.arange(max(start, 0), min(stop, strokes.width))
    heights = baselines - strokes.centres(columns, ROWS)
    plateau = (heights.min(axis=1) > 3 * PX_PER_MM) & (np.ptp(heights, axis=1) < 3 * PX_PER_MM)
    return float(np.median(heights[plateau])) if plateau.sum() >= PX_PER_MM else None
