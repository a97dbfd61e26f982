"""A run's Lightning logger, and what Weights & Biases gets beyond the curves.

Only settings, curves and scores are logged. Whatever could name a patient or a file is held back,
unless `logger.patient_data` is true.
"""

import inspect
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from cardio_dl.core.config import instantiate
from cardio_dl.core.storage import digest, read_json, write_json
from cardio_dl.errors import InputError
from cardio_dl.evaluation.outcomes import Outcomes
from cardio_dl.io.tables import read_csv

log = logging.getLogger(__name__)

Settings = Mapping[str, Any]
Row = Mapping[str, Any]

# By default W&B also sends the console, the command line, the host and the git state.
_RETICENT = {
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
_HIDDEN = "(path)"
_PATH_KEYS = ("root", "file", "output", "init_from", "list_copies")
# W&B refuses a longer group.
_LONGEST_NAME = 128


def _wandb_mode(logger: Settings) -> Any:
    """None for any other logger."""
    if str(logger.get("_target_")).endswith(".WandbLogger"):
        return "offline" if logger.get("offline") else os.environ.get("WANDB_MODE") or "online"


def check(logger: Settings) -> None:
    """Without a login W&B would prompt, and an unattended job would wait for ever."""
    if _wandb_mode(logger) in (None, "offline", "dryrun", "disabled"):
        return
    import wandb

    if not wandb.login(prompt=False, verify=False):
        raise InputError(
            "logger=wandb has no login. Run `wandb login`, or add logger.offline=true and upload "
            "later with `wandb sync`."
        )


@contextmanager
def _opened(logger: Settings, output: Path, **description: Any) -> Iterator[Any]:
    """A run that is closed however the block ends, and marked as failed if it raises."""
    import wandb

    output.mkdir(parents=True, exist_ok=True)
    known = inspect.signature(wandb.init).parameters
    description |= {key: value for key, value in logger.items() if key in known and value}
    description |= {"mode": _wandb_mode(logger), "dir": output.absolute(), "reinit": "create_new"}
    try:
        run = wandb.init(settings=wandb.Settings(**_RETICENT), **description)  # type: ignore[arg-type]
    except wandb.Error as error:
        raise InputError(f"W&B did not start: {error} Try logger.offline=true.") from error
    # Tables wait for their upload in W&B's own data folder, whose absolute path enters the run's
    # log. Only tables of patients, with which paths are sent anyway, wait in `output` instead.
    if beside := logger.get("patient_data") and "WANDB_DATA_DIR" not in os.environ:
        os.environ["WANDB_DATA_DIR"] = str(output.absolute() / "wandb")
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        place = run.url if _wandb_mode(logger) == "online" else Path(run.dir).parent
        run.finish(exit_code)
        if beside:
            del os.environ["WANDB_DATA_DIR"]
        log.info("W&B: %s", place)


@contextmanager
def tracking(
    config: Settings, description: Settings, folder: Path
) -> Iterator[Callable[[str], Any]]:
    """For the run in `folder`: yields what makes a logger from the name of a network.

    Afterwards the logger gets the scores, and the curves of networks that were trained before. So a
    finished run can be sent to another logger. CSV gets neither, since the run's files hold both.
    """
    settings, note = dict(config["logger"]), folder / "logs" / "sent.json"
    shown = (lambda value: value) if settings.pop("patient_data", False) else _without_paths
    about = {key: value for key, value in config.items() if key not in ("training", "pipeline")}
    about = shown(
        about | {key: description[key] for key in ("experiment", "settings", "simulated")}
    )
    mode, made = _wandb_mode(settings), dict[str, Any]()
    # A sweep's agent names the run.
    identity = os.environ.get("WANDB_RUN_ID") or digest(
        [str(folder.absolute()), folder.parent.stat().st_ino]
    )
    destination, sent = (
        digest([config["logger"], mode, identity]),
        read_json(note) if note.exists() else [],
    )

    def make(name: str) -> Any:
        place = {"experiment": run, "prefix": name} if run else {"name": ""}
        made[name] = instantiate("logger", settings, save_dir=folder / "logs" / name, **place)
        if run:
            made[name].LOGGER_JOIN_CHAR = "/"
            run.define_metric(f"{name}/*", step_metric=f"{name}/epoch")
        elif made[name]:
            made[name].log_hyperparams(about)
        return made[name] or False

    opened = nullcontext[Any]()
    done = destination in sent and (folder / "metrics.json").exists()
    if mode and not done:
        output = Path(config["output"]).expanduser()
        # An offline run cannot be continued, so each attempt replaces the last.
        for earlier in output.glob(f"wandb/offline-run-*-{identity}"):
            shutil.rmtree(earlier)
        title = shown("simulated " * description["simulated"] + description["name"])[
            : _LONGEST_NAME - 10
        ]
        names = {
            "name": f"{title} fold {description['fold']}",
            "group": f"{title} {description['settings']}",
        }
        resume = "allow" if mode == "online" else None
        opened = _opened(
            config["logger"],
            output,
            id=identity,
            resume=resume,
            job_type="train",
            config=about,
            allow_val_change=True,
            **names,
        )  # type: ignore[assignment]
    with opened as run:
        yield make
        if done or str(settings.get("_target_")).endswith((".CSVLogger", "None")):
            return
        from cardio_dl.training.callbacks import replay

        for table in sorted(folder.glob("logs/*/metrics.csv")):
            if table.parent.name not in made:
                replay(read_csv(table), make(table.parent.name))
        metrics = read_json(folder / "metrics.json")
        scores = {
            f"test/{k}".replace("test/inner_", "inner_"): v
            for k, v in metrics.items()
            if v is not None
        }
        if run:
            run.log(scores | _results(folder, description["classes"], config["logger"]))
        else:
            [*(made.values() or [make("")])][-1].log_metrics(scores, 0)
            for logger in made.values():
                logger.finalize("success")
    write_json(note, [*sent, destination])


def _without_paths(value: Any, name: str = "") -> Any:
    if isinstance(value, Mapping):
        return {key: _without_paths(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(item, name) for item in value]
    if not isinstance(value, str) or name == "monitor":
        return value
    return (
        _HIDDEN
        if name in _PATH_KEYS or (name and _PATH.search(value))
        else _PATH.sub(_HIDDEN, value)
    )


def _results(folder: Path, classes: Sequence[str], logger: Settings) -> dict[str, Any]:
    import wandb

    rows, values = read_csv(folder / "predictions.csv"), dict[str, Any]()
    if rows and (outcomes := Outcomes.of(rows, classes)).classes:
        values |= _charts(outcomes, "test")
    if rows and logger.get("patient_data"):
        pictures = (folder / "overlays" / row.get("overlay", "") for row in rows)
        images = (wandb.Image(str(picture)) if picture.is_file() else None for picture in pictures)
        values["test/predictions"] = _table([row | {"overlay": i} for row, i in zip(rows, images)])
    return values


def _charts(outcomes: Outcomes, prefix: str) -> dict[str, Any]:
    """W&B's own two charts, drawn from counts, so that failed samples show and none is named."""
    import wandb

    cells = [
        {"Actual": actual, "Predicted": predicted, "nPredictions": int(count)}
        for actual, counts in zip(outcomes.classes, outcomes.confusion())
        for predicted, count in zip((*outcomes.classes, "(failed)"), counts)
    ]
    points = [
        {"class": name, "fpr": float(false), "tpr": float(true)}
        for name in outcomes.classes
        for false, true in zip(*outcomes.roc(name))
    ]
    axes = {"x-axis-title": "False positive rate", "y-axis-title": "True positive rate"}
    return {
        f"{prefix}/confusion_matrix": wandb.plot_table(
            "wandb/confusion_matrix/v1",
            _table(cells),
            {name: name for name in cells[0]},
            {"title": "Confusion matrix"},
        ),
        f"{prefix}/roc": wandb.plot_table(
            "wandb/area-under-curve/v0",
            _table(points),
            {"x": "fpr", "y": "tpr", "class": "class"},
            {"title": "ROC", **axes},
        ),
    }


def _table(rows: Sequence[Row]) -> Any:
    import wandb

    columns = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name) for name in columns] for row in rows]
    return wandb.Table(list(columns), cells, allow_mixed_types=True)


def log_comparison(logger: Settings, tables: Mapping[str, Sequence[Row]], output: Path) -> None:
    """One run that holds `evaluate`'s pooled tables, by name. Paths in their cells are hidden."""
    if not _wandb_mode(logger):
        return
    with _opened(logger, output, name="comparison", job_type="evaluate") as run:
        for name, rows in tables.items():
            if rows:
                shown = [{k: _without_paths(v) for k, v in row.items()} for row in rows]
                run.log({name: _table(rows if logger.get("patient_data") else shown)})
