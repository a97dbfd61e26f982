"""Find the heartbeats on a digitised sheet, and each lead's typical beat."""

import cv2
import numpy as np

from cardio_dl.ecg.digitiser.digitise import LABEL_SAMPLES, PANEL_SAMPLES, RATE_HZ, SAMPLES
from cardio_dl.ecg.digitiser.layout import COLUMNS
from cardio_dl.errors import Rejected

BEFORE, AFTER = 60, 100  # samples of a typical beat on either side of the middle of its QRS

_REFRACTORY = int(0.22 * RATE_HZ)
_MIN_BEATS = 3
_MIN_QRS_MV = 0.1
_EDGE = 6  # samples beside a panel's end, where a separator hides the trace
_MAX_SHIFT = 6


def smooth(signals: np.ndarray, seconds: float) -> np.ndarray:
    """Gaussian low-pass along the rows of (rows, samples), with a sigma of `seconds`."""
    kernel = cv2.getGaussianKernel(int(6 * seconds * RATE_HZ) | 1, seconds * RATE_HZ, cv2.CV_32F)
    return cv2.filter2D(signals.astype(np.float32), -1, kernel.T, borderType=cv2.BORDER_REFLECT)


def _band(rows: np.ndarray, fine: float, coarse: float, pieces: int) -> np.ndarray:
    """Band-pass each of a row's `pieces` alone, so that the step between two leads is no wave."""
    cut = rows.reshape(len(rows) * pieces, -1)
    return (smooth(cut, fine) - smooth(cut, coarse)).reshape(rows.shape)


def find_beats(rows: np.ndarray) -> np.ndarray:
    """Sample numbers of the QRS complexes. All four rows vote, since they are simultaneous."""
    band = np.vstack([_band(rows[:-1], 0.008, 0.035, COLUMNS), _band(rows[-1:], 0.008, 0.035, 1)])
    if np.ptp(band, axis=1).max() < _MIN_QRS_MV:
        raise Rejected("The traces are flat: no heartbeat was found.")
    power = (band**2).sum(axis=0).reshape(COLUMNS, PANEL_SAMPLES)
    # Chest leads are larger than limb leads, so each column is measured against its own beats.
    power /= np.percentile(smooth(power, 0.025), 96, axis=1, keepdims=True) + 1e-9
    energy = np.sqrt(smooth(power.reshape(1, -1), 0.025)[0])
    widest = cv2.dilate(energy[None], np.ones((1, 2 * _REFRACTORY + 1), np.uint8))[0]
    peaks = np.flatnonzero((energy == widest) & (energy > 0.25))
    peaks = peaks[(peaks > _REFRACTORY // 2) & (peaks < SAMPLES - 2 * _EDGE)]
    if len(peaks) >= _MIN_BEATS:
        peaks = _without_other_waves(peaks, energy[peaks])
    if len(peaks) < _MIN_BEATS:
        raise Rejected(f"Fewer than {_MIN_BEATS} heartbeats were found.")
    return _aligned(band[-1], peaks)


def _without_other_waves(peaks: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Drop T waves and noise: weak peaks, unless they fill a gap in the rhythm."""
    strong = heights > 0.62 * np.percentile(heights, 75)
    if strong.sum() < _MIN_BEATS:
        return peaks[strong]
    usual = np.median(np.diff(peaks[strong]))
    for weak in sorted(np.flatnonzero(~strong), key=lambda index: -heights[index]):
        between = strong[:weak].any() and strong[weak:].any()
        strong[weak] = between and np.abs(peaks[strong] - peaks[weak]).min() > 0.75 * usual
    return peaks[strong]


def _aligned(strip: np.ndarray, beats: np.ndarray) -> np.ndarray:
    """Move each beat to where it best matches the strip's median QRS."""
    half = 16
    wide = windows(strip, beats, half + _MAX_SHIFT, half + _MAX_SHIFT)
    template = np.median(wide[:, _MAX_SHIFT:-_MAX_SHIFT], axis=0)
    match = np.lib.stride_tricks.sliding_window_view(wide, 2 * half, axis=1) @ template
    return beats + match.argmax(axis=1) - _MAX_SHIFT


def windows(signals: np.ndarray, beats: np.ndarray, before: int, after: int) -> np.ndarray:
    """(..., beats, before + after): the stretch of (..., samples) around each beat."""
    return signals[..., (beats[:, None] + np.arange(-before, after)).clip(0, SAMPLES - 1)]


def heart_rate(beats: np.ndarray) -> float:
    """Beats a minute, from the mean interval."""
    return float(60 * RATE_HZ / np.diff(beats).mean())


def typical_beats(rows: np.ndarray, beats: np.ndarray) -> np.ndarray:
    """(12, BEFORE + AFTER) in mV: the median of each lead's beats, in the order of `LEADS`.

    Every sheet is brought to one bandwidth, so that the machine's filter setting does not show.
    Zero is the level just before the QRS. Samples under a lead's name or in another panel are left
    out.
    """
    leads = _band(rows[:-1], 0.005, 0.5, COLUMNS)
    times = beats[:, None] + np.arange(-BEFORE, AFTER)
    cut = windows(leads, beats, BEFORE, AFTER)
    typical = []
    for start in range(0, SAMPLES, PANEL_SAMPLES):
        clear = (times >= start + LABEL_SAMPLES) & (times < start + PANEL_SAMPLES - _EDGE)
        if not clear.any():
            raise Rejected("One column of leads holds no heartbeat.")
        seen = np.flatnonzero(clear.any(axis=0))
        median = np.nanmedian(np.where(clear, cut, np.nan)[..., seen], axis=1)
        typical += [np.interp(np.arange(BEFORE + AFTER), seen, lead) for lead in median]
    stacked = np.array(typical, np.float32)
    onset, _ = qrs_bounds(stacked)
    return stacked - stacked[:, onset - 3 : onset + 1].mean(axis=1, keepdims=True)


def qrs_bounds(typical: np.ndarray) -> tuple[int, int]:
    """Onset and end (the J point) of the QRS, where the leads' joint speed falls away."""
    speed = smooth(np.sqrt((np.gradient(typical, axis=1) ** 2).sum(axis=0))[None], 0.005)[0]
    peak = speed[BEFORE - 12 : BEFORE + 12].max()
    earlier, later = speed[BEFORE - 4 : BEFORE - 24 : -1], speed[BEFORE + 4 : BEFORE + 28]
    back, on = (int((s <= s.min() + 0.1 * (peak - s.min())).argmax()) for s in (earlier, later))
    return BEFORE - 4 - back, BEFORE + 4 + on
