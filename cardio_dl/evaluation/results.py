"""Scores with patient-bootstrap intervals, and paired comparisons of experiments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from cardio_dl.evaluation.metrics import Scores, kappa, scores
from cardio_dl.evaluation.outcomes import FAMILIES, Outcomes
from cardio_dl.evaluation.permutation import permutation_test
from cardio_dl.evaluation.runs import Experiment

# The scores on which experiments are compared.
COMPARED = ("auc", "accuracy", "f1", "macro_f1", "iou")
# Draws times samples that are scored at once, few enough to stay in the CPU's cache.
_BATCH = 100_000


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class Bootstrap(NamedTuple):
    draws: int = 2000
    seed: int = 0

    def counts(self, patients: int) -> np.ndarray:
        """How often each patient is drawn, (1 + draws, patients). The first row is all ones."""
        return _counts(patients, self.draws, self.seed)

    def scores(self, outcomes: Outcomes) -> Scores:
        """Each score on the patients as they are, then on `draws` resamplings of them."""
        counts = self.counts(outcomes.patients)
        step = max(32, _BATCH // len(outcomes.patient))
        batches = (counts[start : start + step] for start in range(1, len(counts), step))
        parts = [scores(outcomes, counts[:1].astype(float))]
        parts += (scores(outcomes, batch.astype(np.float32)) for batch in batches)
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@lru_cache(maxsize=4)
def _counts(patients: int, draws: int, seed: int) -> np.ndarray:
    """Equal cohorts get equal draws, which is what pairs two experiments' scores."""
    random = np.random.default_rng(seed)
    counts = np.ones((1 + draws, patients), np.uint8)
    for row in counts[1:]:
        row[:] = np.bincount(random.integers(patients, size=patients), minlength=patients)
    return counts


def estimates(drawn: Scores) -> dict[str, Estimate]:
    """The 2.5th and 97.5th percentiles of the draws in which a score is defined."""
    result = {}
    for name, values in drawn.items():
        if np.isfinite(values[0]):
            ordered = np.sort(values[1:])
            last = np.isfinite(ordered).sum() - 1
            tail = int(0.025 * last)
            result[name] = Estimate(*map(float, (values[0], ordered[tail], ordered[last - tail])))
    return result


def _support(outcomes: Outcomes, name: str) -> int:
    """How many patients a score of verdicts rests on; where that is unclear, the rarest class."""
    if name.endswith("accuracy"):
        return outcomes.patients
    targets = {
        f"segment_{key}": pair for key, pair in outcomes.segments.items()
    } | outcomes.findings
    family = next((f"{one}_" for one in ("segment", *FAMILIES) if name.startswith(one)), "")
    score, _, part = name.removeprefix(family).partition("_")
    if family + part in targets:
        sides = [targets[family + part][0] == side for side in (1, 0)]
    else:
        sides = [outcomes.truth == place for place in range(len(outcomes.classes))]
    place = outcomes.classes.index(part) if part in outcomes.classes else 0
    denominators = {
        "sensitivity": sides[0],
        "specificity": sides[1],
        "recall": outcomes.truth == place,
        "precision": outcomes.predicted == place,
    }
    counted = [denominators[score]] if score in denominators else filter(np.any, sides)
    return min(len(np.unique(outcomes.patient[samples])) for samples in counted)


def _widened(estimate: Estimate, patients: int) -> Estimate:
    """Resampling cannot move a score of 0 or 1, so that takes the exact binomial interval."""
    bound = 0.025 ** (1 / patients) if patients else 0.0
    return Estimate(1.0, bound, 1.0) if estimate.value else Estimate(0.0, 0.0, 1 - bound)


@dataclass(frozen=True)
class Result:
    experiment: Experiment
    outcomes: Outcomes
    estimates: dict[str, Estimate]
    # The draws of the COMPARED scores.
    drawn: Scores

    @classmethod
    def of(cls, experiment: Experiment, bootstrap: Bootstrap) -> Result:
        outcomes = Outcomes.of(experiment.rows, experiment.classes)
        drawn = bootstrap.scores(outcomes)
        skipped = "macro_f1" if len(outcomes.classes) == 2 else None
        compared = {name: drawn[name] for name in COMPARED if name in drawn and name != skipped}
        found = estimates(drawn)
        for name, estimate in found.items():
            if estimate.value in (0, 1) and name not in outcomes.overlaps:
                found[name] = _widened(estimate, _support(outcomes, name))
        return cls(experiment, outcomes, found, compared)

    @property
    def headline(self) -> str:
        """The score by which experiments of this kind are ranked."""
        return {0: "iou", 2: "auc"}.get(len(self.outcomes.classes), "macro_f1")

    def as_row(self) -> dict[str, Any]:
        """A row of summary.csv."""
        experiment = self.experiment
        row = {
            "experiment": experiment.title,
            "data": experiment.data,
            "simulated": int(experiment.simulated),
            "folds": len(experiment.folds),
            "missing_folds": " ".join(map(str, experiment.missing)),
            "patients": self.outcomes.patients,
            "samples": len(experiment.rows),
            "failed": int(self.outcomes.failed.sum()),
        }
        for name, estimate in self.estimates.items():
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), estimate))
        return row


def ranked(experiments: Sequence[Experiment], bootstrap: Bootstrap) -> list[Result]:
    """Results by dataset and task, the best first."""

    def rank(result: Result) -> tuple[Any, ...]:
        best = result.estimates.get(result.headline)
        task = result.experiment.data, not result.outcomes.classes, result.outcomes.classes
        return *task, bool(result.experiment.missing), -best.value if best else 0

    return sorted((Result.of(experiment, bootstrap) for experiment in experiments), key=rank)


@dataclass(frozen=True)
class Comparison:
    """The first experiment's scores less the second's, on the patients that both were tested on."""

    first: Experiment
    second: Experiment
    patients: int
    differences: dict[str, Estimate]
    # Two-sided, from a paired permutation test.
    p_values: dict[str, float]
    kappa: float

    def as_row(self) -> dict[str, Any]:
        """A row of comparisons.csv."""
        row = {"first": self.first.title, "second": self.second.title, "patients": self.patients}
        for name, estimate in self.differences.items():
            columns = (f"{name}_{part}" for part in ("difference", "low", "high", "p"))
            row |= dict(zip(columns, (*estimate, self.p_values[name])))
        return row | {"kappa": self.kappa}


def compare(results: Sequence[Result], bootstrap: Bootstrap) -> Iterator[Comparison]:
    """Every pair that has the same task and split, and test patients in common."""
    patients = [frozenset(row["patient"] for row in result.experiment.rows) for result in results]
    verdicts = [_verdicts(result.experiment) for result in results]

    @lru_cache(maxsize=256)
    def among(index: int, shared: frozenset[str]) -> Result:
        if shared == patients[index]:
            return results[index]
        experiment = results[index].experiment
        rows = tuple(row for row in experiment.rows if row["patient"] in shared)
        return Result.of(replace(experiment, rows=rows), bootstrap)

    for (i, first), (j, second) in combinations(enumerate(results), 2):
        tasks = {(r.experiment.split, r.outcomes.classes) for r in (first, second)}
        if len(tasks) > 1 or not (shared := patients[i] & patients[j]):
            continue
        one, other = among(i, shared), among(j, shared)
        gaps = {name: v - other.drawn[name] for name, v in one.drawn.items() if name in other.drawn}
        differences, p_values = {}, {}
        for name, gap in estimates(gaps).items():
            p, support = permutation_test(one.outcomes, other.outcomes, name, *bootstrap)
            differences[name] = _difference(gap, support, p, counted=name != "iou")
            p_values[name] = p
        both = [key for key in verdicts[i] if key in verdicts[j] and first.outcomes.classes]
        agreement = kappa([verdicts[i][key] for key in both], [verdicts[j][key] for key in both])
        yield Comparison(
            first.experiment, second.experiment, len(shared), differences, p_values, agreement
        )


def _verdicts(experiment: Experiment) -> dict[str, str]:
    """By patient where each has one sample, so that different views can be matched."""
    single = len({row["patient"] for row in experiment.rows}) == len(experiment.rows)
    return {row["patient" if single else "id"]: row.get("label") or "" for row in experiment.rows}


def _difference(gap: Estimate, patients: int, p: float, counted: bool) -> Estimate:
    """A difference's bootstrap interval, widened where few patients make it too narrow."""
    value, low, high = gap
    if patients < 2:
        return Estimate(value, -1.0, 1.0)
    # The 97.5th percentile of Student's t, over that of the normal distribution.
    stretch = stdtrit(patients - 1, 0.975) / 1.96 * (patients / (patients - 1)) ** 0.5
    ends = [value + stretch * (end - value) for end in (low, high)]
    if counted:
        # Patients on whom one experiment alone is right may be this common, and yet not be seen.
        unseen = 1 - 0.025 ** (1 / patients)
        ends += [value + unseen * (end - value) for end in (-1, 1)]
    if p > 0.05:
        ends.append(0.0)
    return Estimate(value, max(min(ends), -1.0), min(max(ends), 1.0))
