"""An ECG sheet's part of the report: its traces, its rate, and what drove the verdict."""

import cv2
import numpy as np
from markupsafe import Markup

from cardio_dl.core.pipeline import Prediction
from cardio_dl.ecg.digitiser.digitise import RATE_HZ
from cardio_dl.ecg.digitiser.layout import LEADS, PANELS
from cardio_dl.ecg.reading import Reading
from cardio_dl.ecg.signals.beats import BEFORE
from cardio_dl.report.figures import image, svg_path
from cardio_dl.report.page import render
from cardio_dl.report.predictions import class_title

TITLE, STYLE, INDEXED = "ECG report", "", {"heart_rate": "Rate, bpm"}
_NAMED_DRIVERS = 4
_LEAST_DRIVE = 0.1  # log-odds
_HEAT_SIZE = (1100, 660)


def section(prediction: Prediction) -> Markup:
    reading: Reading = prediction.detail
    drivers = reading.drivers() if reading.drivers else {}
    strongest = sorted(drivers, key=drivers.__getitem__, reverse=True)[:_NAMED_DRIVERS]
    typical = dict(zip(LEADS, reading.summary.typical))
    return render(
        "ecg.html",
        measured=prediction.measurements,
        beats=len(reading.summary.beats),
        traces=image(reading.picture(), "The digitised traces over the sheet's grid"),
        drivers=drivers,
        strongest=[name for name in strongest if drivers[name] > _LEAST_DRIVE],
        largest=max([1.0, *map(abs, drivers.values())]),
        panels=[[(lead, _beat_path(typical[lead])) for lead in row] for row in PANELS],
        reach=10 * max(1.0, float(np.abs(reading.summary.typical).max())),
        heat=reading.heat and image(_heated(reading, reading.heat()), "Grad-CAM over the traces"),
        neighbours=[(class_title(label), similarity) for label, similarity in reading.neighbours],
    )


def _beat_path(mv: np.ndarray) -> str:
    """In tenths of a millivolt upwards, and hundredths of a second from the QRS."""
    return svg_path(np.column_stack([(np.arange(len(mv)) - BEFORE) * 100 / RATE_HZ, -10 * mv]))


def _heated(reading: Reading, heat: np.ndarray) -> np.ndarray:
    paper = 255 - reading.sheet.thumbnail(*_HEAT_SIZE)
    tint = cv2.resize(heat, _HEAT_SIZE, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return (paper[..., None] * (1 - tint[..., None] * (0, 0.5, 0.85))).astype(np.uint8)
