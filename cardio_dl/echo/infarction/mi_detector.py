"""MI detection: motion features of one view or two, and a head."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Self

import numpy as np

from cardio_dl.cohorts.cohort import MI_CLASSES, Cohort, Sample
from cardio_dl.cohorts.groups import group_names
from cardio_dl.cohorts.usable import usable
from cardio_dl.cohorts.views import VIEWS, studies
from cardio_dl.core.model_folder import counterpart
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.echo.anatomy.apical import check_view, wrong_view
from cardio_dl.errors import InputError, Rejected, check_choice
from cardio_dl.heads.head import Head
from cardio_dl.heads.pipeline import HeadPipeline
from cardio_dl.training.workspace import Workspace

log = logging.getLogger(__name__)

# A study, with what the feature pipeline found in each of its recordings.
Measured = tuple[Sample, list[Prediction]]


@dataclass(kw_only=True)
class MiDetector(HeadPipeline):
    """`features` is any pipeline whose measurements of one recording are a feature vector.

    `view=both` joins the two views' features for one head. `view=either` fits a head to each view
    and takes the larger probability, which is the OR of their verdicts. Beyond two classes, it
    takes their mean.
    """

    drawn = True

    features: Pipeline
    view: str = "a4c"
    # Penalties to choose among, on a head's distance from that of the model in `init_from`.
    pull: list[float] | None = None

    def __post_init__(self) -> None:
        check_choice("view", self.view, VIEWS)
        # Those of the cohort that it is fitted on. A fitted head knows its own.
        self.classes: tuple[str, ...] = MI_CLASSES
        # Each head by name, with the places in a study of the recordings that it reads.
        self.reads = {f"head_{self.view}": list(range(len(VIEWS[self.view])))}
        if self.view == "either":
            self.reads = {f"head_{view}": [place] for place, view in enumerate(VIEWS[self.view])}

    def select(self, cohort: Cohort) -> Cohort:
        return studies(cohort, self.view).where(lambda study: study.label)

    def task(self) -> tuple[Any, ...]:
        return self.kind, self.view, self.features.task()

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        labels = {study.label for study in self.select(cohort)}
        if len(labels) < 2:
            present = ", ".join(sorted(map(str, labels))) or "none"
            raise InputError(
                f"view={self.view} needs recordings labelled {' and '.join(cohort.classes)}, and "
                f"{cohort.name} has {present}. Choose another view or dataset."
            )
        self.classes, self.heads = cohort.classes, {}
        if self.pull is not None and (first := counterpart(self)):
            self._start_from(first)
        super().fit(cohort, workspace)

        def measure(study: Sample) -> list[Prediction]:
            return [replace(one, detail=None) for one in self._measured(study)]

        known, found = usable(self.select(cohort), measure, "Measuring motion")
        self.fit_heads([*zip(known, found)], group_names(known), workspace.seed)
        return float(np.mean([self.heads[name].inner_score for name in self.reads]))

    def _start_from(self, first: Self) -> None:
        """Hold `first`'s heads, which `fit_head` then adapts."""
        logistic = all(head.scorer.kind == "logistic" for head in first.heads.values())
        if logistic and self.head["estimator"].endswith(".LogisticRegression"):
            self.heads = dict(first.heads)
        else:
            log.warning("Only head=lr can be adapted, so the verdict is fitted from nothing.")

    def fit_head(self, name: str, settings: dict[str, Any], *arguments: Any) -> Head:
        if self.pull is None or name not in self.heads:
            return super().fit_head(name, settings, *arguments)
        from cardio_dl.heads.adapting import adapt_head

        self.heads[name] = adapt_head(self.heads[name], self.pull, *arguments)
        return self.heads[name]

    def fit_heads(self, measured: list[Measured], groups: list[str], seed: int) -> None:
        for name, places in self.reads.items():
            vectors = [self.vector([found[i] for i in places]) for _, found in measured]
            judged = [s if len(places) > 1 else s.recordings[places[0]] for s, _ in measured]
            rows = [(v, s.label, group) for v, s, group in zip(vectors, judged, groups) if s.label]
            self.fit_head(name, self.head, *zip(*rows), self.classes, seed)

    def vector(self, found: Sequence[Prediction]) -> np.ndarray:
        """What a head is given, from the features of the recordings that it reads."""
        return np.array([value for one in found for value in one.measurements.values()])

    def predict(self, sample: Sample) -> Prediction:
        views = VIEWS[self.view]
        if len(sample.recordings) != len(views):
            raise Rejected(
                f"This model reads {' and '.join(view.name for view in views)}. "
                "Give a cohort table with each patient's views."
            )
        return self.classify(self._measured(sample))

    def _measured(self, study: Sample) -> list[Prediction]:
        """The features of each recording, once it is known to show the view that is read."""
        found = []
        for recording, view in zip(study.recordings, VIEWS[self.view]):
            if not self.features.knows_view:
                check_view(recording, view)
                recording = replace(recording, view=view)
            found.append(one := self.features.predict(recording))
            if one.view and one.view != view:
                raise wrong_view(one.view, view, one)
        return found

    def classify(self, found: list[Prediction]) -> Prediction:
        answers = [
            self.heads[name].by_class(self.vector([found[i] for i in places]))
            for name, places in self.reads.items()
        ]
        classes = list(dict.fromkeys(name for answer in answers for name in answer))
        if len(classes) == 2:
            chances = max(answers, key=lambda answer: answer[classes[0]])
        else:
            chances = {name: fmean(one.get(name, 0) for one in answers) for name in classes}
        names = [name for one in found for name in one.measurements]
        measurements = {
            # Measurements of the whole ventricle come from both views.
            f"{name}_{view}" if names.count(name) > 1 else name: value
            for view, one in zip(VIEWS[self.view], found)
            for name, value in one.measurements.items()
        }
        motions = [one.detail for one in found if one.detail is not None]
        return Prediction(chances, measurements, motions, view=" + ".join(VIEWS[self.view]))

    def score(self, sample: Sample, prediction: Prediction) -> dict[str, float]:
        scores = [self.features.score(part, prediction) for part in sample.recordings]
        names = dict.fromkeys(name for score in scores for name in score)
        return {name: float(np.mean([s[name] for s in scores if name in s])) for name in names}

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray | None:
        return self.features.overlay(sample.recordings[0], prediction)


def mi_probability(head: Head, vectors: np.ndarray) -> np.ndarray:
    return head.probabilities(vectors)[:, head.classes.index("mi")]
