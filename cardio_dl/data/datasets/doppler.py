"""A user's colour Doppler clips, under the user's own class names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cardio_dl.data.cohort import Cohort
from cardio_dl.data.datasets import folders, table


def load(
    root: Path, classes: Sequence[str] | None = None, each_frame: bool = False, credit: str = ""
) -> Cohort:
    """`root` is a folder of class folders, or a cohort table.

    With `each_frame`, every third frame is a sample of its own, as in Wahlang et al.
    """
    if root.is_dir():
        cohort = folders.load(root, classes, credit=credit)
    else:
        cohort = table.load(root, classes, credit=credit)
    cohort = replace(cohort, name="doppler")
    return _frames_of(cohort) if each_frame else cohort


def _frames_of(cohort: Cohort) -> Cohort:
    from cardio_dl.data.doppler_clips import STEP
    from cardio_dl.io.clips import read_clip

    samples = tuple(
        replace(clip, id=f"{clip.id} frame {index + 1}", extras={"frame": index})
        for clip in cohort
        for index in range(0, len(read_clip(clip.path).frames), STEP)
    )
    return replace(cohort, samples=samples)
