"""Pictures and line charts as inline HTML, without a plotting library."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import cv2
import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from cardio_dl.report.page import number, render

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6d31", "#555555")
# Room for the axes' labels: left, right, top, bottom.
_MARGINS = 50, 12, 18, 38


@dataclass(frozen=True)
class Curve:
    """One line of a chart. NaN leaves a gap; an empty name leaves it out of the legend."""

    name: str
    x: ArrayLike
    y: ArrayLike
    color: str | None = None


def data_uri(picture: np.ndarray, quality: int = 85) -> str:
    """A uint8 grey or RGB picture as an inline JPEG, which carries no metadata."""
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def image(picture: np.ndarray, alt: str, max_width: int = 1100) -> Markup:
    """An `<img>` of a uint8 grey or RGB picture."""
    if (scale := max_width / picture.shape[1]) < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return Markup('<img src="{}" alt="{}" width="{}" height="{}" loading="lazy">').format(
        data_uri(picture), alt, picture.shape[1], picture.shape[0]
    )


def chart(
    curves: Sequence[Curve],
    x_label: str,
    y_label: str,
    *,
    y_range: tuple[float, float] | None = None,
    marks: Sequence[tuple[float, str]] = (),
    size: tuple[int, int] = (520, 260),
    legend: bool = True,
) -> Markup:
    """An SVG line chart. `marks` are labelled vertical lines, as (x, label)."""
    width, height = size
    left, right, top, bottom = _MARGINS
    across = _Axis(_extent([c.x for c in curves], 0), left, width - right)
    up = _Axis(y_range or _extent([c.y for c in curves], 0.06), height - bottom, top)
    paths = [svg_path(np.column_stack([across.place(c.x), up.place(c.y)])) for c in curves]
    colors = [curve.color or usual for curve, usual in zip(curves, cycle(COLORS))]
    return render(
        "chart.html",
        lines=list(zip(curves, colors, paths)),
        across=across,
        up=up,
        x_label=x_label,
        y_label=y_label,
        marks=marks,
        size=size,
        legend=legend,
    )


def svg_path(points: np.ndarray) -> str:
    """Path data for a line through (n, 2) points, lifted over any that are not finite."""
    known = np.isfinite(points).all(axis=1)
    joined = np.r_[False, known[:-1]]
    return "".join(
        f"{'L' if join else 'M'}{x:.1f} {y:.1f}"
        for (x, y), join in zip(points[known].tolist(), joined[known])
    )


def _extent(series: Sequence[ArrayLike], padding: float) -> tuple[float, float]:
    values = np.concatenate([np.zeros(0), *(np.ravel(one) for one in series)])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    margin = padding * (high - low) if high > low else 1
    return low - margin, high + margin


@dataclass(frozen=True)
class _Axis:
    """Maps `limits`, in the data's units, onto `start` to `end` on the page."""

    limits: tuple[float, float]
    start: float
    end: float

    def place(self, values: ArrayLike) -> np.ndarray:
        low, high = self.limits
        share = (np.asarray(values, float) - low) / (high - low)
        return np.round(self.start + share * (self.end - self.start), 1)

    def ticks(self) -> list[tuple[np.ndarray, str]]:
        """Up to about seven round values: their places and labels."""
        low, high = self.limits
        power = 10 ** math.floor(math.log10((high - low) / 7))
        step = next(m * power for m in (1, 2, 5, 10) if m * power >= (high - low) / 7)
        digits = max(0, -math.floor(math.log10(step)))
        counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        return [(self.place(n * step), number(n * step, digits)) for n in counts]
