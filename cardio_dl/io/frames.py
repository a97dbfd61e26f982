"""A decoded clip, the limits on its size, and the conversions that every reader shares."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cardio_dl.errors import InputError

MAX_FRAMES = 5_000
MAX_FRAME_PIXELS = 64_000_000
MAX_CLIP_PIXELS = 1_000_000_000
# The values of a mask of the left heart, as in CAMUS.
CHAMBER_LABELS = {"cavity": 1, "myocardium": 2, "atrium": 3}


@dataclass(frozen=True)
class Clip:
    """Frames as a viewer would show them, on the file's own pixel grid."""

    # uint8: luma (frames, height, width), or RGB (frames, height, width, 3).
    frames: np.ndarray
    # Frames per second, where the file says.
    fps: float | None = None
    # A pixel's height over its width.
    aspect: float = 1.0
    # A pixel's width in millimetres, where the file says.
    spacing: float | None = None
    # What DICOM's tags say that it shows: `a4c`, `a2c`, `other`, `colour`, `m_mode`, `spectral`
    # or `split`.
    tagged: str | None = None
    # The RGB frames `spread(len(frames), previews)` of a grey clip, if `read_clip` was asked.
    previews: np.ndarray | None = None


def spread(frames: int, count: int) -> np.ndarray:
    """Up to `count` frame numbers: the middles of equal parts of a clip."""
    return np.unique((np.arange(count) + 0.5) * frames // max(count, 1)).astype(int)


def check_size(path: Path, count: int, height: int, width: int) -> None:
    """Refuse a clip from the sizes in its header, before any memory is set aside for it."""
    if count > MAX_FRAMES:
        raise InputError(
            f"{path} has over {MAX_FRAMES:,} frames, the limit. Cut it to a few beats."
        )
    if height * width > MAX_FRAME_PIXELS:
        raise InputError(
            f"{path} is {width} x {height} pixels, and the limit is {MAX_FRAME_PIXELS:,} a frame. "
            "Export it smaller."
        )
    if count * height * width > MAX_CLIP_PIXELS:
        raise InputError(
            f"{path} has {count:,} frames of {width} x {height} pixels, and the limit is "
            f"{MAX_CLIP_PIXELS:,} pixels a clip. Cut it to a few beats, or export it smaller."
        )


def mean_interval(intervals: np.ndarray) -> float:
    """The time from one frame to the next, leaving out a pause at the end of the clip."""
    paused = intervals[-1] > 3 * np.median(intervals)
    return float(intervals[: -1 if paused else None].mean())


def allocate(count: int, height: int, width: int, color: bool) -> np.ndarray:
    return np.empty((count, height, width, 3) if color else (count, height, width), np.uint8)


def to_bytes(values: np.ndarray) -> np.ndarray:
    """Intensities of any type as uint8.

    Values that already span part of 0 to 255 are kept. Any others, such as 12-bit counts or
    fractions of 1, are stretched over the whole clip, so that frames stay comparable.
    """
    if values.dtype == np.uint8:
        return values
    low, high = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
    if low >= 0 and 1 < high <= 255:
        low, high = 0, 255
    gain = 255 / (high - low) if high > low else 0
    result = np.empty(values.shape, np.uint8)
    for source, target in zip(values, result):
        target[...] = np.nan_to_num((source.astype(np.float32) - low) * gain + 0.5)
    return result


def as_asked(frame: np.ndarray, color: bool) -> np.ndarray:
    """One grey or RGB frame as RGB, or as luma: Y = 0.299 R + 0.587 G + 0.114 B."""
    if (frame.ndim == 3) == color:
        return frame
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB if color else cv2.COLOR_RGB2GRAY)


def all_as_asked(frames: np.ndarray, color: bool) -> np.ndarray:
    """`as_asked` for (frames, height, width[, 3]), in one call on the frames laid end to end."""
    tall = as_asked(np.ascontiguousarray(frames).reshape(-1, *frames.shape[2:]), color)
    return tall.reshape(len(frames), -1, *tall.shape[1:])
