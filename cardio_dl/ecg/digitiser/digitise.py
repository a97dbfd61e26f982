"""A picture of a printout to millivolts and seconds."""

from dataclasses import dataclass

import cv2
import numpy as np

from cardio_dl.ecg.digitiser.follow import follow_traces
from cardio_dl.ecg.digitiser.grid import PX_PER_MM, crop_grid
from cardio_dl.ecg.digitiser.ink import find_ink, find_strokes
from cardio_dl.ecg.digitiser.layout import (
    COLUMNS,
    LABEL_MM,
    LEADS,
    MM_PER_SECOND,
    PANELS,
    SECONDS,
    Layout,
    UnreadLayout,
    find_layout,
)
from cardio_dl.errors import Rejected

RATE_HZ = 200
SAMPLES = SECONDS * RATE_HZ
PANEL_SAMPLES = SAMPLES // COLUMNS
LABEL_SAMPLES = LABEL_MM * RATE_HZ // MM_PER_SECOND

_MAX_LIMB_RESIDUAL = 0.3
_NOISE_MV = 0.015


@dataclass(frozen=True)
class Sheet:
    """A digitised printout.

    `rows` is (4, SAMPLES) in mV at `RATE_HZ`: the three rows of leads as printed, then the rhythm
    strip. `grid` is the gridded part of the picture, uint8, and `ink` a 0/1 mask of it.
    """

    rows: np.ndarray
    grid: np.ndarray
    ink: np.ndarray
    layout: Layout

    def overlay(self) -> np.ndarray:
        """(4, SAMPLES, 2): where each sample lies on `grid`, as (x, y)."""
        x = _sample_columns(self.layout)
        y = self.layout.baselines[:, None] - 0.5 - self.rows * self.layout.px_per_mv
        return np.stack(np.broadcast_arrays(x, y), axis=-1)

    def thumbnail(self, width: int, height: int) -> np.ndarray:
        """The ink of the traces alone, light on black: (height, width) uint8."""
        layout, reach = self.layout, 18 * PX_PER_MM
        left, right = max(0, round(layout.start)), round(layout.start + layout.length)
        top, bottom = round(layout.baselines[0] - reach), round(layout.baselines[-1] + reach)
        margin = max(0, -top, bottom - len(self.ink))
        padded = np.pad(self.ink[:, left:right], ((margin, margin), (0, 0)))
        box = padded[top + margin : bottom + margin] * np.uint8(255)
        return cv2.resize(box, (width, height), interpolation=cv2.INTER_AREA)


def digitise(picture: np.ndarray) -> Sheet:
    """Read a grey (height, width) uint8 picture that lies any way up, or raise `Rejected`."""
    refusals = []
    for turns in (0, 2, 1, 3):
        try:
            return _digitise_upright(np.ascontiguousarray(np.rot90(picture, turns)))
        except Rejected as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _digitise_upright(picture: np.ndarray) -> Sheet:
    grid = crop_grid(picture)
    ink = find_ink(grid)
    strokes = find_strokes(ink)
    layout = find_layout(strokes, grid)
    heights = follow_traces(strokes, layout, _sample_columns(layout))
    rows = ((layout.baselines[:, None] - heights) / layout.px_per_mv).astype(np.float32)
    if limb_residual(rows) > _MAX_LIMB_RESIDUAL:
        raise UnreadLayout("the first two columns do not add up as limb leads do")
    return Sheet(rows, grid, ink, layout)


def _sample_columns(layout: Layout) -> np.ndarray:
    return layout.start + np.arange(SAMPLES) * layout.length / SAMPLES


def panels(rows: np.ndarray) -> dict[str, np.ndarray]:
    """Each lead's own 2.5 s, (PANEL_SAMPLES,), in the order of `LEADS`."""
    cut = rows[: len(PANELS)].reshape(len(PANELS), COLUMNS, PANEL_SAMPLES)
    return dict(zip(LEADS, cut.swapaxes(0, 1).reshape(len(LEADS), -1), strict=True))


def limb_residual(rows: np.ndarray) -> float:
    """How badly I - II + III = 0 or aVR + aVL + aVF = 0 fails, whichever is worse.

    The sum's standard deviation over the sum of the three leads' own: near 0 for a standard sheet,
    0.58 for unrelated leads of one size.
    """
    leads = {name: mv[LABEL_SAMPLES:-5] for name, mv in panels(rows).items()}
    sums = ([leads["I"], -leads["II"], leads["III"]], [leads["aVR"], leads["aVL"], leads["aVF"]])
    return float(max(np.sum(t, axis=0).std() / (np.std(t, axis=1).sum() + _NOISE_MV) for t in sums))
