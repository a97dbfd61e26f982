"""`evaluate.py` and `cardio-dl evaluate`."""

import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cardio_dl.cli import config
from cardio_dl.cli.process import prepare_process, short_errors
from cardio_dl.errors import InputError

if TYPE_CHECKING:
    from cardio_dl.evaluation.runs import Experiment

_HELP = """Pool and compare the folds of finished runs, or score a model on new patients.

usage: cardio-dl evaluate [runs=RUNS] [output=DIR]
       cardio-dl evaluate model=MODEL data=NAME data.root=DIR [output=DIR]

  runs=RUNS      the `output` of training, or a folder within it (default: runs)
  model=MODEL    a model's folder, a run's folder, or the name of a shipped model
  output=DIR     where report.html and the tables go (default: results)
  draws=N        resamplings behind each interval (default: 2000), drawn by seed=N
"""


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    if {"-h", "--help"} & set(argv):
        print(_HELP, f"data: {', '.join(config.choices('data'))}", sep="\n")
        return
    with short_errors():
        config.check_choices(argv, ("data", "logger"))
        # Hydra would take `model=` for a choice among the networks in conf/model.
        argv = [re.sub("^model=", "saved_model=", argument) for argument in argv]
        paths = (*config.PATH_KEYS, "runs", "saved_model")
        config.launch(_job, "evaluate", config.quote_paths(argv, paths))


# Ending here keeps Hydra from printing the whole command before the message.
@short_errors()
def _job(node: Any) -> None:
    from cardio_dl.api.outputs import OutputFolder
    from cardio_dl.evaluation import tables
    from cardio_dl.evaluation.outcomes import patient_rows
    from cardio_dl.evaluation.results import Bootstrap, compare, ranked
    from cardio_dl.io.tables import write_csv
    from cardio_dl.report import dashboard
    from cardio_dl.report.evaluation import write_report

    prepare_process()
    settings = config.plain(node)
    for name, low, high in (("draws", 100, 100_000), ("seed", 0, 2**32 - 1)):
        if not isinstance(settings[name], int) or not low <= settings[name] <= high:
            raise InputError(f"{name} must be a whole number from {low} to {high}.")
    output = Path(settings["output"]).expanduser()
    if output.is_file() or (output / "run.json").exists():
        raise InputError(f"output={output} is a file or a run's own folder. Name a new folder.")

    folder = OutputFolder(output)
    scored = ["predictions.csv", "metrics.json"] if settings["saved_model"] else []
    folder.require("report.html", "summary.csv", *scored)
    dashboard.check_login(settings["logger"])
    experiments, notes = _experiments(settings, output)
    for name in scored:
        folder.claim(output / name)
    bootstrap = Bootstrap(settings["draws"], settings["seed"])
    results = ranked(experiments, bootstrap)
    comparisons = list(compare(results, bootstrap))
    files = {
        "summary.csv": [result.as_row() for result in results],
        "comparisons.csv": [comparison.as_row() for comparison in comparisons],
        "patients.csv": [
            {"experiment": result.experiment.title} | row
            for result in results
            if result.outcomes.by_patient
            for row in patient_rows(result.experiment.rows, result.experiment.classes)
        ],
    }
    for name, rows in files.items():
        if rows:
            folder.write(Path(name).stem, ".csv", partial(write_csv, rows=rows))
        else:
            folder.discard(name)
    folder.write("report", ".html", lambda path: write_report(path, results, comparisons, notes))
    # With model=, the experiment's name is a folder's, which may name a person.
    unnamed = {"experiment": "model"} if settings["saved_model"] else {}
    summary = [row | unnamed for row in files["summary.csv"]]
    pooled = {"summary": summary, "comparisons": files["comparisons.csv"]}
    dashboard.log_comparison(settings["logger"], pooled, output)

    for title, task in tables.by_task(results).items():
        for table in (
            *tables.summary_tables(title, task),
            tables.comparison_table(task, comparisons),
        ):
            if table.lines:
                print(table, end="\n\n")
    print(*notes, f"Intervals are 95%. Report: {output / 'report.html'}", sep="\n")


def _experiments(settings: dict[str, Any], output: Path) -> tuple[list["Experiment"], list[str]]:
    if settings["saved_model"] is None:
        from cardio_dl.evaluation.runs import find_experiments

        if "data" in settings:
            raise InputError("data= goes with model=. Runs are scored on their own test patients.")
        return find_experiments(Path(settings["runs"] or "runs").expanduser())

    if settings["runs"] is not None:
        raise InputError("Give runs= or model=, not both.")
    if "data" not in settings:
        raise InputError("model= needs a cohort, as in data=table data.root=FILE.")
    from cardio_dl.data.datasets import load_cohort
    from cardio_dl.data.memo import remembering
    from cardio_dl.evaluation.outside import score_outside
    from cardio_dl.pipelines.store import load_model

    model = load_model(settings["saved_model"])
    with remembering(output / ".cache" / "arrays"):
        cohort = load_cohort(settings["data"], output / ".cache")
        return [score_outside(settings["saved_model"], model, cohort, output)], []
