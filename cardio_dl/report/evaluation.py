"""The page that `evaluate.py` writes, and a file for each table and figure on it."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image

from cardio_dl import __version__
from cardio_dl.evaluation import tables
from cardio_dl.evaluation.flow import flow_table
from cardio_dl.evaluation.outcomes import Row
from cardio_dl.evaluation.results import Comparison, Result
from cardio_dl.evaluation.tables import Analysis, Table
from cardio_dl.report.exports import Write, latex, markdown, save, save_table, slug
from cardio_dl.report.figures import COLORS, image
from cardio_dl.report.methods import methods
from cardio_dl.report.page import render

# Overlays shown at each end of an experiment's ranking.
_PICTURES = 4
# With more experiments than this, their details start folded.
_UNFOLDED = 3


@dataclass(frozen=True)
class Report:
    write: Write
    # The content of conf/evaluate.yaml.
    settings: Mapping[str, Any]
    comparisons: Sequence[Comparison]
    # By the experiment's name.
    analyses: Mapping[str, Sequence[Analysis]]

    def parts(self, results: Sequence[Result], notes: Sequence[str]) -> list[Markup]:
        """Write the files, and give the page's parts. A task's best experiments get figures."""
        parts, details = [render("evaluation_notes.html", notes=notes)], []
        for task, shown in tables.by_task(results, self.comparisons):
            title, drawn = shown[0].title, task[: len(COLORS)] if self.settings["figures"] else []
            self._save(title, shown)
            figures = self._figures(title, _curves(drawn)) if drawn else []
            parts.append(render("evaluation_task.html", tables=shown, figures=figures))
            for place, result in enumerate(task):
                details.append(self._details(result, place < len(drawn), len(results) <= _UNFOLDED))
        return parts + details

    def _details(self, result: Result, drawn: bool, unfolded: bool) -> Markup:
        experiment, analyses = result.experiment, self.analyses[result.experiment.name]
        title, flow = experiment.title, flow_table(experiment)
        shown = [*(one.table for one in analyses), *tables.detail_tables(result), flow]
        self._save(title, shown)
        compared = any(experiment is one for c in self.comparisons for one in (c.first, c.second))
        facts = {"draws": self.settings["draws"], "version": __version__, "compared": compared}
        text = methods(self.settings["methods"], result=result, analyses=analyses, **facts)
        for suffix, escaped in {".md": markdown, ".tex": latex}.items():
            save(
                self.write, f"methods/{slug(title)}", suffix, "\n\n".join(map(escaped, text)) + "\n"
            )
        return render(
            "evaluation_details.html",
            experiment=experiment,
            extent=tables.extent(result),
            unfolded=unfolded,
            tables=shown,
            figures=self._figures(title, _diagrams(title, flow, analyses)) if drawn else [],
            methods=text,
            galleries=_galleries(result),
            failures=[row for row, bad in zip(experiment.rows, result.outcomes.failed) if bad],
        )

    def _save(self, section: str, shown: Sequence[Table]) -> None:
        for table in shown:
            title = "Scores" if table.title == section else table.title
            stem = f"tables/{slug(section)}/{slug(title.partition(' (')[0].lower())}"
            save_table(self.write, stem, table, f"{section}. {title}")

    def _figures(self, section: str, figures: Iterator[tuple[str, Any]]) -> list[tuple[str, str]]:
        """Each figure's name and its SVG in base64, once its files are written."""
        from cardio_dl.report import plots

        inline, formats = [], self.settings["figures"]
        with plots.styled():
            for name, figure in figures:
                files = plots.encoded(figure, ["svg", *formats])
                for one in formats:
                    save(self.write, f"figures/{slug(section)}/{slug(name)}", f".{one}", files[one])
                inline.append((name, base64.b64encode(files["svg"]).decode()))
        return inline


def _curves(results: Sequence[Result]) -> Iterator[tuple[str, Any]]:
    from cardio_dl.report import plots

    classes = results[0].outcomes.classes
    for name in classes[:1] if len(classes) == 2 else classes:
        if defined := [r for r in results if {f"auc_{name}", f"brier_{name}"} <= {*r.estimates}]:
            yield from plots.curves(defined, name)


def _diagrams(title: str, flow: Table, analyses: Sequence[Analysis]) -> Iterator[tuple[str, Any]]:
    from cardio_dl.report import plots

    yield "flow", plots.flow(flow, title)
    for analysis in analyses:
        if analysis.pairs is not None:
            yield "bland-altman", plots.bland_altman(analysis, title)


def _galleries(result: Result) -> dict[str, list[tuple[Markup, str, str]]]:
    """The best and worst samples: by the probability given to the truth, or else by IoU."""
    outcomes, rows = result.outcomes, result.experiment.rows
    if outcomes.classes:
        merit = outcomes.scores[np.arange(len(rows)), outcomes.truth]
    else:
        merit = outcomes.overlaps.get("iou", np.zeros(len(rows)))
    order = [rows[index] for index in np.argsort(merit) if rows[index].get("overlay")]
    count = min(_PICTURES, (len(order) + 1) // 2)
    ends = {"Worst": order[:count], "Best": order[count:][::-1][:count]}
    return {end: list(filter(None, map(_picture, chosen))) for end, chosen in ends.items()}


def _picture(row: Row) -> tuple[Markup, str, str] | None:
    """A sample's overlay with its name and caption, unless the file is gone or damaged."""
    try:
        with Image.open(row["folder"] / "overlays" / Path(row["overlay"]).name) as file:
            picture = image(np.asarray(file.convert("RGB")), f"Overlay of {row['id']}", 560)
    except OSError:
        return None
    facts = [f"IoU {float(row['iou']):.3f}"] if row.get("iou") not in (None, "") else []
    if label := row.get("label"):
        facts.insert(0, f"is {row['truth']}, called {label} ({float(row[f'p_{label}']):.2f})")
    return picture, row["id"], ", ".join(facts)
