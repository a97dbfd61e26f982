"""`reference=`: Bland and Altman's agreement of a measurement with a column of reference values."""

import re
from pathlib import Path

import numpy as np

from cardio_dl.errors import InputError
from cardio_dl.evaluation.covariates import as_number, covariate
from cardio_dl.evaluation.results import Bootstrap, Result, estimates
from cardio_dl.evaluation.tables import Analysis, Line, Table

_EF_COLUMNS = ("ejection_fraction", "ef")


def agreement(
    result: Result, reference: str, measured: str | None, table: Path | None, bootstrap: Bootstrap
) -> Analysis:
    """Bias is the mean of measured less reference, and the limits lie 1.96 SD to each side."""
    rows = result.experiment.rows
    cells, source = covariate(result.experiment, reference, table)
    is_ef = re.search(r"(^|_)((lv)?ef|ejection)(_|$)", reference)
    wanted = [measured] if measured else [*(_EF_COLUMNS if is_ef else ()), reference]
    name = next((one for one in wanted if any(one in row for row in rows)), None)
    if not name or (name, source) == (reference, "predictions.csv"):
        raise InputError(
            f"No measurement goes with reference={reference}. Name a column of predictions.csv, "
            "as in measured=global_strain."
        )
    pairs, patients = [], []
    for row, cell in zip(rows, cells):
        if cell and (value := as_number(cell)) is None:
            raise InputError(
                f"{source}: `{reference}` of patient {row['patient']} is {cell!r}. "
                "Write one number, such as 55.5, or leave it empty."
            )
        if cell and row["status"] == "ok" and (ours := as_number(str(row.get(name)))) is not None:
            pairs.append((ours, value))
            patients.append(row["patient"])
    if (count := len(set(patients))) < 3:
        raise InputError(f"{count} patients have both {name} and {reference}, and 3 are needed.")
    values = np.array(pairs)
    if name in _EF_COLUMNS and values[:, 1].max() <= 1:
        raise InputError(f"{source}: `{reference}` holds fractions. Write percentages, such as 55.")

    gap = values[:, 0] - values[:, 1]
    weights = bootstrap.counts(count)[:, np.unique(patients, return_inverse=True)[1]]
    drawn = weights.sum(1)
    bias = weights @ gap / drawn
    spread = 1.96 * np.sqrt((weights @ gap**2 - drawn * bias**2).clip(0) / (drawn - 1))
    scores = {"bias": bias, "lower_limit": bias - spread, "upper_limit": bias + spread}
    scores["mean_absolute_error"] = weights @ np.abs(gap) / drawn
    note = f"{len(pairs)} of {len(rows)} samples, {count} patients"
    line = Line(f"{name} minus {reference}", note, estimates(scores))
    method = f"The agreement of {name} with {reference} is given as bias and 95% limits [@bland]."
    return Analysis(Table("Agreement", tuple(scores), [line]), method, values)
