"""Which recordings a `view=` setting judges, and by which label."""

from collections import defaultdict
from dataclasses import replace

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import View

VIEWS = {
    "a4c": (View.A4C,),
    "a2c": (View.A2C,),
    "both": (View.A4C, View.A2C),
    "either": (View.A4C, View.A2C),
}


def view_of(sample: Sample) -> View:
    """A recording that names no view is taken for A4C."""
    return View(sample.view or View.A4C)


def studies(cohort: Cohort, view: str) -> Cohort:
    """One view's recordings, or a two-view study for each patient who has both views.

    A study is MI if either recording is. A patient's several recordings are paired in order.
    """
    if len(VIEWS[view]) == 1:
        return cohort.where(lambda sample: (sample.view or View.A4C) == view)
    recordings: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for sample in cohort:
        recordings[sample.patient][sample.view or View.A4C].append(sample)
    pairs = [pair for own in recordings.values() for pair in zip(own[View.A4C], own[View.A2C])]
    return replace(cohort, samples=tuple(map(_study, pairs)))


def _study(parts: tuple[Sample, Sample]) -> Sample:
    labels = {part.label for part in parts}
    label = "mi" if "mi" in labels else None if None in labels else parts[0].label
    name = " + ".join(part.id for part in parts)
    first = parts[0]
    return Sample(name, first.patient, first.path, label, group=first.group, parts=parts)
