"""Heartbeats, from a curve of the ventricle's size."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cardio_dl.errors import Rejected

# Shares of the deepest fall in size: what counts as a systole, and as the filling that ends one.
_FALL, _RISE = 0.4, 0.28
# A clip that opens on a fall smaller than this share of the next swing opened during systole.
_WHOLE_FALL = 0.72
# So did one whose first step is already this share of the fall's steepest.
_STEEP = 0.8
# How far from its starting size, as a share of its fall, a beat may end.
_CLOSURE = 0.45
# A clip that closes on a fall of this share has run on into the next systole.
_ONSET = 0.15
# Anything shorter is a wobble.
_FEWEST_STEPS = 5


@dataclass(frozen=True)
class Beat:
    """Frame numbers. A beat that the clip cuts short is finished by the same phase of the one
    before, from `rejoin` to `end_diastole`."""

    end_diastole: int
    end_systole: int
    last: int
    rejoin: int

    @property
    def steps(self) -> np.ndarray:
        """The frames t whose moves to t + 1 add up to one closed cycle."""
        return np.r_[self.end_diastole : self.last, self.rejoin : self.end_diastole]


def find_beats(
    size: np.ndarray, likeness: Callable[[int], float] | None = None, period: float | None = None
) -> list[Beat]:
    """Every whole beat. `size` is any curve that rises and falls with the cavity; it may drift.

    `likeness(t)` says how much frame t looks like the last one. The default compares their size.
    Given the heart's `period` in frames, a beat that is far longer or shorter is left out.
    """
    falls = _falls(size)
    if falls and falls[0][0] == 0:
        trough = falls[0][1]
        until = falls[1][1] if len(falls) > 1 else len(size) - 1
        peak = size[trough : until + 1].max()
        swing = peak - size[until if len(falls) > 1 else trough]
        drops = -np.diff(size[: trough + 1])
        under_way = len(falls) > 1 and drops[0] > _STEEP * drops.max()
        if under_way or drops.sum() < _WHOLE_FALL * swing:
            falls.pop(0)
    emptied = [0, *(trough for _, trough in falls)]
    marks = [(_end_diastole(size, since, *fall), fall[1]) for since, fall in zip(emptied, falls)]
    beats = [Beat(start, low, end, start) for (start, low), (end, _) in pairwise(marks)]
    if marks and (last := _last_beat(size, *marks[-1], beats, likeness)):
        beats.append(last)
    beats = [beat for beat in beats if len(beat.steps) >= _FEWEST_STEPS]
    beats = [beat for beat in beats if not period or 0.6 < len(beat.steps) / period < 1.6]
    if not beats:
        raise Rejected("The clip holds less than one whole heartbeat.")
    return beats


def r_wave(size: np.ndarray, beat: Beat) -> int:
    """The frame that a reader of the ECG would call end-diastole.

    The ventricle stays full from the R wave until the aortic valve opens, so this is the frame
    before the fullest if that one is nearly as full.
    """
    fullest = beat.end_diastole
    level = size[fullest] - 0.15 * (size[fullest] - size[beat.end_systole])
    return fullest - 1 if fullest and size[fullest - 1] > level else fullest


def _falls(size: np.ndarray) -> list[tuple[int, int]]:
    """The top and the trough of each large fall."""
    deepest = (np.maximum.accumulate(size) - size).max()
    falls, top, trough = [], 0, None
    for frame, value in enumerate(size):
        if trough is None:
            if value >= size[top]:
                top = frame
            elif size[top] - value > _FALL * deepest:
                trough = frame
        elif value < size[trough]:
            trough = frame
        elif value - size[trough] > _RISE * deepest:
            falls.append((top, trough))
            top, trough = frame, None
    return falls if trough is None else [*falls, (top, trough)]


def _end_diastole(size: np.ndarray, since: int, top: int, trough: int) -> int:
    """The fullest frame shortly before the fall. Drift can make an earlier one look fuller."""
    halfway = top + int(np.argmax(size[top : trough + 1] < (size[top] + size[trough]) / 2))
    start = max(halfway - max(4, trough - halfway + 2), since)
    return start + int(size[start:halfway].argmax())


def _last_beat(
    size: np.ndarray,
    start: int,
    trough: int,
    earlier: list[Beat],
    likeness: Callable[[int], float] | None,
) -> Beat | None:
    last = len(size) - 1
    fall = size[start] - size[trough]
    peak = trough + int(size[trough:].argmax())
    if size[peak] - size[last] > _ONSET * fall and size[start] - size[peak] < _CLOSURE * fall:
        return Beat(start, trough, peak, start)
    reach = start
    if earlier:
        # After a whole beat, a mere stub of the next adds nothing, and a full one needs no help.
        period = start - earlier[-1].end_diastole
        reach = min(period // 3, max(round(1.2 * period) - (last - start), 0))
    # A heart that is still emptying cannot go on from a frame in which it was filling.
    until = start if earlier or trough < last else int(size[: start + 1].argmin())
    alike = [
        frame
        for frame in range(start - reach, until + 1)
        if abs(size[frame] - size[last]) < _CLOSURE * fall and last - frame > 1.6 * (trough - start)
    ]
    if not alike:
        return None
    rejoin = max(alike, key=likeness or (lambda frame: -abs(size[frame] - size[last])))
    return Beat(start, trough, last, rejoin)
