"""Rows of predictions.csv as arrays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardio_dl.cohorts.segments import Segment

Row = Mapping[str, Any]

NO_CLASS = -1
# How the columns of `Sample.findings` start. Each family has a mean AUC.
FAMILIES = ("finding", "territory")
CHAMBER_SCORES = (
    *(f"dice_{name}" for name in ("cavity", "myocardium", "epicardium", "atrium")),
    *(f"hausdorff_{name}" for name in ("cavity", "epicardium", "atrium")),
    "ef_error",
)
# Columns that compare a sample's wall with its reference mask.
OVERLAPS = (
    "iou",
    "dice",
    "border_error",
    *CHAMBER_SCORES,
    *(f"{score}_{segment.key}" for segment in Segment for score in ("iou", "dice")),
)


def patient_rows(rows: Sequence[Row], classes: Sequence[str]) -> list[dict[str, Any]]:
    """A verdict for each patient and true class, from the mean probabilities of their samples.

    A sample weighs its `votes` column, or 1. A patient fails only if all of their samples did.
    """
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["patient"], row.get("truth")].append(row)
    verdicts = []
    for (patient, truth), samples in grouped.items():
        judged = [row for row in samples if row.get("label")]
        verdict = {"patient": patient, "truth": truth, "samples": len(samples), "status": "error"}
        if judged:
            votes = np.array([row.get("votes") or 1 for row in judged], float)
            probabilities = [[row.get(f"p_{name}") or 0 for name in classes] for row in judged]
            means = votes @ np.array(probabilities, float) / votes.sum()
            verdict |= {"status": "ok", "label": classes[means.argmax()]}
            verdict |= {f"p_{name}": mean for name, mean in zip(classes, means.tolist())}
        verdicts.append(verdict)
    return verdicts


@dataclass(frozen=True)
class Outcomes:
    """What is known of n samples. A sample that could not be analysed has the worst outcome."""

    # Empty where the rows hold no verdicts. Of two classes, the first is the positive one.
    classes: tuple[str, ...]
    # (n,) each sample's place among the sorted patients.
    patient: np.ndarray
    # (n,) bool.
    failed: np.ndarray
    # (n,) class indices, or NO_CLASS. Of two classes, a failure is given the wrong one.
    truth: np.ndarray
    predicted: np.ndarray
    # (n, classes) probabilities. A failure has -1 for its true class and 2 for the others.
    scores: np.ndarray
    # A column of OVERLAPS to its (n,) values, NaN where there is no reference mask.
    overlaps: dict[str, np.ndarray]
    # `Segment.key` to (n,) truths, which are 0, 1 or NaN, and (n,) probabilities of infarction.
    segments: dict[str, tuple[np.ndarray, np.ndarray]]
    # The same for each of `Sample.findings`.
    findings: dict[str, tuple[np.ndarray, np.ndarray]]
    # The outcomes of `patient_rows`, where a patient has several verdicts.
    by_patient: Outcomes | None

    @property
    def patients(self) -> int:
        return int(self.patient.max(initial=-1)) + 1

    @classmethod
    def of(cls, rows: Sequence[Row], classes: Sequence[str]) -> Outcomes:
        """Values may be numbers or, as read from a file, text."""
        filled = {name for row in rows for name, cell in row.items() if cell not in (None, "")}
        failed = np.array([row.get("status", "ok") != "ok" for row in rows], bool)
        has_verdicts = "truth" in filled and ("label" in filled or "iou" not in filled)
        classes = tuple(classes) if has_verdicts else ()

        def indices(column: str) -> np.ndarray:
            index = {name: place for place, name in enumerate(classes)}
            return np.array([index.get(row.get(column, ""), NO_CLASS) for row in rows], int)

        def numbers(column: str) -> np.ndarray:
            cells = [row.get(column) for row in rows]
            return np.array([np.nan if cell in (None, "") else float(cell) for cell in cells])

        def or_worst(column: str, actual: np.ndarray) -> np.ndarray:
            values = numbers(column)
            return np.where(failed | np.isnan(values), np.where(actual, -1.0, 2.0), values)

        truth, predicted = indices("truth"), np.where(failed, NO_CLASS, indices("label"))
        if len(classes) == 2:
            missed = (predicted == NO_CLASS) & (truth != NO_CLASS)
            predicted[missed] = 1 - truth[missed]
        scores = np.empty((len(rows), len(classes)))
        for place, name in enumerate(classes):
            scores[:, place] = or_worst(f"p_{name}", truth == place)

        overlaps = {column: numbers(column) for column in OVERLAPS if column in filled}
        if failed.any() and not has_verdicts:
            # A segmenter is scored only on samples with masks, so each failure is an empty wall.
            overlaps |= {name: np.where(failed, 0.0, numbers(name)) for name in ("iou", "dice")}

        segments = {}
        for key in (segment.key for segment in Segment):
            if {f"truth_{key}", f"mi_{key}"} <= filled:
                actual = numbers(f"truth_{key}")
                segments[key] = actual, or_worst(f"mi_{key}", actual == 1)

        findings = {}
        for name in sorted(name for name in filled if name.partition("_")[0] in FAMILIES):
            if f"truth_{name}" in filled:
                actual = numbers(f"truth_{name}")
                findings[name] = actual, or_worst(name, actual == 1)

        patient = np.unique([str(row["patient"]) for row in rows], return_inverse=True)[1]
        several = classes and len(set(zip(patient.tolist(), truth.tolist()))) < len(rows)
        by_patient = cls.of(patient_rows(rows, classes), classes) if several else None
        return cls(
            classes,
            patient,
            failed,
            truth,
            predicted,
            scores,
            overlaps,
            segments,
            findings,
            by_patient,
        )

    def patient_means(self, overlap: str) -> tuple[np.ndarray, np.ndarray]:
        """Each patient's mean of an overlap, or 0, and whether they have a reference mask."""
        values = self.overlaps[overlap]
        samples = np.bincount(self.patient, np.isfinite(values))
        totals = np.bincount(self.patient, np.nan_to_num(values, posinf=0))
        return totals / np.maximum(samples, 1), samples > 0

    def confusion(self) -> np.ndarray:
        """Counts, (classes, classes + 1): true class by verdict, with failures last."""
        counts = np.zeros((len(self.classes), len(self.classes) + 1), int)
        known = self.truth != NO_CLASS
        np.add.at(counts, (self.truth[known], np.where(self.failed, -1, self.predicted)[known]), 1)
        return counts

    def against_rest(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Whether each labelled sample is of that class, and its score for it."""
        place, known = self.classes.index(name), self.truth != NO_CLASS
        return self.truth[known] == place, self.scores[known, place]

    def roc(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """False and true positive rates of one class against the rest, from (0, 0) to (1, 1)."""
        actual, score = self.against_rest(name)
        level = np.unique(-score, return_inverse=True)[1]
        false, true = (np.r_[0, np.bincount(level, side).cumsum()] for side in (~actual, actual))
        return false / max(false[-1], 1), true / max(true[-1], 1)
