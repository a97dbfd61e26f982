"""An ECG's part of the report: its traces, its rate, and what drove the verdict."""

import cv2
import numpy as np
from markupsafe import Markup

from cardio_dl.core.pipeline import Prediction
from cardio_dl.ecg.digitiser.layout import Layout
from cardio_dl.ecg.reading import Reading
from cardio_dl.ecg.signals.beats import BEFORE
from cardio_dl.ecg.signals.chart import chart
from cardio_dl.ecg.signals.traces import LEADS, RATE_HZ
from cardio_dl.report.figures import image, svg_path
from cardio_dl.report.page import render
from cardio_dl.report.predictions import class_title

TITLE, STYLE, INDEXED = "ECG report", "", {"heart_rate": "Rate, bpm"}
_NAMED_DRIVERS = 4
_LEAST_DRIVE = 0.1  # log-odds
_CHART_SIZE = (1000, 600)
_MEASURED = {
    "heart_rate": ("Heart rate", "bpm"),
    "pr_ms": ("PR", "ms"),
    "qrs_ms": ("QRS", "ms"),
    "qt_ms": ("QT", "ms"),
    "qtc_ms": ("QTc, Fridericia", "ms"),
}
_FINDINGS = {
    "norm": "Normal waves",
    "mi": "Infarction",
    "sttc": "ST or T change",
    "cd": "Conduction disturbance",
    "hyp": "Hypertrophy",
}


def section(prediction: Prediction) -> Markup:
    reading: Reading = prediction.detail
    drawn = (
        reading.picture()
        if reading.sheet
        else np.dstack([~chart(reading.traces, *_CHART_SIZE)] * 3)
    )
    seen = {
        "traces": image(drawn, "The traces that were read"),
        "layout": reading.sheet and reading.sheet.layout,
    }
    if not prediction.probabilities:
        return render("ecg.html", **seen, measured={}, findings=[], drivers={}, heat=None)
    measured = prediction.measurements
    drivers = reading.drivers() if reading.drivers else {}
    strongest = sorted(drivers, key=drivers.__getitem__, reverse=True)[:_NAMED_DRIVERS]
    return render(
        "ecg.html",
        **seen,
        measured=[
            (*_MEASURED[n], measured[n]) for n in _MEASURED if np.isfinite(measured.get(n, np.nan))
        ],
        findings=[
            (_finding_title(n), p)
            for n, p in measured.items()
            if n.startswith(("finding_", "territory_"))
        ],
        missing=reading.summary.missing,
        drivers=drivers,
        strongest=[name for name in strongest if drivers[name] > _LEAST_DRIVE],
        largest=max([1.0, *map(abs, drivers.values())]),
        panels=[
            (LEADS[n], _beat_path(reading.summary.typical[n]))
            for row in Layout().rows
            for n, _ in row
        ],
        reach=10 * max(1.0, float(np.abs(reading.summary.typical).max())),
        heat=reading.heat and image(_heated(reading, reading.heat()), "Grad-CAM over the traces"),
        neighbours=[(class_title(label), similarity) for label, similarity in reading.neighbours],
    )


def _finding_title(column: str) -> str:
    family, _, name = column.partition("_")
    return _FINDINGS.get(name, class_title(name)) + " infarct" * (family == "territory")


def _beat_path(mv: np.ndarray) -> str:
    """In tenths of a millivolt upwards, and hundredths of a second from the QRS."""
    return svg_path(np.column_stack([(np.arange(len(mv)) - BEFORE) * 100 / RATE_HZ, -10 * mv]))


def _heated(reading: Reading, heat: np.ndarray) -> np.ndarray:
    paper = ~chart(reading.traces, *_CHART_SIZE)
    tint = cv2.resize(heat, _CHART_SIZE, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return (paper[..., None] * (1 - tint[..., None] * (0, 0.5, 0.85))).astype(np.uint8)
