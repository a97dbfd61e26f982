"""Which of a recording's frames its cycle and masks cover."""

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.cache import cache
from cardio_dl.core.parallel import parallel_map
from cardio_dl.echo.anatomy.masks import read_masks
from cardio_dl.errors import InputError, Rejected
from cardio_dl.ultrasound.scans import read_scan
from cardio_dl.ultrasound.sector import Scan


def cycle_frames(sample: Sample, scan: Scan) -> np.ndarray:
    """The indices of the frames that a sample's masks belong to."""
    first, last = sample.cycle or (0, len(scan.frames) - 1)
    if last >= len(scan.frames):
        raise InputError(
            f"{sample.path} has {len(scan.frames)} frames, but its cycle ends at frame {last + 1}. "
            "Correct the cycle, or copy the file again."
        )
    return np.arange(first, last + 1)


@cache
def check_recordings(cohort: Cohort) -> None:
    """Decode every recording, and compare its length with its cycle and its masks."""
    list(parallel_map(_check_recording, cohort.samples, "Reading recordings"))


def _check_recording(sample: Sample) -> None:
    try:
        frames = len(cycle_frames(sample, read_scan(sample.path)))
    except Rejected as reason:
        if sample.mask:
            raise InputError(f"{sample.path}: {reason} Replace or remove it.") from reason
        return
    if sample.mask and (masks := len(read_masks(sample))) != frames:
        raise InputError(
            f"{sample.mask} has {masks} masks for the {frames} frames of {sample.path}. "
            "Give the cycle that they cover, or one mask for each frame."
        )
