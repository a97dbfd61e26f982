"""MI detection by segment: one head judges every segment, and another pools them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cardio_dl.cohorts.cohort import MI_CLASSES
from cardio_dl.cohorts.segments import SEGMENTS, View
from cardio_dl.cohorts.views import VIEWS
from cardio_dl.core.pipeline import Prediction
from cardio_dl.echo.infarction.mi_detector import Measured, MiDetector, mi_probability

_SEGMENTS = "head_segments"


@dataclass(kw_only=True)
class MiSegments(MiDetector):
    """The segment head is shared by all segments, so each recording gives it six examples.

    It sees the measurements of a segment and its neighbours, as deviations from the mean in
    those places, and those of the whole ventricle. The patient's head sees the latter, and the
    worst segment's log-odds. Without segment labels there is no segment head.
    """

    learned = ("usual",)

    segment_head: dict[str, Any]
    # Names of the feature pipeline's measurements: those given for each segment, and the others.
    regional: list[str]
    overall: list[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        # A segment measurement's mean and deviation over the training patients.
        self.usual: dict[str, list[float]] = {}

    def task(self) -> tuple[Any, ...]:
        return *super().task(), self.regional, self.overall

    def _start_from(self, first: Self) -> None:
        """Its heads learned on its own scale. Without segment labels, its segment head stays."""
        super()._start_from(first)
        self.usual = dict(first.usual) if self.heads else {}

    def fit_heads(self, measured: list[Measured], groups: list[str], seed: int) -> None:
        for place, view in enumerate(VIEWS[self.view]):
            for name in np.ravel(self._names(view)).tolist():
                values = [found[place].measurements[name] for _, found in measured]
                self.usual.setdefault(name, [float(np.mean(values)), float(np.std(values)) or 1.0])
        examples = {
            (id(one), segment.key): (row, MI_CLASSES[not recording.segments[segment.key]], group)
            for (study, found), group in zip(measured, groups)
            for recording, one, view in zip(study.recordings, found, VIEWS[self.view])
            for segment, row in zip(SEGMENTS[view], self._segment_rows(one))
            if segment.key in recording.segments
        }
        unseen = {}
        if len({label for _, label, _ in examples.values()}) == 2:
            rows = zip(*examples.values())
            head = self.fit_head(_SEGMENTS, self.segment_head, *rows, MI_CLASSES, seed)
            # The patient's head learns from the segment head's out-of-fold probabilities.
            unseen = {k: p[0] for k, p in zip(examples, head.out_of_fold) if p[0] >= 0}
        measured = [(s, [self._with_segments(f, unseen) for f in own]) for s, own in measured]
        super().fit_heads(measured, groups, seed)

    def _names(self, view: View) -> list[list[str]]:
        return [[f"{name}_{segment.key}" for name in self.regional] for segment in SEGMENTS[view]]

    def _view_of(self, one: Prediction) -> View:
        return next(view for view in View if self._names(view)[0][0] in one.measurements)

    def _deviations(self, one: Prediction) -> np.ndarray:
        """(6, regional)."""
        names = self._names(self._view_of(one))
        values = np.array([[one.measurements[name] for name in row] for row in names])
        usual = np.array([[self.usual[name] for name in row] for row in names])
        return (values - usual[..., 0]) / usual[..., 1]

    def _ventricle(self, one: Prediction) -> np.ndarray:
        return np.r_[self._deviations(one).mean(0), [one.measurements[n] for n in self.overall]]

    def _segment_rows(self, one: Prediction) -> np.ndarray:
        own = self._deviations(one)
        beside = np.pad(own, ((1, 1), (0, 0)), "reflect")
        neighbours = (beside[:-2] + beside[2:]) / 2
        return np.c_[own, neighbours, np.tile(self._ventricle(one), (6, 1)), np.eye(6)]

    def _with_segments(self, one: Prediction, given: dict[tuple[int, str], float]) -> Prediction:
        """`one` with each segment's probability: the segment head's, unless it is `given`."""
        if not (head := self.heads.get(_SEGMENTS)):
            return one
        found = zip(SEGMENTS[self._view_of(one)], mi_probability(head, self._segment_rows(one)))
        predicted = {f"mi_{s.key}": float(given.get((id(one), s.key), p)) for s, p in found}
        return replace(one, measurements=predicted | one.measurements)

    def vector(self, found: Sequence[Prediction]) -> np.ndarray:
        parts = [self._ventricle(one) for one in found]
        if _SEGMENTS in self.heads:
            worst = max(v for f in found for n, v in f.measurements.items() if n.startswith("mi_"))
            parts.append(np.log([(worst + 1e-3) / (1 - worst + 1e-3)]))
        return np.concatenate(parts)

    def classify(self, found: list[Prediction]) -> Prediction:
        """The segments' odds are then scaled together, until the worst is as likely as the verdict.

        So, of two classes, a patient is `mi` exactly if some segment is.
        """
        prediction = super().classify([self._with_segments(one, {}) for one in found])
        if "mi" not in prediction.probabilities:
            return prediction
        names = [name for name in prediction.measurements if name.startswith("mi_")]
        chances = np.clip(
            [*map(prediction.measurements.get, names), prediction.probabilities["mi"]],
            1e-9,
            1 - 1e-9,
        )
        odds = chances / (1 - chances)
        odds = odds[:-1] * odds[-1] / odds[:-1].max(initial=0)
        prediction.measurements |= dict(zip(names, (odds / (1 + odds)).tolist()))
        return prediction
