"""A user's colour Doppler clips, under the user's own class names."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cardio_dl.cohorts import folders, table
from cardio_dl.cohorts.cohort import MI_CLASSES, Cohort
from cardio_dl.doppler.reading import STEP
from cardio_dl.io.clips import STILL_SUFFIXES, read_clip

log = logging.getLogger(__name__)

# The shared readers take labels such as 1 and 0, or yes and no, to be about infarction.
_YES_NO = dict(zip(MI_CLASSES, ("regurgitation", "no_regurgitation")))


def load(
    root: Path, classes: Sequence[str] | None = None, each_frame: bool = False, credit: str = ""
) -> Cohort:
    """`root` is a folder of class folders, or a cohort table.

    With `each_frame`, every third frame is a sample of its own, as in Wahlang et al.
    """
    if root.is_dir():
        cohort = _from_folders(root, classes, credit)
    else:
        cohort = table.load(root, classes or "auto", credit=credit, wall_motion=False)
    if (not classes or classes == "auto") and cohort.classes == MI_CLASSES:
        samples = tuple(replace(s, label=_YES_NO.get(s.label or "")) for s in cohort)
        cohort = replace(cohort, samples=samples, classes=tuple(_YES_NO.values()))
    cohort = replace(cohort, name="doppler")
    return _frames_of(cohort) if each_frame else cohort


def _from_folders(root: Path, classes: Sequence[str] | None, credit: str) -> Cohort:
    """A picture that has a clip's name, such as a.png beside a.avi, is that clip's reference."""
    cohort = folders.load(root, classes, credit=credit)
    stills = {
        s.path.with_suffix(""): s.path for s in cohort if s.path.suffix.lower() in STILL_SUFFIXES
    }
    references = {
        sample.path: still
        for sample in cohort
        if (still := stills.get(sample.path.with_suffix(""))) and still != sample.path
    }
    taken = set(references.values())
    samples = tuple(
        replace(s, extras={"reference_image": references[s.path]}) if s.path in references else s
        for s in cohort
        if s.path not in taken
    )
    if loose := sum(sample.path.parent.parent == root for sample in samples):
        log.warning(
            "%d clips lie directly in a class folder, so each counts as another patient. If some "
            "share a patient, scores will be too high: put them in a folder for that patient.",
            loose,
        )
    return replace(cohort, samples=samples)


def _frames_of(cohort: Cohort) -> Cohort:
    samples = tuple(
        replace(clip, id=f"{clip.id} frame {index + 1}", extras={"frame": index})
        for clip in cohort
        for index in range(0, len(read_clip(clip.path).frames), STEP)
    )
    return replace(cohort, samples=samples)
