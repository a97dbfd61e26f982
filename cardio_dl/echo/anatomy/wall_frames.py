"""Drawn frames paired with their reference walls, as segmenters train on them."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.cache import cached
from cardio_dl.core.parallel import parallel_map
from cardio_dl.echo.anatomy.masks import drawn_masks, read_masks
from cardio_dl.echo.anatomy.walls import masks_in_scan
from cardio_dl.errors import InputError, Rejected
from cardio_dl.ultrasound.scans import read_scan
from cardio_dl.ultrasound.sector import SCAN_SIZE, Scan


def cycle_frames(sample: Sample, scan: Scan) -> np.ndarray:
    """The indices of the frames that a sample's masks belong to."""
    first, last = sample.cycle or (0, len(scan.frames) - 1)
    if last >= len(scan.frames):
        raise InputError(
            f"{sample.path} has {len(scan.frames)} frames, but its cycle ends at frame {last + 1}. "
            "Correct the cycle, or copy the file again."
        )
    return np.arange(first, last + 1)


def check_recordings(cohort: Cohort) -> None:
    """Decode every recording, and compare its length with its cycle and its masks."""

    def check() -> dict[str, np.ndarray]:
        list(parallel_map(_check_recording, cohort.samples, "Reading recordings"))
        return {}

    cached(["checked", cohort.fingerprint()], check)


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


def wall_frames(
    cohort: Cohort, scratch: Path, box_of: Callable[[Scan, np.ndarray], np.ndarray]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Items for `framing.training_view`. Their pixels lie in a file in `scratch`, not in memory.

    `box_of` frames a scan, given its reference walls.
    """

    def paired(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        scan, (drawn, masks) = read_scan(sample.path), drawn_masks(sample)
        frames, walls = scan.frames[cycle_frames(sample, scan)[drawn]], masks_in_scan(masks, scan)
        return np.stack([frames, walls], 1), box_of(scan, walls)

    boxes = []
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as file:
        for pixels, box in parallel_map(paired, cohort.samples, "Preparing frames"):
            file.write(pixels.tobytes())
            boxes += [box] * len(pixels)
        if not boxes:
            return []
        file.flush()
        pairs = np.memmap(file, np.uint8, "r", shape=(len(boxes), 2, SCAN_SIZE, SCAN_SIZE))
    return list(zip(np.asarray(pairs), boxes))
