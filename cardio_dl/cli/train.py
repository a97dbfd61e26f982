"""`train.py` and `cardio-dl train`: load the data, take the fold, fit, save, and test."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import OmegaConf

from cardio_dl.cli import config, settings, sweep
from cardio_dl.cli.before import score_before
from cardio_dl.cli.process import prepare_process
from cardio_dl.cli.run import Run
from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.cohorts.loading import load_cohort, with_extra
from cardio_dl.cohorts.splits import fold_count, train_test
from cardio_dl.core.cache import caching
from cardio_dl.core.model_folder import Model, load_model, origins
from cardio_dl.core.pipeline import Pipeline
from cardio_dl.core.storage import DRAFT
from cardio_dl.errors import InputError, check_range
from cardio_dl.evaluation.provenance import provenance
from cardio_dl.evaluation.runs import VALIDATION
from cardio_dl.evaluation.scoring import score_cohort
from cardio_dl.io.tables import write_csv
from cardio_dl.report import loggers, wandb_runs
from cardio_dl.training.workspace import Workspace

log = logging.getLogger(__name__)


def main(argv: Sequence[str]) -> None:
    config.launch(_job, "train", argv or ["--help"])


def _job(node: Any) -> float | None:
    prepare_process()
    hydra = HydraConfig.get()
    overrides: Any = OmegaConf.to_container(hydra.overrides.task)
    experiment = hydra.runtime.choices["experiment"]

    def job() -> float | None:
        if experiment is None:
            known = ", ".join(sorted(path.stem for path in config.CONF.glob("experiment/*.yaml")))
            raise InputError(f"Add experiment=NAME to the command. Choose from: {known}.")
        resolved = settings.resolved(node, overrides)
        work, trainer = partial(train, resolved, experiment, overrides), resolved["trainer"]
        if trainer["devices"] == trainer["num_nodes"] == 1 and "LOCAL_RANK" not in os.environ:
            return work(1)
        from cardio_dl.training.distributed import launch

        return launch(work, trainer)

    if hydra.mode == RunMode.MULTIRUN:
        return sweep.as_one_of_many(job, hydra, overrides)
    if (launcher := hydra.runtime.choices["hydra/launcher"]) != "basic":
        raise InputError(f"hydra/launcher={launcher} needs -m, even for one job.")
    return job()


def train(cfg: dict[str, Any], experiment: str, overrides: list[str], devices: int) -> float | None:
    """Returns the inner validation score, or its mean with fold=each, for a sweeper to maximise."""
    prepare_process()
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        # A polite kill then closes the logger. Lightning alone would exit with status 0.
        signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    wandb_runs.check_login(cfg["logger"])
    if (inner := cfg["validation_folds"]) is not None:
        check_range("validation_folds", inner, 2, 20)
    pipeline, idle = settings.pipeline_of(cfg, overrides)
    output, scores = Path(cfg["output"]).expanduser(), []
    workspace = Workspace(
        output / ".cache", cfg["seed"], _device(pipeline, cfg["trainer"]), devices
    )
    with caching(workspace.cache / "arrays"):
        own = load_cohort(cfg["data"], workspace.cache)
        extra = load_cohort(cfg["extra"], workspace.cache) if "_target_" in cfg["extra"] else None
        extended = partial(with_extra, extra=extra, whole=own)
        cohort = extended(own)
        folds = 1 if cfg["fold"] == "all" else fold_count(own, cfg["split"], output)
        for fold in range(folds) if cfg["fold"] == "each" else [cfg["fold"]]:
            training, test, split = train_test(own, cfg["split"], fold, output)
            named = [one for one in overrides if one not in idle]
            run = Run.of(
                cfg | {"fold": fold}, experiment, named, pipeline, cohort, workspace, split, folds
            )
            with run.claimed(), loggers.tracking(run.config, run.description, run.folder) as logger:
                if run.start():
                    for part in pipeline.parts():
                        part.check(cohort)
                    space = replace(workspace, logger=logger, networks={})
                    _fit_and_test(pipeline, extended(training), test, own, space, run)
                if inner and not (run.folder / VALIDATION).exists():
                    _validate(pipeline, training, extended, inner, workspace, run)
            scores.append(run.report())
    return None if None in scores else mean(scores)  # type: ignore[type-var]


def _fit_and_test(
    pipeline: Pipeline,
    training: Cohort,
    test: Cohort,
    whole: Cohort,
    workspace: Workspace,
    run: Run,
) -> None:
    """`fit` never receives a test patient. They are predicted by the model as it was saved."""
    fitted, score = workspace.fitted(pipeline, training)
    Model.of(fitted, training, score).save(run.folder / "model")
    run.record(facts := provenance(fitted, whole, test, training if workspace.networks else None))
    model = workspace.placed(load_model(run.folder / "model").pipeline)
    rows = score_cohort(model, test := _unseen(pipeline, test), run.folder)
    score_before(pipeline, test, facts, workspace, run)
    run.finish(training, rows, score, workspace.networks)


def _validate(
    pipeline: Pipeline,
    training: Cohort,
    extended: Callable[[Cohort], Cohort],
    folds: int,
    workspace: Workspace,
    run: Run,
) -> None:
    """Predict each training patient by a model that was fitted without them."""
    rows = []
    for fold in range(folds):
        try:
            rest, held, _ = train_test(training, {"folds": folds}, fold, None)
        except InputError as error:
            raise InputError(f"validation_folds={folds} needs more training patients.") from error
        fitted, _ = replace(workspace, networks={}).fitted(pipeline, extended(rest))
        with TemporaryDirectory(prefix=DRAFT, dir=run.folder) as scratch:
            rows += score_cohort(fitted, _unseen(pipeline, held), Path(scratch))
    write_csv(run.folder / VALIDATION, (row | {"overlay": None} for row in rows))


def _unseen(pipeline: Pipeline, test: Cohort) -> Cohort:
    if seen := {one.patient for base in origins(pipeline) for one in base.trained_on(test)}:
        log.warning("%d test patients are not scored: init_from was trained on them.", len(seen))
    return test.where(lambda sample: sample.patient not in seen)


def _device(pipeline: Pipeline, trainer: dict[str, Any]) -> str:
    if not pipeline.trainings():
        return "cpu"
    from cardio_dl.training.distributed import device

    return device(trainer)
