"""Weights & Biases, for `logger=wandb`. With any other logger these functions do nothing.

Only settings, curves and scores are sent. Whatever could name a patient or a file is held back,
unless `logger.patient_data` is true.
"""

import logging
import os
import re
import secrets
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cardio_dl.core.storage import read_json, write_json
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
# W&B refuses a longer group.
_LONGEST_NAME = 128


def _mode(logger: Settings) -> str:
    return "offline" if logger["offline"] else os.environ.get("WANDB_MODE") or "online"


def check_login(logger: Settings) -> None:
    """Without a login W&B would prompt, and an unattended job would wait for ever."""
    if logger["name"] != "wandb" or _mode(logger) in ("offline", "dryrun", "disabled"):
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
    try:
        run = wandb.init(
            project=logger["project"],
            entity=logger["entity"],
            mode=_mode(logger),  # type: ignore[arg-type]
            dir=output.absolute(),
            reinit="create_new",
            settings=wandb.Settings(**_RETICENT),  # type: ignore[arg-type]
            **description,
        )
    except wandb.Error as error:
        raise InputError(f"W&B did not start: {error} Try logger.offline=true.") from error
    # Tables wait for their upload in W&B's own data folder, whose absolute path enters the run's
    # log. Only tables of patients, with which paths are sent anyway, wait in `output` instead.
    if beside := logger["patient_data"] and "WANDB_DATA_DIR" not in os.environ:
        os.environ["WANDB_DATA_DIR"] = str(output.absolute() / "wandb")
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        place = run.url if _mode(logger) == "online" else Path(run.dir).parent
        run.finish(exit_code)
        if beside:
            del os.environ["WANDB_DATA_DIR"]
        log.info("W&B: %s", place)


@contextmanager
def tracking(
    config: Settings, description: Settings, folder: Path, private: Sequence[str]
) -> Iterator[Callable[[str, Sequence[Row]], None] | None]:
    """One W&B run for the job in `folder`, given its config and its run.json.

    Yields what `Workspace.watch` takes. The results that `folder` holds after the block are sent
    too, so a run that finished without W&B can be sent later. `private` names the path settings.
    """
    logger, note = config["logger"], folder / "wandb.json"
    if logger["name"] != "wandb":
        yield None
        return
    destination = {"mode": _mode(logger), **logger}
    saved = read_json(note) if note.exists() else {"id": secrets.token_hex(6)}
    if saved.get("sent") == destination:
        yield None
        return
    write_json(note, {"id": saved["id"]})
    output, online = Path(config["output"]).expanduser(), _mode(logger) == "online"
    # An offline run cannot be continued, so each attempt replaces the last, with all its curves.
    for earlier in output.glob(f"wandb/offline-run-*-{saved['id']}"):
        shutil.rmtree(earlier)

    about = {**config, **{key: description[key] for key in ("experiment", "settings", "simulated")}}
    title = ("simulated " if description["simulated"] else "") + description["name"]
    if not logger["patient_data"]:
        about, title = _without_paths(about, private), _without_paths(title, private)
    with _opened(
        logger,
        output,
        id=saved["id"],
        resume="allow" if online else None,
        name=f"{title[: _LONGEST_NAME - 10]} fold {description['fold']}",
        group=f"{title[: _LONGEST_NAME - 10]} {description['settings']}",
        job_type="train",
        config=about,
        allow_val_change=True,
    ) as run:
        curves = _Curves(run)
        yield curves.send
        for table in sorted(folder.glob("logs/*/metrics.csv"), key=lambda t: t.stat().st_mtime):
            curves.send(table.parent.name, read_csv(table))
        _send_results(run, folder, description["classes"], logger["patient_data"])
    write_json(note, {"id": saved["id"], "sent": destination})


def _without_paths(value: Any, private: Sequence[str], name: str = "") -> Any:
    if isinstance(value, Mapping):
        return {k: _without_paths(v, private, f"{name}.{k}".lstrip(".")) for k, v in value.items()}
    if isinstance(value, list):
        return [_without_paths(item, private, name) for item in value]
    if not isinstance(value, str):
        return value
    if name:
        return _HIDDEN if name in private or _PATH.search(value) else value
    return _PATH.sub(_HIDDEN, value)


class _Curves:
    """Sends each epoch once, under names that all folds share, such as segmenter/val/score."""

    def __init__(self, run: Any) -> None:
        self.run = run
        self.kinds: Counter[str] = Counter()
        self.titles: dict[str, str] = {}
        self.sent: dict[str, int] = {}

    def send(self, network: str, curve: Sequence[Row]) -> None:
        if network not in self.titles:
            kind = network.partition("-")[0]
            self.kinds[kind] += 1
            title = self.titles[network] = f"{kind}_{self.kinds[kind]}".removesuffix("_1")
            self.run.define_metric(f"{title}/*", step_metric=f"{title}/epoch")
            self.sent[network] = int(self.run.summary.get(f"{title}/epoch", 0))
        title = self.titles[network]
        for row in curve[self.sent[network] :]:
            self.run.log({f"{title}/{k}": float(v) for k, v in row.items() if v != ""})
            self.sent[network] += 1


def _send_results(run: Any, folder: Path, classes: Sequence[str], patient_data: bool) -> None:
    import wandb

    metrics = read_json(folder / "metrics.json")
    values = {"inner_score": metrics.pop("inner_score")}
    values |= {f"test/{name}": value for name, value in metrics.items()}
    rows = read_csv(folder / "predictions.csv")
    if rows and (outcomes := Outcomes.of(rows, classes)).classes:
        values |= _charts(outcomes, "test")
    if rows and patient_data:
        pictures = [folder / "overlays" / row.get("overlay", "") for row in rows]
        values["test/predictions"] = _table(
            [
                row | {"overlay": wandb.Image(str(picture)) if picture.is_file() else None}
                for row, picture in zip(rows, pictures)
            ]
        )
    run.log(values)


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
    if logger["name"] != "wandb":
        return
    with _opened(logger, output, name="comparison", job_type="evaluate") as run:
        for name, rows in tables.items():
            if rows:
                shown = [{k: _without_paths(v, ()) for k, v in row.items()} for row in rows]
                run.log({name: _table(rows if logger["patient_data"] else shown)})
