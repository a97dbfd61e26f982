"""Tables and text as files for a manuscript: CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cardio_dl.core.storage import digest
from cardio_dl.evaluation.results import Estimate
from cardio_dl.evaluation.tables import Table
from cardio_dl.io.tables import write_csv

# From a stem, a suffix and what writes the file at a given path.
Write = Callable[[str, str, Callable[[Path], object]], object]

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {char: f"{{{char}}}" for char in "[]*`"}
_WORDS = ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar")
_LATEX |= {char: f"\\text{word}{{}}" for char, word in zip("\\~^<>|", _WORDS)}


def latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(str.maketrans(_LATEX)))


def markdown(text: str) -> str:
    marks = r"[\\`*<>|$~&#^@]|(?<=\])[(\[:]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(marks, r"\\\g<0>", " ".join(text.split()))


def slug(name: str) -> str:
    """A name that is safe for a file, and in `\\input`."""
    words = "-".join(re.findall(r"\w+", name))
    return words if 0 < len(words.encode()) <= 100 else f"{words[:40]}-{digest(name)[:8]}"


def save(write: Write, stem: str, suffix: str, content: str | bytes) -> None:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    write(stem, suffix, lambda path: path.write_bytes(data))


def save_table(write: Write, stem: str, table: Table, caption: str) -> None:
    """CSV has every digit, with intervals in columns of their own. The others are as printed."""
    rows, cells = [], []
    for line in table.lines:
        rows.append(row := dict[str, object](name=line.name, note=line.note))
        for key in table.columns:
            value = line.values.get(key)
            parts = value if isinstance(value, Estimate) else [value]
            row |= dict(zip((key, f"{key}_low", f"{key}_high"), parts))
        cells.append([(line.name, line.note), *table.cells(line)])
    write(stem, ".csv", partial(write_csv, rows=rows))
    headings = ["", *table.columns.values()]
    if any(interval for row in cells for _, interval in row[1:]):
        caption += " (95% intervals in parentheses)"

    grid = [map(markdown, headings), [":--", *["--:"] * len(table.columns)]]
    grid += ([markdown(f"{one} ({two})" if two else one) for one, two in row] for row in cells)
    body = "".join(f"| {' | '.join(row)} |\n" for row in grid)
    save(write, stem, ".md", f"Table: {markdown(caption)}\n\n{body}")

    def stacked(value: str, interval: str) -> str:
        value, interval = (re.sub(r"(?<!\d)-(?=\d)", "$-$", one) for one in (value, interval))
        under = re.sub(r"(?<=\d)-", "--", interval)
        return (
            rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}\\({under})\end{{tabular}}"
            if under
            else value
        )

    text = [r"\begin{table}\centering\small\setlength{\tabcolsep}{3pt}"]
    text += [rf"\caption{{{latex(caption)}}}"]
    text += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
    text += [rf"\begin{{tabular}}{{p{{4.2cm}}{'r' * len(table.columns)}}}\hline"]
    text += [" & ".join(map(latex, headings)) + r" \\ \hline"]
    for (name, note), *values in cells:
        first = r"\raggedright " + latex(f"{name} ({note})" if note else name)
        text.append(" & ".join([first, *(stacked(*cell) for cell in values)]) + r" \tabularnewline")
    save(write, stem, ".tex", "\n".join([*text, r"\hline\end{tabular}}", r"\end{table}", ""]))
