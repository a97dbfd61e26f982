"""The 17-segment bull's eye: the ventricle seen from its apex, anterior wall on top."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from cardio_dl.cohorts.segments import Segment
from cardio_dl.report.page import render

# From the base inwards: the first segment's number, how many there are, inner and outer radius.
_RINGS = ((1, 6, 76, 104), (7, 6, 48, 76), (13, 4, 18, 48))
# Each artery's middle, and where its territory starts in the outer rings and in the apical one.
# Angles are in degrees, anticlockwise from the right.
_TERRITORIES = {"LAD": (120, 60, 45), "RCA": (240, 180, 225), "LCX": (0, 300, 315)}


@dataclass(frozen=True)
class Scale:
    """How values become colours and text."""

    title: str
    # Rising values, each with its RGB colour.
    stops: Mapping[float, tuple[int, int, int]]
    text: Callable[[float], str]

    def color(self, value: float) -> list[int]:
        channels = zip(*self.stops.values())
        return [round(np.interp(value, list(self.stops), channel)) for channel in channels]


def bullseye(values: Mapping[Segment, float], scale: Scale) -> Markup:
    """Segments without a value are grey."""
    measured = {int(segment): v for segment, v in values.items() if math.isfinite(v)}
    cells = []
    for first, count, inner, outer in _RINGS:
        for number in range(first, first + count):
            middle, half = 90 + (number - first) * 360 / count, 180 / count
            cell = {
                "path": f"M{_at(inner, middle - half)}L{_arc(outer, middle - half, middle + half)}"
                f"L{_arc(inner, middle + half, middle - half)}Z",
                "at": _at((inner + outer) / 2, middle),
                "number": number,
            }
            if number in measured:
                color = scale.color(measured[number])
                dark = np.dot(color, (0.299, 0.587, 0.114)) < 140
                cell |= {"color": color, "dark": dark, "text": scale.text(measured[number])}
            cells.append(cell)
    (*_, rim), _, (*_, cap, apical) = _RINGS
    territories = [
        {
            "name": name,
            "at": _at(rim + 17, middle),
            "path": f"M{_at(rim + 9, start)}L{_arc(apical, start, turn)}L{_at(cap, turn)}",
        }
        for name, (middle, start, turn) in _TERRITORIES.items()
    ]
    key = [scale.color(value) for value in np.linspace(min(scale.stops), max(scale.stops), 9)]
    return render(
        "bullseye.html", cells=cells, territories=territories, cap=cap, scale=scale, key=key
    )


def _at(radius: float, degrees: float) -> str:
    angle = math.radians(degrees)
    return f"{radius * math.cos(angle):.1f} {-radius * math.sin(angle):.1f}"


def _arc(radius: float, start: float, end: float) -> str:
    return f"{_at(radius, start)}A{radius} {radius} 0 0 {int(end < start)} {_at(radius, end)}"
