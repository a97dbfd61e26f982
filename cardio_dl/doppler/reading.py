"""The one path from a colour Doppler file to what models see."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.core.storage import digest
from cardio_dl.doppler.clip import DopplerClip, prepare_clip
from cardio_dl.doppler.frames import nearest_frames
from cardio_dl.errors import InputError
from cardio_dl.io.clips import read_clip

STEP = 3  # without a reference, every third frame is a key frame


def read_doppler(path: Path) -> DopplerClip:
    """The last clips are kept, since their frames may follow one another as separate samples."""
    return _read(path, digest(path))


@lru_cache(maxsize=2)
def _read(path: Path, _content: str) -> DopplerClip:
    clip = read_clip(path, color=True)
    return prepare_clip(clip.frames, clip.fps, clip.aspect)


def reference_of(sample: Sample) -> Path | int | None:
    """An image file, or the index of one of the clip's own frames."""
    return sample.extras.get("reference_image", sample.extras.get("reference_frame"))


def choose_key_frames(sample: Sample, clip: DopplerClip, nearest: int | None) -> np.ndarray:
    """Indices in order: the `nearest` frames to the sample's reference, or else every third.

    A sample that is one frame has only that.
    """
    if "frame" in sample.extras:
        return np.array([sample.extras["frame"]])
    reference, count = reference_of(sample), len(clip.frames)
    if nearest is None or reference is None:
        return np.arange(0, count, STEP)
    if isinstance(reference, Path):
        picture = read_clip(reference, color=True).frames[0]
    elif reference < count:
        picture = clip.frames[reference]
    else:
        raise InputError(
            f"{sample.path} has {count} frames, so its reference cannot be frame {reference + 1}. "
            "Correct the table's reference_frame, or leave it empty."
        )
    return np.sort(nearest_frames(clip.frames, picture, clip.sector, nearest))
