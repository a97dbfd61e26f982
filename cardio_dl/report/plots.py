"""The evaluation's figures, one journal column wide. Nothing else imports matplotlib."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from io import BytesIO
from textwrap import fill
from typing import Any, cast

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, precision_recall_curve

from cardio_dl.evaluation.flow import LEFT, VERDICT
from cardio_dl.evaluation.metrics import net_benefit
from cardio_dl.evaluation.results import Result
from cardio_dl.evaluation.tables import Analysis, Line, Table
from cardio_dl.report.figures import COLORS
from cardio_dl.report.page import number

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    # Dashes tell the curves apart in grey print too.
    "axes.prop_cycle": cycler(color=COLORS, linestyle=["-", "--", "-.", ":"] * 2),
    # Names are never read as formulas, and stay text that an editor can change.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "cardio-dl",
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_GUIDE: dict[str, Any] = {"color": "0.55", "linewidth": 0.8, "linestyle": "-", "zorder": 1}
_UNIT = (-0.02, 1.02)


def styled() -> AbstractContextManager[None]:
    """Draw and encode within this, whatever the user's matplotlibrc says."""
    return style.context(["default", _STYLE])


def encoded(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    box = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer()).padded(0.04)
    files = {suffix: BytesIO() for suffix in formats}
    for suffix, file in files.items():
        figure.savefig(file, format=suffix, dpi=300, bbox_inches=box, metadata=_UNDATED.get(suffix))
    return {suffix: file.getvalue() for suffix, file in files.items()}


def _axes(title: str, **settings: Any) -> Axes:
    return Figure((3.5, 3.5)).add_axes((0.15, 0.12, 0.8, 0.8), title=fill(title, 48), **settings)


def curves(results: Sequence[Result], name: str) -> Iterator[tuple[str, Figure]]:
    """Four figures of the class `name` against the rest, with a curve for each experiment."""

    def panel(title: str, x: str, y: str) -> Axes:
        return _axes(f"{title}: {name}", xlabel=x, ylabel=y, xlim=_UNIT, ylim=_UNIT)

    roc = panel("ROC", "1 \N{MINUS SIGN} specificity", "Sensitivity")
    precision = panel("Precision-recall", "Recall (sensitivity)", "Precision (PPV)")
    calibration = panel("Calibration", "Mean predicted probability", "Observed share")
    decision = panel("Decision curve", "Threshold probability", "Net benefit")
    thresholds, shares = np.linspace(0.01, 0.99, 99), []
    for result in results:
        actual, score = result.outcomes.against_rest(name)
        title, analysed = result.experiment.title, (score >= 0) & (score <= 1)
        auc, ap = result.estimates[f"auc_{name}"], average_precision_score(actual, score)
        label = "{}: {} {:.2f}\xa0({:.2f}\N{EN DASH}{:.2f})".format
        roc.plot(*result.outcomes.roc(name), label=label(title, "AUC", *auc))
        ppv, recall, _ = precision_recall_curve(actual, score)
        precision.step(recall, ppv, where="post", label=f"{title}: AP {ap:.2f}")
        bins = int(np.clip(analysed.sum() // 20, 3, 10))
        observed, predicted = calibration_curve(
            actual[analysed], score[analysed], n_bins=bins, strategy="quantile"
        )
        brier = label(title, "Brier", *result.estimates[f"brier_{name}"])
        calibration.plot(predicted, observed, marker="o", markersize=4, label=brier)
        decision.plot(thresholds, net_benefit(actual, score, thresholds), label=title)
        shares.append(actual.mean())
    for share in sorted(set(shares)):
        known = f"prevalence {share:.2f}"
        precision.axhline(share, label=f"Chance, {known}", **_GUIDE)
        everyone = share - (1 - share) * thresholds / (1 - thresholds)
        decision.plot(thresholds, everyone, label=f"Treat all, {known}", **_GUIDE)
    decision.axhline(0, label="Treat none", color="black", linewidth=0.8)
    decision.set_ylim(-0.15 * max(shares), 1.1 * max(shares))
    panels = {"roc": roc, "precision-recall": precision, "calibration": calibration}
    for kind, axes in (panels | {"decision": decision}).items():
        named = list(axes.lines)
        labels = [fill(str(line.get_label()), 46, break_on_hyphens=False) for line in named]
        axes.legend(named, labels, loc="upper left", bbox_to_anchor=(-0.15, -0.14), frameon=False)
        if axes in (roc, calibration):
            axes.plot([0, 1], [0, 1], **_GUIDE)
        yield f"{kind}-{name}", cast(Figure, axes.figure)


def bland_altman(analysis: Analysis, title: str) -> Figure:
    (line,), pairs = analysis.table.lines, np.asarray(analysis.pairs)
    axes = _axes(title, xlabel="Mean of the two", ylabel=fill(line.name, 46))
    axes.scatter(pairs.mean(1), pairs[:, 0] - pairs[:, 1], 9, COLORS[0], zorder=3)
    names = {"upper_limit": "+1.96 SD", "bias": "Bias", "lower_limit": "\N{MINUS SIGN}1.96 SD"}
    for key, name in names.items():
        value, low, high = np.asarray(line.values[key])
        axes.axhspan(low, high, color="0.92", linewidth=0)
        axes.axhline(value, color="black", linewidth=0.8, linestyle="-" if key == "bias" else "--")
        text = f"{name}\n{number(value, 1)}"
        axes.text(1.02, value, text, va="center", transform=axes.get_yaxis_transform())
    return cast(Figure, axes.figure)


def flow(table: Table, title: str) -> Figure:
    """Stages run down the left, and what leaves them stands to the right."""

    def text_of(line: Line) -> str:
        counts = (f"{n} {of[:-1] if n == 1 else of}" for of, n in line.values.items())
        return f"{fill(line.name, 26)}\n{', '.join(counts)}"

    boxes = [(line.note, text_of(line)) for line in table.lines if line.note != VERDICT]
    if verdicts := [text_of(line) for line in table.lines if line.note == VERDICT]:
        boxes.append(("", "\n\n".join(verdicts)))
    # In lines of text, downwards.
    heights = np.array([text.count("\n") + (2.0 if note == LEFT else 3.5) for note, text in boxes])
    places = heights.cumsum() - heights / 2
    axes = Figure((3.5, 0.135 * heights.sum())).add_axes((0, 0, 1, 1), ylim=(heights.sum(), 0))
    axes.set_title(fill(title, 56))
    axes.set_axis_off()
    above = None
    for (note, text), y in zip(boxes, places):
        frame = {"boxstyle": "square,pad=0.5", "fc": "0.94" if note else "white", "lw": 0.8}
        box = axes.text(0.72 if note else 0.25, y, text, ha="center", va="center", bbox=frame)
        if above:
            start = {"xytext": (0.25, y)} if note else {"xytext": (0.5, 0), "textcoords": above}
            arrow = {"arrowstyle": "-|>", "fc": "black", "shrinkA": 0 if note else 4, "shrinkB": 4}
            end = (0, 0.5) if note else (0.5, 1)
            axes.annotate("", end, xycoords=box, arrowprops=arrow, **{"textcoords": "data"} | start)
        above = above if note else box
    return cast(Figure, axes.figure)
