"""A Doppler clip's part of the report: outlined key frames, and the jet's area over time."""

import numpy as np
from markupsafe import Markup

from cardio_dl.core.pipeline import Prediction
from cardio_dl.doppler.review import Review
from cardio_dl.report.figures import Curve, chart, image
from cardio_dl.report.page import render

TITLE, STYLE, INDEXED = "Colour Doppler report", "", dict[str, str]()


def section(prediction: Prediction) -> Markup:
    seen: Review = prediction.detail
    frames = np.arange(len(seen.flow_area))
    time, unit = (frames / seen.fps, "Time, s") if seen.fps else (frames + 1, "Frame")
    votes = {row["frame"]: row["vote"] for row in prediction.features}
    areas = chart(
        [
            Curve("All flow", time, 100 * seen.flow_area, "#0072b2"),
            Curve("Turbulent jet", time, 100 * seen.jet_area, "#d42ad4"),
        ],
        unit,
        "Area, % of sector",
        y_range=(0, max(110 * seen.flow_area.max(), 1)),
        marks=[(float(time[seen.peak]), "peak")],
    )
    return render(
        "doppler.html",
        seen=seen,
        areas=areas,
        peak=image(seen.picture(), "The flow outlined in the frame with the largest jet"),
        measured=prediction.measurements,
        pictures=[
            {
                "number": index + 1,
                "image": image(picture, f"Frame {index + 1} with the flow outlined"),
                "peak": index == seen.peak and seen.flow_area.any(),
                "vote": votes.get(index + 1),
            }
            for index, picture in zip(seen.shown.tolist(), seen.pictures)
        ],
    )
