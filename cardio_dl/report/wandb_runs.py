"""Runs of Weights & Biases, with their charts and tables, and without what names a patient."""

import inspect
import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import Any

from cardio_dl.core.storage import digest
from cardio_dl.errors import InputError
from cardio_dl.evaluation.outcomes import NO_CLASS, Outcomes, Row
from cardio_dl.io.tables import read_csv

Settings = Mapping[str, Any]

# By default W&B also sends the console, the command line, the host and the git state.
_PRIVATE = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "host": "",
    "save_code": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
    "silent": True,
    "symlink": False,
}
_PATH = re.compile(r"'[^']*[/\\][^']*'|[^\s=]*[/\\]\S*")
_PATH_KEYS = ("root", "file", "output", "init_from", "list_copies")
# W&B refuses a group of over 128 characters, and ours end in a hash.
_LONGEST_TITLE = 118


def mode(logger: Settings) -> Any:
    """None for any other logger."""
    if str(logger.get("_target_")).endswith(".WandbLogger"):
        return "offline" if logger.get("offline") else os.environ.get("WANDB_MODE") or "online"


def check_login(logger: Settings) -> None:
    """Without a login W&B would prompt, and an unattended job would wait for ever."""
    if mode(logger) not in (None, "offline", "dryrun", "disabled"):
        import wandb

        if not wandb.login(prompt=False, verify=False):
            raise InputError(
                "logger=wandb has no login. Run `wandb login`, or add logger.offline=true and "
                "upload later with `wandb sync`."
            )


def run_id(folder: Path) -> str:
    """It lasts as long as the run's folder. A sweep's agent gives its own."""
    own = digest([folder.absolute(), folder.parent.stat().st_ino])
    return os.environ.get("WANDB_RUN_ID") or own


def of_fold(config: Settings, description: Settings, folder: Path, about: Settings) -> Any:
    """The context of a fold's run. The folds of one configuration share a group."""
    output, logger = Path(config["output"]).expanduser(), config["logger"]
    # An offline run cannot be continued, so each attempt replaces the last.
    for earlier in output.glob(f"wandb/offline-run-*-{run_id(folder)}"):
        shutil.rmtree(earlier)
    title = without_paths("simulated " * about["simulated"] + description["name"])[:_LONGEST_TITLE]
    names = {"name": f"{title} fold {about['fold']}", "group": f"{title} {about['settings']}"}
    resume = "allow" if mode(logger) == "online" else None
    resumed = {"id": run_id(folder), "resume": resume, "allow_val_change": True}
    return _run(logger, output, job_type="train", config=about, **names, **resumed)


@contextmanager
def _run(logger: Settings, output: Path, **options: Any) -> Iterator[Any]:
    """It is closed however the block ends, and marked as failed if that raises."""
    import wandb

    output.mkdir(parents=True, exist_ok=True)
    known = inspect.signature(wandb.init).parameters
    options |= {key: value for key, value in logger.items() if key in known and value}
    options |= {"mode": mode(logger), "dir": output.absolute(), "reinit": "create_new"}
    if logger.get("patient_data"):
        # Tables wait for their upload in this folder, whose absolute path enters the run's log.
        os.environ.setdefault("WANDB_DATA_DIR", str(output.absolute() / "wandb"))
    try:
        run = wandb.init(settings=_PRIVATE, **options)
    except wandb.Error as error:
        raise InputError(f"W&B did not start: {error} Try logger.offline=true.") from error
    place, exit_code = run.url if mode(logger) == "online" else Path(run.dir).parent, 1
    try:
        yield run
        exit_code = 0
    finally:
        run.finish(exit_code)
        logging.getLogger(__name__).info("W&B: %s", place)


def without_paths(value: Any, name: str = "") -> Any:
    if isinstance(value, Mapping):
        return {key: without_paths(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item, name) for item in value]
    if not isinstance(value, str) or name == "monitor":
        return value
    is_path = name in _PATH_KEYS or (name and _PATH.search(value))
    return "(path)" if is_path else _PATH.sub("(path)", value)


def results(folder: Path, classes: Sequence[str], logger: Settings) -> dict[str, Any]:
    """A finished run's charts, which hold counts and rates alone, and on request its rows."""
    import wandb

    rows, values = read_csv(folder / "predictions.csv"), dict[str, Any]()
    if rows and (found := Outcomes.of(rows, classes)).classes:
        known, names = found.truth != NO_CLASS, [*classes, "(failed)"]
        predicted = [len(classes) if bad else k for k, bad in zip(found.predicted, found.failed)]
        truth, verdicts = found.truth[known].tolist(), [*compress(predicted, known)]
        values["test/confusion_matrix"] = wandb.plot.confusion_matrix(None, truth, verdicts, names)
        false, true = ([rates.tolist() for rates in side] for side in zip(*map(found.roc, classes)))
        values["test/roc"] = wandb.plot.line_series(false, true, classes, "ROC", "1 - specificity")
    if rows and logger.get("patient_data"):
        pictures = (folder / "overlays" / row.get("overlay", "") for row in rows)
        images = (wandb.Image(str(picture)) if picture.is_file() else None for picture in pictures)
        values["test/predictions"] = _table([row | {"overlay": i} for row, i in zip(rows, images)])
    return values


def _table(rows: Sequence[Row]) -> Any:
    import wandb

    columns = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name) for name in columns] for row in rows]
    return wandb.Table(list(columns), cells, allow_mixed_types=True)


def log_comparison(logger: Settings, tables: Mapping[str, Sequence[Row]], output: Path) -> None:
    """One run that holds `evaluate`'s pooled tables, by name. Paths in their cells are hidden."""
    with _run(logger, output, job_type="evaluate", name="comparison") as run:
        for name, rows in tables.items():
            if rows:
                shown = [{k: without_paths(v) for k, v in row.items()} for row in rows]
                run.log({name: _table(rows if logger.get("patient_data") else shown)})
