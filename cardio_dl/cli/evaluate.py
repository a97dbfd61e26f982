"""`evaluate.py` and `cardio-dl evaluate`."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cardio_dl.api.outputs import REPORT, OutputFolder, account, results_in
from cardio_dl.api.outside import score_outside
from cardio_dl.cli import config
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.core.cache import caching
from cardio_dl.core.model_folder import load_model
from cardio_dl.errors import InputError, check_range, check_read
from cardio_dl.evaluation import tables
from cardio_dl.evaluation.outcomes import patient_rows
from cardio_dl.evaluation.results import Bootstrap, compare, ranked
from cardio_dl.evaluation.runs import Experiment, find_experiments
from cardio_dl.io.tables import write_csv
from cardio_dl.report import wandb_runs
from cardio_dl.report.evaluation import write_report

_SETTINGS = ("runs", "saved_model", "output", "draws", "seed", "data", "logger")


def main(argv: Sequence[str]) -> None:
    # Hydra would take `model=` for a choice among the networks in conf/model.
    config.launch(_job, "evaluate", [re.sub("^model=", "saved_model=", one) for one in argv])


def _job(node: Any) -> None:
    settings = config.plain(node)
    check_read(settings, _SETTINGS)
    check_range("draws", settings["draws"], 100, 100_000)
    check_range("seed", settings["seed"], 0, 2**32 - 1)
    output = Path(settings["output"]).expanduser()
    if output.is_file() or (output / "run.json").exists():
        raise InputError(f"output={output} is a file or a run's own folder. Name a new folder.")

    if not (wandb := wandb_runs.mode(settings["logger"])) and "CSV" not in str(settings["logger"]):
        raise InputError("Of the loggers, only logger=wandb takes evaluate's tables.")
    wandb_runs.check_login(settings["logger"])
    bootstrap = Bootstrap(settings["draws"], settings["seed"])
    with results_in(output, REPORT) as folder:
        folder.require("summary.csv")
        experiments, notes = _experiments(settings, folder)
        results = ranked(experiments, bootstrap)
        comparisons = list(compare(results, bootstrap))
        files = {
            "patients": [
                {"experiment": result.experiment.title} | row
                for result in results
                if result.outcomes.by_patient
                for row in patient_rows(result.experiment.rows, result.experiment.classes)
            ],
            "comparisons": [comparison.as_row() for comparison in comparisons],
            "summary": [result.as_row() for result in results],
        }
        for name, rows in files.items():
            if rows:
                folder.write(name, ".csv", partial(write_csv, rows=rows))
        folder.write("report", ".html", lambda at: write_report(at, results, comparisons, notes))
        for one in experiments:
            # More folds complete a score, but more outside patients make another one.
            cohort = len(one.rows) if settings["saved_model"] else one.split
            asked = [one.name, one.data, cohort, settings["draws"], settings["seed"]]
            for row in one.rows:
                folder.answered([*asked, row["id"]], row)
    # With model=, the experiment's name is a folder's, which may name a person.
    unnamed = {"experiment": "model"} if settings["saved_model"] else {}
    summary = [row | unnamed for row in files["summary"]]
    pooled = {"summary": summary, "comparisons": files["comparisons"]}
    if wandb:
        wandb_runs.log_comparison(settings["logger"], pooled, output)

    for _, shown in tables.by_task(results, comparisons):
        print(*shown, sep="\n\n", end="\n\n")
    print(*notes, *account(folder, "Intervals are 95%."), sep="\n")


def _experiments(
    settings: dict[str, Any], folder: OutputFolder
) -> tuple[list[Experiment], list[str]]:
    if settings["saved_model"] is None:
        if "data" in settings:
            raise InputError("data= goes with model=. Runs are scored on their own test patients.")
        return find_experiments(Path(settings["runs"] or "runs").expanduser())

    if settings["runs"] is not None:
        raise InputError("Give runs= or model=, not both.")
    if "data" not in settings:
        raise InputError("model= needs a cohort, as in data=table data.root=FILE.")
    model = load_model(settings["saved_model"])
    cache = folder.folder / ".cache"
    with caching(cache / "arrays"):
        cohort = load_cohort(settings["data"], cache)
        return [score_outside(settings["saved_model"], model, cohort, folder)], []
