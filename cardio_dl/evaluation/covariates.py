"""A column of the cohort's table, joined to the test predictions.

It is read when asked for, so that it can be added after training and no run holds a copy.
"""

import re
from collections import defaultdict
from pathlib import Path

from cardio_dl.cohorts import cells
from cardio_dl.cohorts.columns import Columns
from cardio_dl.cohorts.table import load_inputs
from cardio_dl.errors import InputError, suggestion
from cardio_dl.evaluation.runs import Experiment
from cardio_dl.io.tables import TABLE_SUFFIXES, Row


def covariate(experiment: Experiment, name: str, table: Path | None) -> tuple[list[str], str]:
    """Each test sample's cell or "", and its file: the table, or else predictions.csv."""
    root = Path(str(experiment.config.get("data", {}).get("root"))).expanduser()
    if table is None and root.suffix.lower() in TABLE_SUFFIXES:
        if not root.is_file():
            raise InputError(f"The run's table {root} is not there. Give its place as table=FILE.")
        table = root
    rows = Columns.read(table).rows if table else []
    if table and name in rows[0]:
        return _joined(experiment, name, table, rows), str(table)
    if not any(name in row for row in experiment.rows):
        raise InputError(
            f"{f'Neither {table} nor predictions.csv has a' if table else 'The runs have no'} "
            f"column `{name}`.{suggestion(name, rows[0] if rows else ())} Give table=FILE, with "
            "that column and one named `patient`."
        )
    found = (row.get(name) for row in experiment.rows)
    return ["" if cell is None else str(cell) for cell in found], "predictions.csv"


def _joined(experiment: Experiment, name: str, table: Path, rows: list[Row]) -> list[str]:
    """From a sample's own row, or else from its patient's. Cells that differ are all given."""
    try:
        owners = [(sample.patient, sample.id) for sample in load_inputs(table)]
    except InputError:
        # A clinical table has a row for each patient, and no files.
        if not (heading := next((n for n in ("patient", "patient_id") if n in rows[0]), None)):
            raise InputError(f"{table} has no column `patient`. Add or rename one.") from None
        owners = [(row[heading], "") for row in rows]
    files: dict[str, list[tuple[str, str]]] = defaultdict(list)
    spelling: dict[str, str] = {}
    for (patient, file), row in zip(owners, rows, strict=True):
        cell = spelling.setdefault(cells.key(row[name]), row[name])
        files[cells.key(patient)].append((file, cell))
    joined = []
    for sample in experiment.rows:
        known = files[cells.key(sample["patient"])]
        own = [one for one in known if one[0] in (sample["id"], *sample["id"].split(" + "))]
        joined.append(" / ".join(sorted({cell for _, cell in own or known if cell})))
    if not any(joined):
        raise InputError(
            f"{table} gives `{name}` for no test patient, such as {experiment.rows[0]['patient']}. "
            "Fill it in, under the ids that training had."
        )
    return joined


def as_number(cell: str) -> float | None:
    """`55`, `55.5`, `55,5` or `55 %`. Not `1,250`, whose comma could mean either."""
    text = cells.plain(cell).removesuffix("%").replace("\N{MINUS SIGN}", "-")
    plain = re.fullmatch(r"[-+]?(\d+(,\d\d?|\.\d*)?|\.\d+)(e[-+]?\d\d?)?", text)
    return float(text.replace(",", ".")) if plain else None
