"""The model that a run started from, scored on that run's test patients."""

import logging
from typing import Any

from cardio_dl.cli.run import Run
from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.model_folder import counterpart, load_model, model_file
from cardio_dl.core.pipeline import Pipeline
from cardio_dl.core.storage import write_json
from cardio_dl.evaluation.metrics import summarise
from cardio_dl.evaluation.runs import BEFORE
from cardio_dl.evaluation.scoring import score_cohort
from cardio_dl.training.workspace import Workspace

log = logging.getLogger(__name__)


def score_before(
    pipeline: Pipeline, test: Cohort, facts: dict[str, Any], workspace: Workspace, run: Run
) -> None:
    """Write `before/` as a run of its own, so that `evaluate` pools it and pairs it with `run`."""
    source = run.config["init_from"]
    if not source or not len(pipeline.select(test)) or model_file(source).suffix == ".ckpt":
        return
    model, first = load_model(source), counterpart(pipeline)
    if pipeline.kind != "segmenter":
        first = first if set(model.classes) >= set(test.classes) else None
    elif not first and model.pipeline.kind == pipeline.kind:
        first = model.pipeline  # Outlines can be compared whatever the network was shown.
    if not first:
        log.info("No score before adapting: %s has another task, or other classes.", source)
        return
    folder = run.folder / BEFORE
    rows = score_cohort(workspace.placed(first), test, folder, pipeline)
    described: dict[str, Any] = run.description | facts | {BEFORE: True}
    described["name"] += " (before)"
    described["settings"] += f"-{BEFORE}"
    described["parts"] = [{"kind": part.kind} for part in first.parts()]
    write_json(folder / "run.json", described)
    write_json(folder / "metrics.json", summarise(rows, test.classes))
