"""One job: load the cohort, take the fold, fit, save, load again, and predict the test patients."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from cardio_dl.cli.config import PATH_KEYS
from cardio_dl.data.cohort import Cohort
from cardio_dl.data.datasets import load_cohort
from cardio_dl.data.memo import remembering
from cardio_dl.data.splits import fold_count, train_test
from cardio_dl.errors import InputError
from cardio_dl.evaluation.metrics import summarise
from cardio_dl.io.storage import atomic, digest, file_digest, read_json, write_json
from cardio_dl.pipelines.base import build
from cardio_dl.pipelines.scoring import score_cohort
from cardio_dl.pipelines.store import load_model, save_model
from cardio_dl.pipelines.workspace import Workspace

log = logging.getLogger(__name__)

# These say where or how a run is kept, so they are no part of its name.
_UNNAMED = (*PATH_KEYS, "experiment", "fold", "logger", "trainer.enable_")


def run(config: dict[str, Any], experiment: str, overrides: list[str]) -> float | None:
    """Returns the inner validation score. A finished run is not repeated."""
    output, fold = Path(config["output"]).expanduser(), config["fold"]
    workspace = Workspace(output / ".cache", config["seed"], config["trainer"])
    pipeline = build(config["pipeline"])
    cohort = load_cohort(config["data"], workspace.cache)
    train, test, split = train_test(cohort, config["split"], fold, output)
    if config["extra"]["name"]:
        extra = load_cohort(config["extra"], workspace.cache)
        train, cohort = _joined(train, extra, cohort), _joined(cohort, extra, cohort)

    named = sorted(item.lstrip("+") for item in overrides if not item.startswith(_UNNAMED))
    settings = digest([workspace.key_of(pipeline, cohort), split])[:8]
    stem = re.sub(r"[^\w.]+", "-", " ".join(named))[:80]
    # The hash alone identifies the settings, however the command spelled them.
    folder = next((output / experiment).glob(f"*{settings}"), None)
    folder = (folder or output / experiment / f"{stem}-{settings}".lstrip("-")) / f"fold{fold}"
    folder.mkdir(parents=True, exist_ok=True)

    with FileLock(folder / ".lock"), remembering(workspace.cache / "arrays"):
        if (folder / "metrics.json").exists():
            log.info("Already finished.")
        else:
            description = {
                "experiment": experiment,
                "name": " ".join([experiment, *named]),
                "settings": settings,
                "data": config["data"]["name"],
                "simulated": cohort.simulated,
                "classes": cohort.classes,
                "split": split,
                "fold": fold,
                "folds": 1 if fold == "all" else fold_count(cohort, config["split"], output),
                "seed": config["seed"],
            }
            write_json(folder / "run.json", description)
            with atomic(folder / "config.yaml") as draft:
                draft.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
            log.info("Training %s, fold %s.", description["name"], fold)
            workspace = replace(workspace, logs=folder / "logs")
            for part in pipeline.parts():
                part.check(cohort)
            pipeline, score = workspace.fitted(pipeline, train)
            save_model(pipeline, folder / "model", train, score)
            rows = score_cohort(load_model(folder / "model").pipeline, test, folder)
            scores = summarise(rows, cohort.classes) if rows else {}
            write_json(folder / "metrics.json", scores | {"inner_score": score})
    metrics = read_json(folder / "metrics.json")
    shown = [
        f"{n} {metrics[n]:.3f}" for n in ("iou", "accuracy", "auc") if metrics.get(n) is not None
    ]
    origin = " (simulated)" if cohort.simulated else ""
    log.info("%s%s: %s", ", ".join(shown) or "Trained", origin, folder)
    return metrics["inner_score"]


def _joined(cohort: Cohort, extra: Cohort, whole: Cohort) -> Cohort:
    """`cohort` with the samples of `extra`, which are only ever trained on."""
    own = {file_digest(sample.path) for sample in whole}
    patients = {sample.patient for sample in whole} if extra.name == whole.name else set()
    if shared := [s for s in extra if s.patient in patients or file_digest(s.path) in own]:
        raise InputError(
            f"Patient {shared[0].patient} ({shared[0].path}) is in both data and extra, so a test "
            "patient would be trained on. Remove or rename that patient in extra."
        )
    added = [replace(s, id=f"extra/{s.id}", patient=f"extra/{s.patient}") for s in extra]
    credit = f"{cohort.credit} {extra.credit}".strip()
    return replace(cohort, samples=(*cohort.samples, *added), credit=credit)
