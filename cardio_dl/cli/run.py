"""One job: load the cohort, take the fold, fit, save, load again, and predict the test patients."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean
from typing import Any

import yaml
from filelock import FileLock, Timeout

from cardio_dl.cli.config import PATH_KEYS
from cardio_dl.cli.process import explained
from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.cohorts.splits import fold_count, train_test
from cardio_dl.core.cache import caching
from cardio_dl.core.model_folder import TRAINING_PATIENTS, Model, load_model
from cardio_dl.core.pipeline import Pipeline, build
from cardio_dl.core.storage import atomic, clear_drafts, digest, file_digest, read_json, write_json
from cardio_dl.errors import InputError
from cardio_dl.evaluation.metrics import summarise
from cardio_dl.evaluation.outcomes import patient_rows
from cardio_dl.evaluation.scoring import score_cohort
from cardio_dl.io.tables import write_csv
from cardio_dl.report import dashboard
from cardio_dl.training.workspace import Workspace

log = logging.getLogger(__name__)

# These say where or how a run is kept, so they are no part of its name.
_UNNAMED = (*PATH_KEYS, "experiment", "fold", "logger", "trainer.enable_")


@dataclass(frozen=True)
class _Fold:
    """One run: a pipeline, the samples that it learns from and is tested on, and its folder."""

    pipeline: Pipeline
    cohort: Cohort
    train: Cohort
    test: Cohort
    folder: Path
    # The content of run.json.
    description: dict[str, Any]


def run(config: dict[str, Any], experiment: str, overrides: list[str]) -> float | None:
    """Returns the inner validation score, or its mean with fold=each. Nothing is done twice."""
    dashboard.check_login(config["logger"])
    output = Path(config["output"]).expanduser()
    workspace = Workspace(output / ".cache", config["seed"], config["trainer"])
    with caching(workspace.cache / "arrays"):
        scores = [
            _complete(fold, config | {"fold": fold.description["fold"]}, workspace)
            for fold in _folds(config, experiment, overrides, workspace)
        ]
    known = [score for score in scores if score is not None]
    return mean(known) if known else None


def _folds(
    config: dict[str, Any], experiment: str, overrides: list[str], workspace: Workspace
) -> Iterator[_Fold]:
    output, pipeline = workspace.cache.parent, build(config["pipeline"])
    own = load_cohort(config["data"], workspace.cache)
    extra = load_cohort(config["extra"], workspace.cache) if config["extra"]["name"] else None
    cohort = _joined(own, extra, own)
    folds = 1 if config["fold"] == "all" else fold_count(own, config["split"], output)
    changes = (item.lstrip("+") for item in overrides)
    named = sorted(item for item in changes if not item.startswith(_UNNAMED))
    for fold in range(folds) if config["fold"] == "each" else [config["fold"]]:
        train, test, split = train_test(own, config["split"], fold, output)
        settings = digest([workspace.key_of(pipeline, cohort), split])[:8]
        description = {
            "experiment": experiment,
            "name": " ".join([experiment, *named]),
            "settings": settings,
            "data": config["data"]["name"],
            "simulated": cohort.simulated,
            "classes": cohort.classes,
            "split": split,
            "fold": fold,
            "folds": folds,
            "seed": config["seed"],
        }
        folder = _settings_folder(output / experiment, named, settings) / f"fold{fold}"
        yield _Fold(pipeline, cohort, _joined(train, extra, own), test, folder, description)


def _settings_folder(parent: Path, named: list[str], settings: str) -> Path:
    """The hash alone identifies the settings, however a command spelled them."""
    stem = re.sub(r"[^\w.]+", "-", " ".join(named))[:80]
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / ".lock"):
        folder = next(parent.glob(f"*{settings}"), parent / f"{stem}-{settings}".lstrip("-"))
        folder.mkdir(exist_ok=True)
    return folder


def _complete(fold: _Fold, config: dict[str, Any], workspace: Workspace) -> float | None:
    folder, title = fold.folder, "{name}, fold {fold}".format(**fold.description)
    tracking = dashboard.tracking(config, fold.description, folder, PATH_KEYS)
    with _claimed(folder), tracking as watch:
        if (folder / "metrics.json").exists():
            log.info("Already finished: %s.", title)
        else:
            log.info("Training %s.", title)
            _train(fold, config, replace(workspace, logs=folder / "logs", watch=watch))
    metrics = read_json(folder / "metrics.json")
    shown = [
        f"{n} {metrics[n]:.3f}" for n in ("iou", "accuracy", "auc") if metrics.get(n) is not None
    ]
    origin = " (simulated)" if fold.cohort.simulated else ""
    log.info("%s%s: %s", ", ".join(shown) or "Trained", origin, folder)
    return metrics["inner_score"]


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Hold a run's folder against other copies of the job, and leave in it why the job failed."""
    folder.mkdir(exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for another process, which has %s.", folder)
        lock.acquire()
    try:
        (folder / "error.txt").unlink(missing_ok=True)
        clear_drafts(folder)
        yield
    except Exception as error:
        with suppress(OSError), atomic(folder / "error.txt") as draft:
            message = explained(error) or f"{type(error).__name__}: {error}"
            draft.write_text(f"{message}\n", encoding="utf-8", errors="backslashreplace")
        raise
    finally:
        lock.release()


def _train(fold: _Fold, config: dict[str, Any], workspace: Workspace) -> None:
    folder, classes = fold.folder, fold.cohort.classes
    write_json(folder / "run.json", fold.description)
    with atomic(folder / "config.yaml") as draft:
        draft.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    for part in fold.pipeline.parts():
        part.check(fold.cohort)
    pipeline, score = workspace.fitted(fold.pipeline, fold.train)
    Model.of(pipeline, fold.train, score).save(folder / "model")
    write_json(
        folder / TRAINING_PATIENTS, {fold.train.name: sorted({s.patient for s in fold.train})}
    )
    rows = score_cohort(load_model(folder / "model").pipeline, fold.test, folder)
    scores = summarise(rows, classes) if rows else {}
    if "patient_accuracy" in scores:
        write_csv(folder / "patients.csv", patient_rows(rows, classes))
    write_json(folder / "metrics.json", scores | {"inner_score": score})


def _joined(cohort: Cohort, extra: Cohort | None, whole: Cohort) -> Cohort:
    """`cohort` with the samples of `extra`, which are only ever trained on."""
    if extra is None:
        return cohort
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
