"""Scoring a saved model on a cohort that it has never seen."""

import shutil
from dataclasses import replace
from functools import partial

from cardio_dl.api.outputs import OutputFolder, overlays_in
from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.model_folder import Model
from cardio_dl.core.storage import write_json
from cardio_dl.errors import InputError
from cardio_dl.evaluation.metrics import summarise
from cardio_dl.evaluation.runs import Experiment
from cardio_dl.evaluation.scoring import score_cohort


def score_outside(name: str, model: Model, cohort: Cohort, output: OutputFolder) -> Experiment:
    """Write predictions.csv, metrics.json and overlays/ in `output`."""
    pictures = ["overlays/0000.jpg", *overlays_in(output.folder)]
    output.require("predictions.csv", "metrics.json", *pictures)
    scored = model.pipeline.select(cohort)
    if not len(scored):
        raise InputError(
            f"{cohort.name} has nothing on which to score {name}, which needs labels or masks "
            "for the views that it reads. For files without them, use `cardio-dl predict`."
        )
    if known := sorted({sample.patient for sample in model.trained_on(scored)}):
        raise InputError(
            f"{name} was trained on {len(known)} of these patients or their files, such as "
            f"{', '.join(known[:3])}. Leave them out, or rename those who merely share an id. "
            "For a score on the training cohort, cross-validate and use runs=."
        )
    unlabelled = replace(cohort, samples=tuple(replace(sample, label=None) for sample in cohort))
    needs_labels = not len(model.pipeline.select(unlabelled))
    if needs_labels and (unknown := {s.label for s in scored} - set(model.classes)):
        raise InputError(
            f"{name} knows the classes {', '.join(model.classes)}, but {cohort.name} has "
            f"{', '.join(sorted(map(str, unknown)))}. Relabel the cohort, or choose another model."
        )
    for part in model.pipeline.parts():
        part.check(scored.where(lambda sample: sample.mask))
    folder = output.scratch / "scored"
    rows = score_cohort(model.pipeline, cohort, folder)
    simulated = cohort.simulated or model.simulated
    write_json(folder / "metrics.json", summarise(rows, model.classes) | {"simulated": simulated})
    # They are copied, since the report has yet to draw the overlays.
    for file in (*overlays_in(folder), "features.csv", "metrics.json", "predictions.csv"):
        if (path := folder / file).exists():
            stem = file.removesuffix(path.suffix)
            output.write(stem, path.suffix, partial(shutil.copyfile, path))
    placed = tuple(row | {"folder": folder} for row in rows)
    name += " (trained on simulated data)" * (model.simulated and not cohort.simulated)
    return Experiment(name, cohort.name, cohort.simulated, model.classes, placed)
