"""A picture of a printout to millivolts and seconds."""

from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from cardio_dl.core.network import Network
from cardio_dl.ecg.digitiser import layout as layouts
from cardio_dl.ecg.digitiser.follow import follow_rows
from cardio_dl.ecg.digitiser.grid import PX_PER_MM, Paper, exact_scale, find_paper
from cardio_dl.ecg.digitiser.layout import USUAL_LENGTH, Layout
from cardio_dl.ecg.digitiser.marks import BEST_SCALE, CELL, SCALES, Marks, ink_network
from cardio_dl.ecg.signals.beats import qrs_energy
from cardio_dl.ecg.signals.chart import unbroken
from cardio_dl.ecg.signals.limbs import MOST_RESIDUAL, limb_residual
from cardio_dl.ecg.signals.traces import LEADS, RATE_HZ, SAMPLES, Traces, resampled
from cardio_dl.errors import Rejected

MIN_WIDTH_PX = 500
_REMEDY = "Give a scan, a photograph or an export of a 12-lead printout."
# A picture is first read at this size, as if it showed a whole page.
_FIRST_PX = 1850
# The resolution of the network's coarse maps on the flattened sheet.
_COARSE = PX_PER_MM / 4
# Pixels beside a junction, where two leads' lines merge.
_MERGED = 1
_SHORTEST_LEAD_MM = 38
# Limb leads that add up this well are in step. Otherwise these skews of the rows are tried.
_IN_STEP, _SKEWS = 0.07, np.arange(-16, 17) / 500
_ROW_COLOURS = ((0, 114, 178), (213, 94, 0), (0, 158, 115), (170, 60, 160))


# How a reason starts if a picture holds no ECG at all, as a covering letter does not.
NO_TRACES = "No ECG traces were found."


@dataclass(frozen=True)
class Sheet:
    """A digitised printout. Places are in pixels of the flattened sheet, at PX_PER_MM."""

    # The flattened sheet in grey, at half size.
    paper: np.ndarray
    layout: Layout
    # Each row's line, (rows, width). NaN where it is not printed.
    heights: np.ndarray
    # The columns' edges.
    edges: np.ndarray
    # Flattened pixels a true millimetre. Only without a grid is it far from PX_PER_MM.
    scale: float
    # How far each row's line was moved to the left, to bring it in step.
    lags: np.ndarray | float = 0

    def at(self, speed: int | None = None, gain: int | None = None) -> Sheet:
        """The same lines, read at another speed or gain."""
        layout = self.layout
        return replace(
            self, layout=replace(layout, speed=speed or layout.speed, gain=gain or layout.gain)
        )

    @property
    def traces(self) -> Traces:
        """The first ten seconds. Zero is each lead's median, since paper shows no other."""
        layout, edges, rows = self.layout, self.edges, self.layout.rows
        per_pixel = RATE_HZ / layout.speed / self.scale
        ends = np.rint((edges - edges[0]) * per_pixel).astype(int)
        mv = -self.heights / (self.scale * layout.gain)
        x = edges[0] + np.arange(np.ceil(edges[-1] - edges[0]) + 2)
        mv = np.stack([np.interp(x, range(len(row)), row, np.nan, np.nan) for row in mv])
        leads = np.full((len(LEADS), ends[-1]), np.nan, np.float32)
        for column, (start, stop) in enumerate(pairwise(ends)):
            own = x[
                (x >= edges[column] + _MERGED * (column > 0))
                & (x <= edges[column + 1] - _MERGED * (stop < ends[-1]))
            ]
            held = mv[
                : len(rows), np.clip(x - x[0], own[0] - x[0], own[-1] - x[0]).round().astype(int)
            ]
            begins = 0 if layout.simultaneous else start
            for row, values in zip(rows, resampled(held, per_pixel)):
                lead, sign = row[column]
                leads[lead, begins : begins + stop - start] = sign * values[start:stop]
        strips = resampled(mv, per_pixel)[len(rows) :, : ends[-1]]
        length = min(
            np.diff(ends).max() if layout.simultaneous and not len(strips) else ends[-1], SAMPLES
        )
        if (begun := ends[-2]) >= SAMPLES and not layout.simultaneous:
            length = begun + SAMPLES // layout.columns  # A longer sheet keeps each of its columns.
        return Traces(_levelled(leads[:, :length]), _levelled(strips[:, :length]))

    def picture(self) -> np.ndarray:
        """RGB, at half size: the lines that were read, over the paled and flattened sheet.

        Only the rows are shown, so a header with a patient's name is not.
        """
        picture = cv2.cvtColor(self.paper // 2 + 127, cv2.COLOR_GRAY2RGB)
        columns = np.arange(self.heights.shape[1]) + np.reshape(self.lags, (-1, 1))
        for number, line in enumerate(np.dstack(np.broadcast_arrays(columns, self.heights))):
            lines = unbroken(line / 2 - 0.25)
            cv2.polylines(picture, lines, False, _ROW_COLOURS[number % 4], 1, cv2.LINE_AA, 4)
        top, bottom = np.nanmin(self.heights) / 2 - 8, np.nanmax(self.heights) / 2 + 20
        for x in (self.edges / 2).round().astype(int):
            cv2.line(picture, (x, 0), (x, len(picture)), (120, 120, 120))
        return picture[max(int(top), 0) : int(bottom)]


def _levelled(signals: np.ndarray) -> np.ndarray:
    zeros = [np.median(row[known]) if (known := np.isfinite(row)).any() else 0 for row in signals]
    return signals - np.array(zeros, np.float32)[:, None]


def digitise(picture: np.ndarray, network: Network | None = None) -> Sheet:
    """Read an RGB uint8 picture that lies any way up, as if printed at 25 mm/s."""
    if (
        max(height := len(picture), width := picture.shape[1]) < MIN_WIDTH_PX
        or min(height, width) < 100
    ):
        raise Rejected(
            f"This picture is {width} x {height} pixels, too small to be a readable ECG sheet. "
            f"A sheet needs {MIN_WIDTH_PX} pixels or more across."
        )
    network, zoom = network or ink_network(), _FIRST_PX / max(height, width)
    marks = _marked(picture, zoom, network)
    # The network knows a page on its side, but only the limb leads tell surely which end is up.
    sheets, refusals = [], []
    for turns in (marks.turns, marks.turns + 2):
        turned = np.ascontiguousarray(np.rot90(picture, -turns))
        try:
            sheet = _upright(turned, zoom, network, None if turns else marks)
        except Rejected as refusal:
            refusals.append(refusal)
            continue
        # Chest leads that lie upside down can pass for limb leads in Cabrera's order.
        sheets.append(
            (sheet, doubt := limb_residual(sheet.traces) * (1 + 3 * sheet.layout.cabrera))
        )
        if doubt < MOST_RESIDUAL / 2:
            return sheet
    if not sheets:
        raise refusals[0]
    if sheets[-1][1] < min(sheets[0][1], MOST_RESIDUAL):
        raise Rejected(
            "The limb leads do not clearly add up, either way up. Give a clear and upright picture "
            "of a whole 12-lead ECG, in the standard or Cabrera's order."
        )
    return sheets[0][0]


def _upright(picture: np.ndarray, zoom: float, network: Network, marks: Marks | None) -> Sheet:
    paper = find_paper(marks := marks or _marked(picture, zoom, network))
    if not SCALES[0] < paper.scale < SCALES[1]:
        paper = find_paper(marks := _marked(picture, zoom * BEST_SCALE / paper.scale, network))
    return read_marks(marks, paper)


def _marked(picture: np.ndarray, zoom: float, network: Network) -> Marks:
    marks = Marks.of(picture, zoom, network)
    if marks.traced.sum() < max(marks.traced.shape) / 2:
        raise Rejected(f"{NO_TRACES} {_REMEDY}")
    return marks


def read_marks(marks: Marks, paper: Paper) -> Sheet:
    """Of the layouts that have so many rows, the one whose limb leads add up best."""
    trace = paper.flat(cv2.convertScaleAbs(marks.fine("trace"), alpha=255), PX_PER_MM)
    owner, junction, pulse = (
        paper.flat(cv2.merge([*marks.maps[name]]), _COARSE, CELL)
        for name in ("owner", "junction", "pulse")
    )
    level = (
        cv2.resize(trace, owner.shape[1::-1], interpolation=cv2.INTER_AREA) * owner[..., 1] / 255
    )
    baselines = layouts.find_baselines(level, _COARSE)
    if len(baselines):
        weight = paper.flat(marks.fine("weight"), PX_PER_MM)
        heights = follow_rows(trace, weight, owner, baselines * PX_PER_MM + 1.5)
        beating = layouts.between_rules(heights)
        baselines, heights = baselines[beating], heights[beating]
    if not (counts := layouts.possible_columns(rows := len(baselines))):
        if not rows:
            raise Rejected(f"{NO_TRACES} {_REMEDY}")
        raise Rejected(
            f"This picture does not show twelve leads: it has {rows} row{'s' * (rows != 1)} of "
            "traces. Give one whole sheet of 3 x 4, 6 x 2 or 12 x 1 leads."
        )
    along = layouts.traced_columns(heights)
    if not (counts := [n for n in counts if len(along) > n * _SHORTEST_LEAD_MM * PX_PER_MM]):
        raise Rejected("This picture does not show twelve leads: its traces are too short.")
    start, stop = along[0] + 1, along[-1]
    grey = ~paper.flat(~cv2.cvtColor(marks.picture, cv2.COLOR_RGB2GRAY), PX_PER_MM)
    scale = (stop - start) / USUAL_LENGTH
    if paper.gridded:
        scale = exact_scale(grey[:, start:stop], PX_PER_MM)
    gain = layouts.find_gain(pulse, _COARSE * scale / PX_PER_MM, baselines * _COARSE)

    sheets, grey = [], cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    for count in counts:
        near = np.rint(baselines[: len(LEADS) // count, None] * _COARSE + np.arange(-3, 4)).astype(
            int
        )
        junctions = junction.take(near, 0, mode="clip").max(1).mean(0, keepdims=True)
        edges = layouts.find_columns(
            cv2.resize(junctions, (trace.shape[1], 1))[0], start, stop, count
        )
        sheets += [
            Sheet(grey, Layout(count, c, gain=gain), heights, edges, scale) for c in (False, True)
        ]
    residuals = [limb_residual(one.traces) for one in sheets]
    if min(residuals) > _IN_STEP:
        sheets, residuals = map(list, zip(*(_in_step(one, baselines) for one in sheets)))
    costs = [(1 + one.layout.cabrera / 2) * residual for one, residual in zip(sheets, residuals)]
    sheet = sheets[int(np.argmin(costs)) if min(costs) < 1.5 * MOST_RESIDUAL else 0]
    return replace(sheet, layout=replace(sheet.layout, simultaneous=_simultaneous(sheet)))


def _in_step(sheet: Sheet, baselines: np.ndarray) -> tuple[Sheet, float]:
    """The sheet with its rows in step, and its `limb_residual`.

    Paper that runs askew through a printer gets rows that start ever further along its grid.
    """
    leads, down = sheet.traces.leads[:6], baselines - baselines[: len(sheet.layout.rows)].mean()
    row_of = {lead: k for k, row in enumerate(sheet.layout.rows) for lead, _ in row}

    def residual(skew: float) -> float:
        moved = [_moved(mv, skew * PX_PER_MM * down[row_of[k]]) for k, mv in enumerate(leads)]
        return limb_residual(Traces(np.array(moved)))

    found = {skew: residual(skew) for skew in _SKEWS}
    skew = min(found, key=found.__getitem__)
    if found[skew] > 0.7 * found[0]:
        return sheet, found[0]
    heights = [_moved(row, skew * sheet.scale * mm) for row, mm in zip(sheet.heights, down)]
    return replace(sheet, heights=np.array(heights), lags=skew * sheet.scale * down), found[skew]


def _moved(row: np.ndarray, by: float) -> np.ndarray:
    return np.interp(np.arange(len(row)) + by, range(len(row)), row, np.nan, np.nan)


def _simultaneous(sheet: Sheet) -> bool:
    """Whether the columns' beats agree with each other better than a steady rhythm makes them.

    Where there is a rhythm strip, they must agree better than with the strip beneath them.
    """
    traces, rows = sheet.traces, sheet.layout.rows
    if (count := sheet.layout.columns) == 1:
        return False
    width = traces.leads.shape[1] / count
    spans = [slice(round(k * width), round(k * width) + int(width) - 1) for k in range(count)]
    columns = [
        qrs_energy(traces.leads[[row[k][0] for row in rows]])[span] for k, span in enumerate(spans)
    ]

    def agreement(one: np.ndarray, other: np.ndarray) -> float:
        one, other = one - one.mean(), other - other.mean()
        return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))

    if len(traces.strips):
        strip = qrs_energy(traces.strips)
        return (
            sum(
                agreement(c, strip[spans[0]]) - agreement(c, strip[s])
                for c, s in zip(columns, spans)
            )
            > 0.1 * count
        )
    return bool(np.mean([agreement(columns[0], other) for other in columns[1:]]) > 0.85)
