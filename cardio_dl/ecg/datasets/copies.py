"""Recognise one sheet saved twice, at any size, colour, quality or tilt, by its traces."""

import numpy as np

from cardio_dl.ecg.signals.traces import SAMPLES, Traces, smooth

SAME_SHEET = 0.93


def signature(traces: Traces) -> np.ndarray:
    """A unit vector of the traces' shapes. The dot product of two is their correlation."""
    leads = np.pad(traces.leads, ((0, 0), (0, SAMPLES)), constant_values=np.nan)[:, :SAMPLES]
    waves = np.nan_to_num(smooth(leads, 0.02) - smooth(leads, 0.3))
    shapes = np.arcsinh(waves[:, ::4] / 0.1).ravel()
    return shapes / (np.linalg.norm(shapes) + 1e-6)


def first_copies(signatures: np.ndarray) -> np.ndarray:
    """For each of (n, d) signatures, the number of the first that shows the same sheet."""
    first = np.arange(len(signatures))
    for index, one in enumerate(signatures):
        if len(earlier := np.flatnonzero(signatures[:index] @ one > SAME_SHEET)):
            first[index] = first[earlier[0]]
    return first
