"""The page that `evaluate.py` writes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from markupsafe import Markup

from cardio_dl.evaluation import tables
from cardio_dl.evaluation.outcomes import Row
from cardio_dl.evaluation.results import Comparison, Result
from cardio_dl.report.figures import COLORS, Curve, chart, image
from cardio_dl.report.page import render, write_page

# Overlays shown at each end of an experiment's ranking.
_PICTURES = 4
# With more experiments than this, their details start folded.
_UNFOLDED = 3


class Picture(NamedTuple):
    image: Markup
    name: str
    caption: str


def write_report(
    path: Path, results: Sequence[Result], comparisons: Sequence[Comparison], notes: Sequence[str]
) -> None:
    def parts() -> Iterator[Markup]:
        yield render("evaluation_notes.html", notes=notes)
        for title, task in tables.by_task(results).items():
            shown = [
                *tables.summary_tables(title, task),
                tables.comparison_table(task, comparisons),
            ]
            binary = len(task) > 1 and len(task[0].outcomes.classes) == 2
            curves = [(r.experiment.title, r, r.outcomes.classes[0]) for r in task if binary]
            yield render("evaluation_task.html", tables=shown, roc=_roc(curves[: len(COLORS)]))
        for result in results:
            yield _details(result, unfolded=len(results) <= _UNFOLDED)

    simulated = all(result.experiment.simulated for result in results)
    write_page(path, "Evaluation", parts(), simulated)


def _roc(curves: Sequence[tuple[str, Result, str]]) -> Markup | None:
    """A curve for each (name, result, class) whose AUC is defined."""
    drawn = [
        Curve(f"{name}: AUC {auc.value:.3f}", *result.outcomes.roc(label))
        for name, result, label in curves
        if (auc := result.estimates.get(f"auc_{label}"))
    ]
    if not drawn:
        return None
    chance = Curve("", [0, 1], [0, 1], "#98a2b0", dashed=True)
    axes = "1 \N{MINUS SIGN} specificity", "sensitivity"
    return chart([*drawn, chance], *axes, x_range=(0, 1), y_range=(0, 1), size=(400, 340))


def _details(result: Result, unfolded: bool) -> Markup:
    classes = result.outcomes.classes
    curves = [(name, result, name) for name in (classes[:1] if len(classes) == 2 else classes)]
    return render(
        "evaluation_details.html",
        experiment=result.experiment,
        extent=tables.extent(result),
        unfolded=unfolded,
        classes=classes,
        confusion=result.outcomes.confusion().tolist(),
        roc=_roc(curves),
        tables=tables.detail_tables(result),
        galleries=_galleries(result),
        failures=[row for row, bad in zip(result.experiment.rows, result.outcomes.failed) if bad],
    )


def _galleries(result: Result) -> dict[str, list[Picture]]:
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


def _picture(row: Row) -> Picture | None:
    path = row["folder"] / "overlays" / Path(row["overlay"]).name
    if not path.is_file() or not path.stat().st_size:
        return None
    if (pixels := cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)) is None:
        return None
    facts = [f"IoU {float(row['iou']):.3f}"] if row.get("iou") not in (None, "") else []
    if label := row.get("label"):
        facts.insert(0, f"is {row['truth']}, called {label} ({float(row[f'p_{label}']):.2f})")
    picture = image(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), f"Overlay of {row['id']}", 560)
    return Picture(picture, row["id"], ", ".join(facts))
