"""Results as tables, for the terminal, the page and the exported files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cardio_dl.cohorts.segments import Segment
from cardio_dl.evaluation.metrics import summarise
from cardio_dl.evaluation.outcomes import CHAMBER_SCORES
from cardio_dl.evaluation.results import COMPARED, Comparison, Estimate, Result

# Where there are more pairs than this, only those with a task's best experiment are shown.
_PAIRS_SHOWN = 15
_BINARY = ("sensitivity", "specificity", "precision", "f1", "f2", "accuracy", "auc")
_HEADINGS = {
    "f1": "F1",
    "f2": "F2",
    "auc": "AUC",
    "brier": "Brier",
    "iou": "IoU",
    "dice": "Dice",
    "macro_f1": "macro-F1",
    "ef_error": "EF error, points",
    **{name: f"Dice, {name[5:]}" for name in CHAMBER_SCORES if name.startswith("dice_")},
    **{name: f"Hausdorff, {name[10:]}, mm" for name in CHAMBER_SCORES if "hausdorff" in name},
    "finding_auc": "macro-AUC of findings",
    "segment_auc": "AUC",
    "segment_sensitivity": "sensitivity",
    "segment_specificity": "specificity",
    "patient_macro_f1": "patient macro-F1",
}


class Line(NamedTuple):
    name: str
    note: str
    values: Mapping[str, Estimate | float]


@dataclass(frozen=True)
class Table:
    title: str
    wanted: Sequence[str]
    lines: Sequence[Line]

    @property
    def columns(self) -> dict[str, str]:
        """The wanted scores that some line has, with their headings."""
        return {
            key: _HEADINGS.get(key, key if " " in key else key.replace("_", " "))
            for key in self.wanted
            if any(key in line.values for line in self.lines)
        }

    def cells(self, line: Line) -> list[tuple[str, str]]:
        """For each column, the value and its interval as text."""
        return [_cell(line.values.get(key, np.nan)) for key in self.columns]

    def __str__(self) -> str:
        """Each name has a line to itself, so that a long one leaves the table 80 columns wide."""
        cells = [self.cells(line) for line in self.lines]
        widths = [
            max(len(heading), *(len(text) for row in cells for text in row[place]))
            for place, heading in enumerate(self.columns.values())
        ]

        def aligned(texts: Sequence[str]) -> str:
            return "".join(f"  {text:>{width}}" for text, width in zip(texts, widths))[1:].rstrip()

        heading = aligned(list(self.columns.values()))
        text = [self.title, heading, "-" * len(heading)]
        for line, row in zip(self.lines, cells):
            text.append(f"{line.name}: {line.note}" if line.note else line.name)
            text += filter(None, map(aligned, zip(*row)))
        return "\n".join(text)


class Analysis(NamedTuple):
    """What an option adds to an experiment: a table, and a sentence for the methods."""

    table: Table
    method: str
    # (n, 2) measurements and their references, to be plotted.
    pairs: np.ndarray | None = None


def main_scores(result: Result) -> tuple[str, ...]:
    kinds = {0: ("iou", "dice"), 2: _BINARY}
    return kinds.get(len(result.outcomes.classes), ("accuracy", "macro_f1", "auc"))


def _cell(value: Estimate | float) -> tuple[str, str]:
    if isinstance(value, int):
        return str(value), ""
    if not isinstance(value, Estimate):
        return f"{value:z.3f}" if np.isfinite(value) else "-", ""
    joint = " to " if value.low < 0 else "-"
    return f"{value.value:z.3f}", f"{value.low:z.2f}{joint}{value.high:z.2f}"


def extent(result: Result) -> str:
    """What a result rests on, as in `103 patients, 4 of 5 folds, 1 not analysed`."""
    experiment, outcomes = result.experiment, result.outcomes
    folds, samples = len(experiment.folds), len(experiment.rows)
    parts = {
        f"{outcomes.patients} patients": True,
        f"{samples} samples": samples != outcomes.patients,
        f"{folds} of {folds + len(experiment.missing)} folds": folds,
        f"{outcomes.failed.sum()} not analysed": outcomes.failed.any(),
    }
    return ", ".join(text for text, shown in parts.items() if shown)


def by_task(
    results: Sequence[Result], comparisons: Sequence[Comparison]
) -> Iterator[tuple[list[Result], list[Table]]]:
    """The results and the tables of each task, such as `hmcqu: mi against non_mi`."""
    tasks = defaultdict(list)
    for result in results:
        classes, experiment = result.outcomes.classes, result.experiment
        task = (" against " if len(classes) == 2 else ", ").join(classes) or "wall segmentation"
        tasks[f"{experiment.data}{' (simulated)' * experiment.simulated}: {task}"].append(result)
    for title, own in tasks.items():
        tables = [*_summary_tables(title, own), _comparison_table(own, comparisons)]
        yield own, [table for table in tables if table.lines]


def _baseline(classes: Sequence[str], counts: Sequence[int]) -> Line:
    """The scores of always answering the commonest class, from each class's number of samples."""
    majority = classes[counts.index(max(counts))]
    verdict = {"label": majority} | {f"p_{name}": 0 for name in classes}
    rows = [verdict | {"patient": n, "truth": t} for n, t in enumerate(np.repeat(classes, counts))]
    census = ", ".join(f"{count} {name}" for count, name in zip(counts, classes))
    return Line(f"Baseline, always {majority}", census, summarise(rows, classes))


def _summary_tables(title: str, results: Sequence[Result]) -> Iterator[Table]:
    """The scores of one task's experiments, with the baseline of each distinct test cohort."""
    lines = [Line(r.experiment.title, extent(r), r.estimates) for r in results]
    if not (classes := results[0].outcomes.classes):
        yield Table(title, ("iou", "dice"), lines)
        chambers = [line for line in lines if "dice_cavity" in line.values]
        yield Table("Chambers", CHAMBER_SCORES, chambers)
        return
    cohorts = dict.fromkeys(tuple(result.outcomes.confusion().sum(1)) for result in results)
    baselines = [_baseline(classes, counts) for counts in cohorts]
    wanted = (*main_scores(results[0]), "finding_auc", "patient_accuracy", "patient_macro_f1")
    yield Table(title, wanted, lines + baselines)

    if len(classes) > 2:
        scores = ("precision", "recall", "f1")
        of_class = [
            Line(result.experiment.title, name, _of_part(result, scores, name))
            for name in classes
            for result in results
        ]
        yield Table("Each class against the rest", scores, of_class)
    wanted = ("iou", "dice", "border_error", "auc", "accuracy", "f1")
    walled = [line for line, result in zip(lines, results) if result.outcomes.overlaps]
    yield Table("Wall overlap beside detection", wanted, walled)


def _comparison_table(results: Sequence[Result], comparisons: Sequence[Comparison]) -> Table:
    """The pairs among one task's experiments."""
    names = {result.experiment.name for result in results}
    pairs = [pair for pair in comparisons if pair.first.name in names]
    title = "Paired differences"
    if len(pairs) > _PAIRS_SHOWN:
        pairs = [pair for pair in pairs if pair.first is pairs[0].first]
        title += " (from the best; comparisons.csv has every pair)"
    headline = results[0].headline
    p_column = f"p ({_HEADINGS[headline]})"
    lines = []
    for pair in pairs:
        tests = {p_column: pair.p_values.get(headline, np.nan), "kappa": pair.kappa}
        values = pair.differences | {key: v for key, v in tests.items() if np.isfinite(v)}
        name = f"{pair.first.title} minus {pair.second.title}"
        lines.append(Line(name, f"{pair.patients} patients", values))
    return Table(title, (*COMPARED, p_column, "kappa"), lines)


def _of_part(result: Result, scores: Sequence[str], part: str) -> dict[str, Estimate]:
    return {s: result.estimates[f"{s}_{part}"] for s in scores if f"{s}_{part}" in result.estimates}


def detail_tables(result: Result) -> list[Table]:
    """One experiment's scores by class, by segment and by fold, where it has them."""
    experiment = result.experiment
    of_class = ("precision", "recall", "f1", "auc", "brier")
    classes = [Line(c, "", _of_part(result, of_class, c)) for c in result.outcomes.classes]

    of_segment = ("segment_auc", "segment_sensitivity", "segment_specificity", "iou", "dice")
    segments = [
        Line(segment.key.replace("_", " "), f"AHA {segment.value}", values)
        for segment in Segment
        if (values := _of_part(result, of_segment, segment.key))
    ]
    if "segment_auc" in result.estimates:
        segments.append(Line("mean", "", {"segment_auc": result.estimates["segment_auc"]}))

    of_finding = ("auc", "sensitivity", "specificity")
    findings = [
        Line(
            name,
            family,
            {
                s: result.estimates[key]
                for s in of_finding
                if (key := f"{family}_{s}_{name}") in result.estimates
            },
        )
        for family, _, name in (column.partition("_") for column in result.outcomes.findings)
    ]

    folds = []
    for fold in experiment.folds if len(experiment.folds) > 1 else ():
        scores = summarise([r for r in experiment.rows if r["fold"] == fold], experiment.classes)
        folds.append(Line(f"fold {fold}", f"{scores['patients']} patients", scores))
    called = [*(f"called {name}" for name in result.outcomes.classes), "not analysed"]
    confusion = [
        Line(f"is {name}", "", dict(zip(called, counts)))
        for name, counts in zip(result.outcomes.classes, result.outcomes.confusion().tolist())
    ]
    tables = (
        Table("Confusion matrix", called, confusion),
        Table("By class", of_class, classes),
        Table("By segment", of_segment, segments),
        Table("By finding", of_finding, findings),
        Table("By fold", tuple(result.drawn), folds),
    )
    return [table for table in tables if table.lines]
