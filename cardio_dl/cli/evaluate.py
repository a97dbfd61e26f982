"""`evaluate.py` and `cardio-dl evaluate`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cardio_dl.api.outputs import REPORT, OutputFolder, account, results_in
from cardio_dl.api.outside import score_outside
from cardio_dl.cli import config
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.core.cache import caching
from cardio_dl.core.model_folder import load_model, model_file
from cardio_dl.errors import InputError, check_choice, check_range, check_read
from cardio_dl.evaluation import tables
from cardio_dl.evaluation.agreement import agreement
from cardio_dl.evaluation.operating_point import operating_point
from cardio_dl.evaluation.outcomes import patient_rows
from cardio_dl.evaluation.provenance import provenance
from cardio_dl.evaluation.results import Bootstrap, Result, compare, ranked
from cardio_dl.evaluation.runs import Experiment, find_experiments
from cardio_dl.evaluation.subgroups import subgroups
from cardio_dl.io.tables import column_name, write_csv
from cardio_dl.report import wandb_runs
from cardio_dl.report.evaluation import Report
from cardio_dl.report.page import write_page

_SETTINGS = ("runs", "saved_model", "output", "draws", "seed", "data", "logger", "methods")
# These add to the results, and change no score.
_OPTIONS = ("by", "sensitivity", "reference", "measured", "table", "figures")
_FORMATS = ("pdf", "svg", "eps", "png", "tiff")

Option = Callable[[Result], tables.Analysis]


def main(argv: Sequence[str]) -> None:
    # Hydra would take `model=` for a choice among the networks in conf/model.
    config.launch(_job, "evaluate", [re.sub("^model=", "saved_model=", one) for one in argv])


def _job(node: Any) -> None:
    settings = config.plain(node)
    check_read(settings, _SETTINGS + _OPTIONS)
    check_range("draws", settings["draws"], 100, 100_000)
    check_range("seed", settings["seed"], 0, 2**32 - 1)
    output = Path(settings["output"]).expanduser()
    if output.is_file() or (output / "run.json").exists():
        raise InputError(f"output={output} is a file or a run's own folder. Name a new folder.")
    for name in ("figures", "tables", "methods"):
        if (output / name).is_file():
            raise InputError(f"{output / name} is a file, where a folder is to go. Move it.")
    for key in ("by", "figures"):
        given = settings[key] if isinstance(settings[key], list) else [settings[key]]
        settings[key] = list(dict.fromkeys(str(one) for one in given if one))
    for suffix in settings["figures"]:
        check_choice("figures", suffix, _FORMATS)

    if not (wandb := wandb_runs.mode(settings["logger"])) and "CSV" not in str(settings["logger"]):
        raise InputError("Of the loggers, only logger=wandb takes evaluate's tables.")
    wandb_runs.check_login(settings["logger"])
    bootstrap = Bootstrap(settings["draws"], settings["seed"])
    asked_for = _options(settings, bootstrap)
    with results_in(output, REPORT) as folder:
        folder.require("summary.csv")
        experiments, notes = _experiments(settings, folder)
        results = ranked(experiments, bootstrap)
        comparisons = list(compare(results, bootstrap))
        analyses = _analyses(asked_for, results, notes)
        parts = Report(folder.write, settings, comparisons, analyses).parts(results, notes)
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
        simulated = all(one.simulated for one in experiments)
        folder.write("report", ".html", lambda at: write_page(at, "Evaluation", parts, simulated))
        for one in experiments:
            # More folds complete a score, but more outside patients make another one.
            cohort = len(one.rows) if settings["saved_model"] else one.split
            asked = [one.name, one.data, cohort, settings["draws"], settings["seed"]]
            for row in one.rows:
                folder.answered([*asked, row["id"]], row)
            # Results that hold a table or a format which these lack are not superseded.
            for extra in (*(a.method for a in analyses[one.name]), *settings["figures"]):
                folder.answered([*asked, extra], {"status": "ok"})
    # With model=, the experiment's name is a folder's, which may name a person.
    unnamed = {"experiment": "model"} if settings["saved_model"] else {}
    summary = [row | unnamed for row in files["summary"]]
    pooled = {"summary": summary, "comparisons": files["comparisons"]}
    if wandb:
        wandb_runs.log_comparison(settings["logger"], pooled, output)

    for _, shown in tables.by_task(results, comparisons):
        print(*shown, sep="\n\n", end="\n\n")
    for one in experiments:
        for table, *_ in analyses[one.name]:
            print(replace(table, title=f"{one.title}: {table.title}"), end="\n\n")
    print(*notes, *account(folder, "Intervals are 95%."), sep="\n")


def _options(settings: dict[str, Any], bootstrap: Bootstrap) -> list[Option]:
    """What `by=`, `sensitivity=` and `reference=` ask of each experiment."""
    table = Path(settings["table"]).expanduser() if settings["table"] else None
    reference, measured = (
        settings[key] and str(settings[key]) for key in ("reference", "measured")
    )
    if (measured or (table and not settings["by"])) and not reference:
        raise InputError("measured= goes with reference=, and table= with that or with by=.")
    options = [partial(subgroups, name=column_name(name), table=table) for name in settings["by"]]
    if (wanted := settings["sensitivity"]) is not None:
        if type(wanted) not in (int, float) or not 0.01 <= wanted <= 1:
            raise InputError(f"sensitivity={wanted} must be a fraction, such as 0.9.")
        options.append(partial(operating_point, wanted=wanted))
    if reference:
        name = column_name(reference)
        options.append(partial(agreement, reference=name, measured=measured, table=table))
    return [partial(option, bootstrap=bootstrap) for option in options]


def _analyses(
    options: list[Option], results: list[Result], notes: list[str]
) -> dict[str, list[tables.Analysis]]:
    """By experiment. An option that fits only some leaves `notes`, and one that fits none stops."""
    found: dict[str, list[tables.Analysis]] = {result.experiment.name: [] for result in results}
    for option in options:
        refusals = {}
        for result in results:
            try:
                found[result.experiment.name].append(option(result))
            except InputError as error:
                refusals[result.experiment.name] = error
        if len(refusals) == len(results):
            raise refusals[results[0].experiment.name]
        notes += (f"{name}: {error}" for name, error in refusals.items())
    return found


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
        scored = score_outside(settings["saved_model"], model, cohort, folder)
    home = model_file(settings["saved_model"]).resolve().parent
    in_run = home.name == "model" and (home.parent / "run.json").is_file()
    run = provenance(model.pipeline, cohort, cohort) | {"folder": home.parent if in_run else home}
    return [replace(scored, runs=(run,), config=settings)], []
