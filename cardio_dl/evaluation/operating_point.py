"""`sensitivity=`: a threshold that is chosen on some patients, and scored on others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cardio_dl.core.storage import digest
from cardio_dl.errors import InputError, decoding
from cardio_dl.evaluation.outcomes import Row
from cardio_dl.evaluation.results import Bootstrap, Result
from cardio_dl.evaluation.runs import BEFORE, VALIDATION, Experiment
from cardio_dl.evaluation.tables import Analysis, Line, Table
from cardio_dl.io.tables import read_csv

_PARTS = 5


def operating_point(result: Result, wanted: float, bootstrap: Bootstrap) -> Analysis:
    """The first class against the rest, called where its probability reaches the threshold."""
    experiment = result.experiment
    if not result.outcomes.classes:
        raise InputError("sensitivity= needs verdicts, and a segmenter gives none. Leave it out.")
    positive, pooled, lines = experiment.classes[0], [], []

    def line(name: str, note: str, rows: Sequence[Row], **values: float) -> Line:
        binary = replace(experiment, rows=tuple(rows), classes=("yes", "no"))
        found = Result.of(binary, bootstrap).estimates
        names = {"precision_yes": "PPV", "precision_no": "NPV"}
        return Line(name, note, {names.get(key, key): v for key, v in found.items()} | values)

    # An outside cohort can set its own thresholds, since the model learned from none of it.
    alone = not experiment.folds and not (experiment.runs[0]["folder"] / VALIDATION).is_file()
    alone |= any(BEFORE in run for run in experiment.runs)
    for name, scores, test in (_in_parts if alone else _in_folds)(experiment):
        if not scores:
            raise InputError(f"No {positive} case can set the threshold of {name}. Add patients.")
        threshold = sorted(scores)[-math.ceil(wanted * len(scores) - 1e-9)]
        called = [
            {
                "patient": row["patient"],
                "status": row["status"],
                "truth": "yes" if row["truth"] == positive else "no",
                "label": "yes" if float(row.get(f"p_{positive}") or 0) >= threshold else "no",
            }
            for row in test
        ]
        lines.append(line(name, f"set on {len(scores)} {positive}", called, threshold=threshold))
        pooled += called
    if len(lines) > 1:
        lines.insert(0, line("Pooled", f"{result.outcomes.patients} patients", pooled))
    aim = f"{100 * wanted:g}% sensitivity for {positive}"
    source = "cross-validated predictions of the model's training patients"
    source = f"the other {_PARTS - 1} of {_PARTS} random parts of the cohort" if alone else source
    return Analysis(
        Table(
            f"Threshold ({aim})", ("threshold", "sensitivity", "specificity", "PPV", "NPV"), lines
        ),
        f"Each test patient was also judged at the highest threshold that gave {aim} in {source}.",
    )


def _positives(rows: Sequence[Row], name: str) -> list[float]:
    analysed = (row for row in rows if row["truth"] == name and row["status"] == "ok")
    return [float(row.get(f"p_{name}") or 0) for row in analysed]


def _in_folds(experiment: Experiment) -> Iterator[tuple[str, list[float], list[Row]]]:
    """Other folds' test predictions would not do: their models learned from this fold."""
    for run in experiment.runs:
        if not (file := run["folder"] / VALIDATION).is_file():
            raise InputError(
                f"sensitivity= needs predictions of the training patients, and {file} is missing. "
                "Repeat the training command with validation_folds=3. Finished runs are kept."
            )
        with decoding(file, "a run's predictions", "Delete it, and repeat the training command."):
            scores = _positives(read_csv(file), experiment.classes[0])
        test = [row for row in experiment.rows if row.get("fold") == run.get("fold")]
        yield f"fold {run['fold']}" if experiment.folds else "All patients", scores, test


def _in_parts(experiment: Experiment) -> Iterator[tuple[str, list[float], list[Row]]]:
    patients = sorted({row["patient"] for row in experiment.rows}, key=digest)
    for part in range(min(_PARTS, len(patients))):
        held = set(patients[part::_PARTS])
        others = [row for row in experiment.rows if row["patient"] not in held]
        test = [row for row in experiment.rows if row["patient"] in held]
        yield f"part {part}", _positives(others, experiment.classes[0]), test
