"""For a model of two views: which A4C and A2C clips of a study are judged together."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from cardio_dl.api.journal import Answer, Journal
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.core.model_folder import Model
from cardio_dl.core.pipeline import Pipeline
from cardio_dl.echo.anatomy.apical import recognised
from cardio_dl.errors import InputError, Rejected
from cardio_dl.evaluation.scoring import attempt, failure

_ALONE = (
    "This model reads A4C and A2C together, and this clip has no partner in its study. "
    "Group the files with --by folder, or with a table's patients."
)


def paired(samples: list[Sample], model: Model, journal: Journal, jobs: int | None) -> list[Sample]:
    """Each pair where its A4C stood, the best clips together. A clip without a partner stays.

    One whose view no table gives is first measured alone. If it stays, that is its `outcome`.
    """
    rows = [{"status": "ok", "view": sample.view or View.A4C} for sample in samples]
    result: dict[int, Sample] = dict(enumerate(samples))
    if features := getattr(model.pipeline, "features", None):
        unknown = {index: sample for index, sample in result.items() if not sample.view}
        found = journal.map(partial(_alone, features), [*unknown.values()], "Pairing", jobs, model)
        for (index, sample), (answer, _) in zip(unknown.items(), found, strict=True):
            rows[index] = row = answer["row"]
            outcome = (
                row | {"status": "rejected", "reason": _ALONE} if row["status"] == "ok" else row
            )
            result[index] = replace(sample, extras={**sample.extras, "outcome": outcome})
    studies: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in sorted(result, key=lambda index: -float(rows[index].get("outline_confidence", 0))):
        if rows[index]["status"] == "ok" and (study := samples[index].extras["study"]):
            studies[study][rows[index]["view"]].append(index)
    for four, two in (p for own in studies.values() for p in zip(own[View.A4C], own[View.A2C])):
        parts = replace(samples[four], view=View.A4C), replace(samples[two], view=View.A2C)
        result[four] = replace(samples[four], view=None, parts=parts)
        del result[two]
    return [*result.values()]


def _alone(features: Pipeline, sample: Sample, _folder: Path | None) -> Answer:
    try:
        view = None if features.knows_view else recognised(sample.path, None)[0]
    except (Rejected, InputError) as error:
        return {"row": failure(error)}
    return {"row": {"view": view} | attempt(features, replace(sample, view=view))[0]}
