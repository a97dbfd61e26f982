"""Twelve leads in millivolts and seconds, whether they were recorded or read from paper."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
RATE_HZ, SECONDS = 200, 10
SAMPLES = SECONDS * RATE_HZ
# The columns of a traces CSV that hold rhythm strips.
STRIPS = ("rhythm", "rhythm_2", "rhythm_3")
# The six limb leads, as sums of I and II.
LIMBS = np.array([(1, 0), (0, 1), (-1, 1), (-0.5, -0.5), (1, -0.5), (-0.5, 1)], np.float32)
# 2 mm at 25 mm/s.
_BRIDGED = 16


@dataclass(frozen=True)
class Traces:
    """`leads`, (12, samples), and rhythm `strips`, (strips, samples), in mV at RATE_HZ.

    They share one clock, and are NaN wherever nothing was recorded or printed.
    """

    leads: np.ndarray
    strips: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))

    @property
    def channels(self) -> np.ndarray:
        """The leads, and then the strips."""
        return np.vstack([self.leads, *self.strips])

    def bridged(self) -> Traces:
        """With a straight line across each gap of up to _BRIDGED samples."""
        channels = self.channels
        for row in channels:
            known = np.flatnonzero(np.isfinite(row))
            steps = np.diff(known)
            for at in np.flatnonzero((steps > 1) & (steps <= _BRIDGED + 1)):
                start, stop = known[at : at + 2]
                row[start : stop + 1] = np.linspace(row[start], row[stop], stop - start + 1)
        return Traces(channels[: len(LEADS)], channels[len(LEADS) :])

    def csv_rows(self) -> list[dict[str, Any]]:
        """`seconds`, then each lead and strip. There is always a column `rhythm`."""
        blank = dict.fromkeys(["seconds", *LEADS, STRIPS[0]])
        return [
            blank | {"seconds": index / RATE_HZ} | dict(zip((*LEADS, *STRIPS), values))
            for index, values in enumerate(
                self.bridged().channels.T.astype(float).round(3).tolist()
            )
        ]


def smooth(signals: np.ndarray, seconds: float) -> np.ndarray:
    """Gaussian low-pass of (rows, samples) with a sigma of `seconds`. NaN is left out."""
    known = np.isfinite(signals)
    both = np.vstack([np.where(known, signals, 0), known], dtype=np.float32)
    # Three boxes make a wide Gaussian far sooner.
    if (sigma := seconds * RATE_HZ) > 20:
        for _ in range(3):
            both = cv2.blur(both, (round(2 * sigma) | 1, 1), borderType=cv2.BORDER_CONSTANT)
    else:
        both = cv2.GaussianBlur(
            both, (int(6 * sigma) | 1, 1), sigma, borderType=cv2.BORDER_CONSTANT
        )
    return both[: len(known)] / np.where(known, both[len(known) :], np.nan)


def resampled(signals: np.ndarray, factor: float) -> np.ndarray:
    """(rows, samples) with `factor` times the samples. Cubic, and low-passed first if fewer."""
    signals = signals.astype(np.float32)
    if factor < 0.99:
        signals = smooth(signals, 0.3 / factor / RATE_HZ)
    if abs(factor - 1) < 1e-6:
        return signals
    places = np.arange(max(round(signals.shape[1] * factor), 1)) / factor
    before, share = places.astype(int), (places % 1).astype(np.float32)
    a, b, c, d = (signals.take(before + by, 1, mode="clip") for by in (-1, 0, 1, 2))
    # Catmull-Rom's spline.
    return b + share / 2 * (
        c - a + share * (2 * a - 5 * b + 4 * c - d + share * (3 * (b - c) + d - a))
    )
