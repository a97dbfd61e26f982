"""A run's Lightning logger.

Only settings, curves and scores are logged. Whatever could name a patient or a file is held back,
unless `logger.patient_data` is true.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from cardio_dl.core.config import instantiate
from cardio_dl.core.storage import digest, read_json, write_json
from cardio_dl.io.tables import read_csv
from cardio_dl.report import wandb_runs


@contextmanager
def tracking(
    config: Mapping[str, Any], description: Mapping[str, Any], folder: Path
) -> Iterator[Callable[[str], Any]]:
    """For the run in `folder`: yields what makes a logger from the name of a network.

    Afterwards the logger gets the scores, and the curves of networks that were trained before. So a
    finished run can be sent to another logger. CSV gets neither, since the run's files hold both.
    """
    settings, note, made = dict(config["logger"]), folder / "logs" / "sent.json", dict[str, Any]()
    about = {key: value for key, value in config.items() if key not in ("training", "pipeline")}
    about |= {key: description[key] for key in ("experiment", "settings", "simulated")}
    about = about if settings.pop("patient_data", False) else wandb_runs.without_paths(about)
    mode, sent = wandb_runs.mode(settings), read_json(note) if note.exists() else []
    destination = digest([config["logger"], mode, wandb_runs.run_id(folder)])
    done = destination in sent and (folder / "metrics.json").exists()

    def make(name: str) -> Any:
        place = {"experiment": run, "prefix": name} if run else {"name": ""}
        made[name] = instantiate("logger", settings, save_dir=folder / "logs" / name, **place)
        if run:
            made[name].LOGGER_JOIN_CHAR = "/"
            run.define_metric(f"{name}/*", step_metric=f"{name}/epoch")
        elif made[name]:
            made[name].log_hyperparams(about)
        return made[name] or False

    start = wandb_runs.of_fold if mode and not done else lambda *_: nullcontext()
    with start(config, description, folder, about) as run:
        yield make
        if done or str(settings.get("_target_")).endswith((".CSVLogger", "None")):
            return
        from cardio_dl.training.callbacks import replay

        for table in sorted(folder.glob("logs/*/metrics.csv")):
            if table.parent.name not in made:
                replay(read_csv(table), make(table.parent.name))
        metrics = read_json(folder / "metrics.json").items()
        scores = {"test/" * (k != "inner_score") + k: v for k, v in metrics if v is not None}
        if run:
            run.log(scores | wandb_runs.results(folder, description["classes"], config["logger"]))
        else:
            [*(made.values() or [make("")])][-1].log_metrics(scores, 0)
            for logger in made.values():
                logger.finalize("success")
    write_json(note, [*sent, destination])
