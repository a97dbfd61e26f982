"""Tables as people save them, in CSV or Excel, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from cardio_dl.core.storage import atomic
from cardio_dl.errors import InputError, decoding

MAX_ROWS = 100_000
MAX_TABLE_BYTES = 100_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
# The header is looked for among this many filled rows.
_HEADER_ROWS = 50
# A spreadsheet would run text that starts so. An apostrophe before it keeps it text.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")

# A row's number as a spreadsheet shows it, and its cells.
Line = tuple[int, list[str]]


class Row(dict[str, str]):
    """Column name to text, with the row's `number` as a spreadsheet shows it, for messages."""

    def __init__(self, number: int, cells: Iterable[tuple[str, str]]) -> None:
        super().__init__(cells)
        self.number = number


def read_rows(path: Path, expected: Collection[str] = (), first: str = "") -> list[Row]:
    """The filled rows under the header, as trimmed text; an empty cell is "".

    Column names are lower case with underscores: `Patient ID` is `patient_id`. The header is the
    first row that names the most `expected` columns, or else the first of the fullest rows.
    `first` names the first column if it has no heading.
    """
    lines = read_grid(path, expected)
    start = max(range(len(lines[:_HEADER_ROWS])), key=lambda i: _as_header(lines[i], expected))
    header = lines[start][1]
    names = [column_name(cell) for cell in [header[0] or first, *header[1:]]]
    rows = []
    for number, cells in lines[start + 1 :]:
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, row {number}: there are more cells than columns. "
                "Name the last column, or put quotes around text that holds the separator."
            )
        if cells != header:
            cells = cells + [""] * (len(names) - len(cells))
            rows.append(row := Row(number, (pair for pair in zip(names, cells) if pair[0])))
            for name, cell in zip(names, cells):
                if row.get(name, cell) != cell and (name in expected or not expected):
                    raise InputError(
                        f"{path}, row {number}: two columns are {name!r}, and they hold {cell!r} "
                        f"and {row[name]!r}. Rename one."
                    )
    return rows


def read_grid(path: Path, expected: Collection[str] = ()) -> list[Line]:
    """Every filled row, titles and headers too. `expected` helps to pick the sheet or separator."""
    with decoding(path, "a table", "Save it as .xlsx or CSV."):
        _check_bytes(path, path.stat().st_size)
        if path.suffix.lower() in (".xls", ".ods"):
            raise InputError(f"{path} is in a format that is not read. Save it as .xlsx or CSV.")
        excel = path.suffix.lower() in (".xlsx", ".xlsm")
        lines = _best(path, _sheets(path) if excel else _splittings(path), expected)
    if not lines:
        raise InputError(f"{path} is empty. It needs a header and a row for each recording.")
    # A quote that is never closed takes the rest of the file into one cell.
    number, cells = lines[-1]
    if not excel and "\n" in cells[-1] and path.read_bytes().count(b'"') % 2:
        raise InputError(f"{path}, row {number}: a quote is never closed. Close or remove it.")
    return lines


def column_name(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(f"{path} holds over {MAX_TABLE_BYTES:,} bytes, the limit. Split it.")


def _as_header(line: Line, expected: Collection[str]) -> tuple[int, int]:
    named = len({column_name(cell) for cell in line[1]}.intersection(expected))
    return named, 0 if named > 1 else sum(map(bool, line[1]))


def _best(
    path: Path, readings: Iterable[Iterable[list[str]]], expected: Collection[str]
) -> list[Line]:
    """Of several ways to read a file, the one whose start looks most like the table."""
    candidates = []
    for reading in readings:
        trimmed = ([_unguarded(cell.strip()) for cell in cells] for cells in reading)
        rest = (line for line in enumerate(trimmed, 1) if any(line[1]))
        start = list(islice(rest, _HEADER_ROWS))
        named = max((_as_header(line, expected)[0] for line in start), default=0)
        split = 0 if named else sum(len(cells) > 1 for _, cells in start)
        candidates.append(((named, split, bool(start)), start, rest))
    _, start, rest = max(candidates, key=lambda candidate: candidate[0])
    lines = start + list(islice(rest, MAX_ROWS + 1 - len(start)))
    if len(lines) > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS:,} rows, the limit. Split it.")
    return lines


def _splittings(path: Path) -> Iterator[Iterator[list[str]]]:
    from bs4 import UnicodeDammit

    # A byte-order mark decides, and then the first of these that fits. Excel writes both.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    for separator in "\t;,|":
        lines = io.StringIO(text, newline=None)
        yield csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _sheets(path: Path) -> Iterator[Iterator[list[str]]]:
    import openpyxl

    content = io.BytesIO(path.read_bytes())
    _check_bytes(path, sum(part.file_size for part in zipfile.ZipFile(content).infolist()))
    for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            # Some programs record a wrong size for the sheet.
            sheet.reset_dimensions()
            yield ([_shown(cell) for cell in cells] for cells in sheet.iter_rows())


def _shown(cell: Any) -> str:
    """A cell as Excel shows it, so that 7 in the format 000 is "007"."""
    value = cell.value
    if type(value) in (int, float) and value == int(value):
        zeros = cell.number_format if set(cell.number_format) == {"0"} else ""
        return str(int(value)).zfill(len(zeros))
    return "" if value is None else str(value)


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write whole or not at all. Columns come in the order first seen; None and NaN are empty.

    The byte-order mark tells Excel that the text is UTF-8.
    """
    rows = list(rows)
    names = list(dict.fromkeys(name for row in rows for name in row))
    with (
        atomic(path) as draft,
        draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_guarded, names))
        writer.writerows([_guarded(row.get(name)) for name in names] for row in rows)


def read_csv(path: Path) -> list[dict[str, str]]:
    """Exactly the text that `write_csv` was given."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = ([_unguarded(cell) for cell in cells] for cells in csv.reader(file))
        names = next(lines, [])
        return [dict(zip(names, cells)) for cells in lines]


def _guarded(value: Any) -> Any:
    if isinstance(value, str | Path):
        return f"'{value}" if _FORMULA.match(str(value)) else value
    return None if value is None or math.isnan(value) else value


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
