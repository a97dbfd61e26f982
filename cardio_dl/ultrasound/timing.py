"""Time from the pictures alone: which frames are new, and after how many the heart repeats."""

from itertools import pairwise

import cv2
import numpy as np

from cardio_dl.io.frames import spread

# A frame that differs from the one before by less than this share of the usual change is a repeat.
_REPEAT = 0.25
# In a progressive clip, the two gaps that `fields` measures are equal to within 2%.
_COMBED = 1.06
# The least correlation, and share of the highest one, that passes for the heart's repetition.
_LEAST_PEAK, _LEAST_SHARE = 0.12, 0.35
# No heart repeats itself so exactly: a clip that does is played in a loop.
_LOOPED = 0.85
_SHORTEST_PERIOD = 4


def lit_frames(frames: np.ndarray) -> np.ndarray:
    """The numbers of the frames that show the clip's picture, and no blank screen or title."""
    step = max(frames.shape[1] // 32, 1)
    small = frames[:, ::step, ::step].reshape(len(frames), -1).astype(np.float32)
    small -= small.mean(1, keepdims=True)
    likeness = small @ np.median(small, 0)
    return np.flatnonzero(likeness >= 0.4 * np.median(likeness))


def fields(frames: np.ndarray, sector: np.ndarray) -> np.ndarray:
    """An interlaced clip's fields in order, each drawn at full height. Otherwise `frames`."""
    (left, top), (right, bottom) = np.maximum(sector.min(0), 0), sector.max(0)
    rows = slice(int(top) // 2 * 2, min(int(bottom), frames.shape[1]) // 2 * 2)
    own = frames[:, rows, int(left) : int(right) : 8]
    if len(frames) < 2 or own.shape[1] < 16 or not own.size:
        return frames
    at = spread(len(frames) - 1, 8)
    now, then = own[at].astype(np.int16), own[at + 1].astype(np.int16)
    # A field is one step before the other field of the next frame if it came second, or else three.
    change = np.abs(2 * now[:, 1:-1] - then[:, :-2] - then[:, 2:])
    gaps = [change[:, row::2].mean() for row in (0, 1)]
    if max(gaps) <= _COMBED * min(gaps):
        return frames
    first = int(np.argmin(gaps))
    result = np.empty((len(frames), 2, *frames.shape[1:]), np.uint8)
    for pair, frame in zip(result, frames):
        for target, row in zip(pair, (first, 1 - first)):
            stretch = np.array([[1.0, 0, 0], [0, 2, row]])
            cv2.warpAffine(
                frame[row::2], stretch, frame.shape[::-1], target, borderMode=cv2.BORDER_REPLICATE
            )
    return result.reshape(-1, *frames.shape[1:])


def new_frames(frames: np.ndarray) -> np.ndarray:
    """The numbers of the frames that repeat no earlier one, as frozen and doubled frames do."""
    changes = np.sort([cv2.norm(a, b, cv2.NORM_L1) for a, b in pairwise(frames)] or [0.0])
    # Weighted by size, so that the repeats themselves do not count, however many there are.
    usual = changes[np.searchsorted(changes.cumsum(), 0.4 * changes.sum())]
    kept = [0]
    for number, frame in enumerate(frames[1:], 1):
        if cv2.norm(frames[kept[-1]], frame, cv2.NORM_L1) > _REPEAT * usual:
            kept.append(number)
    return np.array(kept)


def frame_interval(times: np.ndarray) -> float:
    """The mean time from one new frame to the next, leaving out pauses."""
    gaps = np.diff(times)
    return float(gaps[gaps <= 3 * np.median(gaps)].mean())


def period(frames: np.ndarray) -> float | None:
    """The frames in a heartbeat, or None if the clip does not repeat itself.

    It is the first clear peak in the autocorrelation of the changes between frames. Breathing and
    a sliding probe, which hide the repetition of the frames themselves, hardly show in those. An
    uneven rhythm smears the peak, so changes over several frames are tried next.
    """
    small = np.stack(
        [cv2.resize(f, (20, 20), interpolation=cv2.INTER_AREA).ravel() for f in frames[:600]]
    )
    for span in (1, 3, 9):
        if len(small) < 10 * span:
            break
        changes = small[span:] - small[:-span].astype(np.float32)
        changes -= changes.mean(0)
        products, count = changes @ changes.T, len(changes)
        energy = products.diagonal().cumsum()
        later = energy[-1] - np.r_[0, energy[:-1]]
        lags = np.arange(count)
        likeness = np.array([products.trace(lag) for lag in lags]) / np.sqrt(
            later * energy[::-1] + 1e-9
        )
        # Few pairs of frames lie far apart, so chance makes peaks there.
        sure = likeness * (count - lags) / (count - lags + 4 * span)
        peaks = 1 + np.flatnonzero(
            (likeness[1:-1] > likeness[:-2]) & (likeness[1:-1] >= likeness[2:])
        )
        peaks = peaks[(peaks >= _SHORTEST_PERIOD * span) & (peaks > np.argmax(likeness < 0))]
        clear = peaks[
            sure[peaks] >= max(_LEAST_PEAK * span**0.3, _LEAST_SHARE * sure[peaks].max(initial=0))
        ]
        if len(clear):
            # A broad peak has ripples on its flank.
            lag = max(clear[clear < 1.4 * clear[0]], key=sure.__getitem__)
            before, top, after = likeness[lag - 1 : lag + 2]
            if top > _LOOPED and (within := period(frames[:lag])):
                return within
            return float(lag + (after - before) / (2 * (2 * top - before - after)))
    return None
