"""The page that `evaluate.py` writes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from markupsafe import Markup
from PIL import Image

from cardio_dl.evaluation import tables
from cardio_dl.evaluation.outcomes import Row
from cardio_dl.evaluation.results import Comparison, Result
from cardio_dl.report.figures import COLORS, Curve, chart, image
from cardio_dl.report.page import render, write_page

# Overlays shown at each end of an experiment's ranking.
_PICTURES = 4
# With more experiments than this, their details start folded.
_UNFOLDED = 3


def write_report(
    path: Path, results: Sequence[Result], comparisons: Sequence[Comparison], notes: Sequence[str]
) -> None:
    parts = [render("evaluation_notes.html", notes=notes)]
    for task, shown in tables.by_task(results, comparisons):
        binary = len(task) > 1 and len(task[0].outcomes.classes) == 2
        curves = [(r.experiment.title, r, r.outcomes.classes[0]) for r in task if binary]
        parts.append(render("evaluation_task.html", tables=shown, roc=_roc(curves[: len(COLORS)])))
    parts += (_details(result, unfolded=len(results) <= _UNFOLDED) for result in results)
    simulated = all(result.experiment.simulated for result in results)
    write_page(path, "Evaluation", parts, simulated)


def _roc(curves: Sequence[tuple[str, Result, str]]) -> Markup | None:
    """A curve for each (name, result, class) whose AUC is defined."""
    drawn = [
        Curve(f"{name}: AUC {auc.value:.3f}", *result.outcomes.roc(label))
        for name, result, label in curves
        if (auc := result.estimates.get(f"auc_{label}"))
    ]
    if not drawn:
        return None
    diagonal = Curve("", [0, 1], [0, 1], "#98a2b0", dashed=True)
    axes = "1 \N{MINUS SIGN} specificity", "sensitivity"
    return chart([*drawn, diagonal], *axes, y_range=(0, 1), size=(400, 340))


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
