"""End-diastole and end-systole, from a curve of the ventricle's size."""

from itertools import pairwise

import numpy as np

from cardio_dl.errors import Rejected


def find_beats(size: np.ndarray) -> np.ndarray:
    """(beats, 3): the frames of end-diastole, end-systole and the next end-diastole."""
    low, high = size.min(), size.max()
    level = (size - low) / (high - low + 1e-9)
    full = np.flatnonzero(level > 0.65)
    runs = np.split(full, 1 + np.flatnonzero([level[a:b].min() < 0.35 for a, b in pairwise(full)]))
    peaks = [run[level[run].argmax()] for run in runs if len(run)]
    beats = [(a, a + level[a:b].argmin(), b) for a, b in pairwise(peaks)]
    if not beats:
        raise Rejected("The clip holds less than one whole heartbeat.")
    return np.array(beats)
