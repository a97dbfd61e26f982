"""Predictions as table rows. A sample that fails becomes a row too."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.tables import write_csv

log = logging.getLogger(__name__)

Row = dict[str, Any]
# What a dataset states of a sample, to stand beside our own answers.
_STATED = ("ef_reported", "image_quality")


def failure(error: Rejected | InputError) -> Row:
    """The status and reason of a bad input. Any other error is the program's, and stops the job."""
    if isinstance(error, Rejected):
        return {"status": "rejected", "reason": str(error)} | error.columns
    return {"status": "error", "reason": str(error)}


def attempt(pipeline: Pipeline, sample: Sample) -> tuple[Row, Prediction | None]:
    """The row's status, reason, label, p_<class> and measurements, and the prediction if any.

    That of a rejected sample holds only what was seen of it.
    """
    try:
        prediction = pipeline.predict(sample)
    except (Rejected, InputError) as error:
        detail = getattr(error, "detail", None)
        return failure(error), detail and Prediction(detail=detail)
    verdict = {"label": prediction.label} if prediction.probabilities else {}
    probabilities = {f"p_{name}": float(p) for name, p in prediction.probabilities.items()}
    outcome = {"status": "ok", "reason": ""} | verdict | probabilities
    view = {"view": prediction.view} if prediction.view else {}
    return outcome | view | prediction.measurements, prediction


def score_cohort(
    pipeline: Pipeline, cohort: Cohort, folder: Path, selector: Pipeline | None = None
) -> list[Row]:
    """Predict what `pipeline`, or `selector`, selects; write predictions.csv and overlays/."""
    samples = (selector or pipeline).select(cohort).samples
    rows: list[Row] = []
    features = []
    for row, own, jpeg in parallel_map(partial(_scored, pipeline), samples, "Predicting"):
        if row["status"] != "ok":
            log.warning("%s counts as wrong. %s", row["id"], row["reason"])
        if jpeg:
            row["overlay"] = f"{len(rows):04}.jpg"
            (folder / "overlays").mkdir(parents=True, exist_ok=True)
            (folder / "overlays" / row["overlay"]).write_bytes(jpeg)
        rows.append(row)
        features += own
    if features:
        write_csv(folder / "features.csv", features)
    write_csv(folder / "predictions.csv", rows)
    return rows


def _scored(pipeline: Pipeline, sample: Sample) -> tuple[Row, list[Row], bytes]:
    """A sample's row of predictions.csv, its rows of features.csv, and its overlay, if any."""
    outcome, prediction = attempt(pipeline, sample)
    names = {"id": sample.id, "patient": sample.patient, "truth": sample.label}
    row: Row = names | outcome
    row |= {name: sample.extras[name] for name in _STATED if name in sample.extras}
    for part in sample.recordings:
        row |= {f"truth_{key}": int(sick) for key, sick in part.segments.items()}
    row |= {f"truth_{name}": int(present) for name, present in sample.findings.items()}
    if prediction is None or outcome["status"] != "ok":
        if sample.mask and any(part.kind == "segmenter" for part in pipeline.parts()):
            row |= {"iou": 0.0, "dice": 0.0}
        return row, [], b""
    row |= pipeline.score(sample, prediction)
    picture = pipeline.overlay(sample, prediction)
    jpeg = b"" if picture is None else cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()
    return row, [names | values for values in prediction.features], jpeg
