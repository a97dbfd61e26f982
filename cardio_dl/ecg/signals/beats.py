"""Find the heartbeats, and each lead's typical beat, in whichever stretches are present."""

import cv2
import numpy as np

from cardio_dl.ecg.signals.traces import RATE_HZ, Traces, smooth
from cardio_dl.errors import Rejected

BEFORE, AFTER = 60, 100  # samples of a typical beat on either side of the middle of its QRS

_REFRACTORY = int(0.22 * RATE_HZ)
_MIN_BEATS = 2
_MIN_QRS_MV = 0.1
_MAX_SHIFT = 6


def _band(signals: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    return smooth(signals, fine) - smooth(signals, coarse)


def qrs_energy(channels: np.ndarray) -> np.ndarray:
    """(samples,): about 1 in a QRS complex, and 0 where no channel is present.

    Chest leads are larger than limb leads, so each moment is measured against the beats of the
    channels that show it.
    """
    power = smooth(_band(channels, 0.008, 0.035) ** 2, 0.025)
    known = np.isfinite(power)
    usual = np.sort(power)[np.arange(len(power)), (0.96 * known.sum(1)).astype(int)]
    expected = np.nan_to_num(usual) @ known
    return np.sqrt(np.nansum(power, 0) / np.maximum(expected, 0.03 * expected.max() + 1e-9))


def find_beats(traces: Traces) -> np.ndarray:
    """Sample numbers of the QRS complexes. All channels vote."""
    channels = traces.bridged().channels
    band = np.nan_to_num(_band(channels, 0.008, 0.035))
    if np.ptp(band, axis=1).max() < _MIN_QRS_MV:
        raise Rejected("The traces are flat: no heartbeat was found.")
    energy = qrs_energy(channels)
    widest = cv2.dilate(energy[None], np.ones((1, 2 * _REFRACTORY + 1), np.uint8))[0]
    peaks = np.flatnonzero((energy == widest) & (energy > 0.25))
    peaks = peaks[(peaks > _REFRACTORY // 2) & (peaks < len(energy) - 2 * _MAX_SHIFT)]
    if len(peaks) >= _MIN_BEATS:
        peaks = _without_other_waves(peaks, energy[peaks])
    if len(peaks) < _MIN_BEATS:
        raise Rejected(f"Fewer than {_MIN_BEATS} heartbeats were found.")
    return _aligned(_band(channels, 0.008, 0.035), peaks)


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


def _aligned(band: np.ndarray, beats: np.ndarray) -> np.ndarray:
    """Move each beat to where it best matches the median QRS of the channels that show it.

    A rhythm strip is trusted alone, since nothing else keeps a sheet's columns in step.
    """
    half, whole = 16, np.isfinite(band).mean(1) > 0.9
    band = band[whole] if whole.any() else band
    wide = windows(band, beats, half + _MAX_SHIFT, half + _MAX_SHIFT)
    template = np.nan_to_num(median_beat(wide[..., _MAX_SHIFT:-_MAX_SHIFT]))
    shifted = np.lib.stride_tricks.sliding_window_view(np.nan_to_num(wide), 2 * half, axis=-1)
    return beats + np.einsum("cbst,ct->bs", shifted, template).argmax(axis=1) - _MAX_SHIFT


def windows(signals: np.ndarray, beats: np.ndarray, before: int, after: int) -> np.ndarray:
    """(channels, beats, before + after): the stretch around each beat, NaN beyond the ends."""
    padded = np.pad(signals, ((0, 0), (1, 1)), constant_values=np.nan)
    return padded.take(beats[:, None] + np.arange(1 - before, 1 + after), 1, mode="clip")


def median_beat(cut: np.ndarray) -> np.ndarray:
    """The median over `windows`' beats, leaving out NaN. NumPy's own takes far longer."""
    count = np.isfinite(cut).sum(1, keepdims=True)
    middle = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], 1)
    return np.take_along_axis(np.sort(cut, 1), middle, 1).mean(1)


def heart_rate(beats: np.ndarray) -> float:
    """Beats a minute, from the mean interval."""
    return float(60 * RATE_HZ / np.diff(beats).mean())


def typical_beats(leads: np.ndarray, beats: np.ndarray) -> np.ndarray:
    """(12, BEFORE + AFTER) in mV: the median of each lead's beats. All 0 if no QRS of it shows.

    Every record is brought to one bandwidth, so that the machine's filter setting does not show.
    Zero is the level just before the QRS. An early beat counts only where a lead shows no other.
    """
    cut = windows(_band(leads, 0.005, 0.5), beats, BEFORE, AFTER)
    intervals = np.diff(beats)
    timely = median_beat(cut[:, np.r_[True, intervals > 0.8 * np.median(intervals)]])
    typical = np.zeros(timely.shape, np.float32)
    for target, lead in zip(typical, np.where(np.isnan(timely), median_beat(cut), timely)):
        if (seen := np.isfinite(lead))[BEFORE - 10 : BEFORE + 10].mean() >= 0.8:
            target[:] = np.interp(np.arange(len(lead)), np.flatnonzero(seen), lead[seen])
    onset, _ = qrs_bounds(typical)
    return typical - typical[:, onset - 3 : onset + 1].mean(axis=1, keepdims=True)


def qrs_bounds(typical: np.ndarray) -> tuple[int, int]:
    """Onset and end (the J point) of the QRS, where the leads' joint speed falls away."""
    speed = smooth(np.sqrt((np.gradient(typical, axis=1) ** 2).sum(axis=0))[None], 0.005)[0]
    peak = speed[BEFORE - 12 : BEFORE + 12].max()
    earlier, later = speed[BEFORE - 4 : BEFORE - 24 : -1], speed[BEFORE + 4 : BEFORE + 28]
    back, on = (int((s <= s.min() + 0.1 * (peak - s.min())).argmax()) for s in (earlier, later))
    return BEFORE - 4 - back, BEFORE + 4 + on
