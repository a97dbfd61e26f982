"""Clips labelled by view, for the heart finder."""

from dataclasses import replace
from pathlib import Path

from cardio_dl.cohorts import cells, folders
from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.echo.datasets import camus as camus_reader
from cardio_dl.echo.datasets import phantom

CLASSES = (*map(str, View), "other")


def load(
    root: Path, cache: str, camus: str | None = None, phantoms: int = 6, credit: str = ""
) -> Cohort:
    """`root`/view/clip or `root`/view/patient/clip, with CAMUS and some simulated hearts.

    The folders `a4c` and `a2c` hold upright clips, and `not-heart` lung and the like. Any other
    name is another view of the heart.
    """
    samples = [_labelled(one, one.id.partition("/")[0]) for one in folders.load(root, "auto")]
    if camus:
        cohort = camus_reader.load(Path(camus).expanduser())
        samples += [_labelled(one, one.view) for one in cohort]
        credit = f"{credit} {cohort.credit}".strip()
    if phantoms:
        simulated = phantom.load(Path(cache).expanduser(), phantoms, seed=9999)
        samples += [_labelled(one, one.view) for one in simulated]
    return Cohort("views", tuple(samples), CLASSES, credit)


def simulate(root: Path, patients: int = 12) -> Cohort:
    """The phantom's two views. Training draws all the others from them."""
    cohort = phantom.load(root, patients)
    return replace(cohort, samples=tuple(_labelled(s, s.view) for s in cohort), classes=CLASSES)


def _labelled(sample: Sample, name: str | None) -> Sample:
    label = cells.find_view(name or "") or "other"
    shows = "not_heart" if cells.class_name(name) == "not_heart" else label
    extras = {**sample.extras, "shows": shows}
    return replace(sample, label=label, view=None, segments={}, fold=None, extras=extras)
