"""`by=`: an experiment's scores within each value of a column."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import median_low

from cardio_dl.errors import InputError
from cardio_dl.evaluation.covariates import as_number, covariate
from cardio_dl.evaluation.results import Bootstrap, Result
from cardio_dl.evaluation.tables import Analysis, Line, Table, extent, main_scores

# A numeric column with more values than the first is split at its median.
_GRADES, _MOST_GROUPS = 6, 30


def subgroups(result: Result, name: str, table: Path | None, bootstrap: Bootstrap) -> Analysis:
    experiment = result.experiment
    groups, source = covariate(experiment, name, table)
    numbers = {cell: as_number(cell) for cell in groups if cell}
    known = {cell: value for cell, value in numbers.items() if value is not None}
    order = sorted(numbers, key=lambda cell: (known.get(cell, 0), cell.casefold()))
    method = f"Scores were also computed by {name}"
    if len(known) > _GRADES and len(known) == len(numbers):
        middle = median_low(known[cell] for cell in groups if cell)
        # If most samples have the top value, the split lies just below it.
        middle = min(middle, known[order[-2]])
        order = [f"up to {middle:g}", f"over {middle:g}"]
        groups = [cell and order[known[cell] > middle] for cell in groups]
        method += f", split at {middle:g}"
    if len(order) > _MOST_GROUPS:
        odd = next(cell for cell in order if cell not in known)
        raise InputError(
            f"{source}: `{name}` has {len(order)} values, and not all are numbers: one is {odd!r}. "
            f"Write numbers alone, or at most {_MOST_GROUPS} categories."
        )
    lines = []
    for group in (*order, ""):
        if rows := tuple(row for row, own in zip(experiment.rows, groups) if own == group):
            part = Result.of(replace(experiment, rows=rows, folds=()), bootstrap)
            truths = Counter(row.get("truth") for row in rows)
            census = ", ".join(f"{truths[one]} {one}" for one in result.outcomes.classes)
            note = "; ".join(filter(None, [extent(part), census]))
            lines.append(Line(group or "not stated", note, part.estimates))
    return Analysis(Table(f"By {name}", main_scores(result), lines), f"{method}.")
