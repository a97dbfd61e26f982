"""One echo prediction: the clip under its segments, their curves, bull's eyes and measurements."""

import json
import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from markupsafe import Markup

from cardio_dl.cohorts.segments import SEGMENTS, Segment
from cardio_dl.core.pipeline import Prediction
from cardio_dl.echo.anatomy.contour import SPANS
from cardio_dl.echo.bullseye import Scale, bullseye
from cardio_dl.echo.motion.kinematics import WallMotion
from cardio_dl.report.figures import Curve, chart, data_uri, svg_path
from cardio_dl.report.page import chance, percent, render

TITLE, STYLE = "Wall motion report", "echo.css"
INDEXED = {
    "global_strain": "Longitudinal strain, %",
    "ejection_fraction": "EF, %",
    "heart_rate": "Rate, bpm",
}
# In the order of SEGMENTS. Each shows on the black of a scan and on the white of a chart.
_COLORS = ("#e6b800", "#2bb5e8", "#1fae6b", "#e069c0", "#6478f0", "#f0603c")
_MOST_FRAMES = 90
_LARGEST_FRAME = 320
_SHEET_COLUMNS = 8
# The playing speed of a clip whose file states no rate.
_ASSUMED_FPS = 20

_RISK = Scale(
    "Probability of MI, %", {0: (252, 248, 220), 0.5: (245, 160, 60), 1: (85, 20, 105)}, chance
)
# Red for healthy shortening and blue for stretching, as echo workstations draw it.
_STRAIN = Scale(
    "End-systolic strain, %",
    {-20: (190, 20, 30), -8: (248, 175, 165), 0: (250, 240, 240), 10: (50, 90, 200)},
    lambda value: percent(value / 100),
)
_DISPLACEMENT = Scale(
    "End-systolic displacement, %", {0: (250, 240, 240), 15: (190, 20, 30)}, _STRAIN.text
)
# Measurement to its title and unit.
_SUMMARY = {
    "global_strain": ("Longitudinal strain, this view", "%"),
    "ejection_fraction": ("Ejection fraction, single plane", "%"),
    "edv_ml": ("End-diastolic volume", "mL"),
    "esv_ml": ("End-systolic volume", "mL"),
    "mapse_mm": ("Mitral annular excursion", "mm"),
    "heart_rate": ("Heart rate", "bpm"),
    "beats": ("Beats measured", ""),
}


def section(prediction: Prediction) -> Markup:
    motions: list[WallMotion] = prediction.detail
    if not motions:
        return Markup()
    measurements = prediction.measurements
    segments = [row for motion in motions for row in _segments(motion, measurements)]
    tracked = any(motion.strain is not None for motion in motions)
    scales = {"strain": _STRAIN} if tracked else {"displacement": _DISPLACEMENT}
    if any(math.isfinite(row["mi"]) for row in segments):
        scales["mi"] = _RISK
    # A two-view study measures the whole ventricle in each view.
    suffixes = {"": ""} | {f"_{motion.view}": f", {motion.view.name}" for motion in motions}
    return render(
        "echo.html",
        summary=[
            (title + view, unit, value, measurements.get(f"{name}_sd{suffix}", math.nan))
            for name, (title, unit) in _SUMMARY.items()
            for suffix, view in suffixes.items()
            if math.isfinite(value := measurements.get(name + suffix, math.nan))
        ],
        views=[_view(motion) for motion in motions],
        segments=segments,
        shown=scales,
        bullseyes=[
            bullseye({row["segment"]: row[name] for row in segments}, scale)
            for name, scale in scales.items()
        ],
    )


def _title(segment: Segment) -> str:
    return segment.key.replace("_", " ").capitalize()


def _segments(motion: WallMotion, measurements: Mapping[str, float]) -> list[dict[str, Any]]:
    """A row for each segment. What the pipeline does not state is read off at end-systole."""
    curves = {"displacement": motion.displacement, "strain": motion.strain}
    read = {name: c[motion.beats[:, 1]].mean(0) for name, c in curves.items() if c is not None}
    return [
        {"segment": segment, "title": _title(segment), "color": _COLORS[index]}
        | {
            name: measurements.get(
                f"{name}_{segment.key}", read[name][index] if name in read else math.nan
            )
            for name in ("strain", "displacement", "time_to_peak", "mi")
        }
        for index, segment in enumerate(SEGMENTS[motion.view])
    ]


def _shown_frames(beats: np.ndarray) -> np.ndarray:
    """The first few whole beats, thinned only where even one is too long for the page."""
    first, ends = beats[0].min(), beats[:, 2]
    last = max(ends[ends - first < _MOST_FRAMES], default=ends[0])
    return np.arange(first, last + 1, math.ceil((last + 1 - first) / _MOST_FRAMES))


def _view(motion: WallMotion) -> dict[str, Any]:
    shown = _shown_frames(motion.beats)
    # Seconds, or frames counted from 1.
    times = np.arange(len(motion.frames)) / (motion.fps or 1) + (motion.fps is None)
    events = {f: name for beat in motion.beats for f, name in zip(beat, ("ED", "ES", "ED"))}
    # A clip can end before its last beat does.
    events.pop(len(motion.frames) - 1, None)
    curves = {"Longitudinal strain, %": motion.strain, "Displacement, %": motion.displacement}
    charts = [
        chart(
            [
                Curve(_title(segment), times[shown], values[shown, index], _COLORS[index])
                for index, segment in enumerate(SEGMENTS[motion.view])
            ],
            "Time, s" if motion.fps else "Frame",
            title,
            marks=[(times[f], name) for f, name in events.items() if f <= shown[-1]],
            size=(560, 250 if motion.strain is not None else 460),
            legend=title.startswith("Displacement"),
        )
        for title, values in curves.items()
        if values is not None
    ]
    return {"name": motion.view.name, "charts": charts, **_player(motion, shown)}


def _player(motion: WallMotion, shown: np.ndarray) -> dict[str, Any]:
    """The frames laid out on one sheet, over which the page slides a window."""
    source = np.array(motion.frames.shape[:0:-1])
    width, height = (source * min(1, _LARGEST_FRAME / source.max())).round().astype(int).tolist()
    rows = math.ceil(len(shown) / _SHEET_COLUMNS)
    tiles = np.zeros((rows * _SHEET_COLUMNS, height, width), np.uint8)
    for tile, index in zip(tiles, shown):
        cv2.resize(motion.frames[index], (width, height), tile, interpolation=cv2.INTER_AREA)
    sheet = tiles.reshape(rows, -1, height, width).swapaxes(1, 2).reshape(rows * height, -1)

    # SVG counts from a pixel's corner, and the points from its centre.
    points = ((motion.points[shown].astype(float) + 0.5) * (width, height) / source).round(1)
    walls = [wall.tolist() if np.isfinite(wall).all() else None for wall in points]
    spans = [*SPANS, (SPANS[2][1], SPANS[3][0])]
    clip = {
        "walls": walls,
        "spans": spans,
        "columns": _SHEET_COLUMNS,
        "width": width,
        "height": height,
        "fps": (motion.fps or _ASSUMED_FPS) / float(shown[1] - shown[0]),
    }
    return {
        "sheet": data_uri(sheet, quality=70),
        "sheet_shape": sheet.shape,
        "clip": clip,
        "clip_json": json.dumps(clip, separators=(",", ":")),
        "outlines": [svg_path(points[0, first : last + 1]) for first, last in spans],
        "colors": _COLORS,
    }
