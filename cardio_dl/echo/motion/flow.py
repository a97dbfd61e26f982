"""Follow the myocardium through a clip by optical flow."""

from itertools import pairwise

import cv2
import numpy as np

from cardio_dl.echo.anatomy.contour import POINTS, Wall, sample
from cardio_dl.echo.anatomy.framing import box_map, crop
from cardio_dl.echo.motion.cycle import Beat
from cardio_dl.echo.motion.kinematics import cavity_volume, long_axis
from cardio_dl.errors import Rejected

# Finer crops follow speckle that does not last from one frame to the next, and track worse.
# Coarser ones are quicker, and cost about 0.01 of AUC.
_SIZE = 128
# Where flow is read across the wall: 0 is the endocardium and 1 the epicardium.
_LAYERS = np.array([-0.2, 0.1, 0.4, 0.7])[:, None]
# The reach, in border points, over which neighbouring tissue is taken to move alike.
_REACH = 3.0
# The least swing, in log volume, that passes for a heartbeat.
_FAINTEST_BEAT = 0.04
# In more frames than this, a few beats, a trend in size is drift. Left in, it would dwarf a beat.
_LONG = 50
# The farthest, in ventricle lengths, that tissue may end a beat from where it began it.
_MOST_DRIFT = 0.2


def _local_lines(reach: float) -> np.ndarray:
    """The matrix that smooths along a border by local linear regression, unbiased at its ends."""
    offset = np.arange(POINTS) - np.arange(POINTS)[:, None]
    kernel = np.exp(-0.5 * (offset / reach) ** 2)
    s0, s1, s2 = ((kernel * offset**power).sum(1, keepdims=True) for power in range(3))
    return kernel * (s2 - s1 * offset) / (s0 * s2 - s1**2)


# From the flow in each point's layers, (POINTS * layers, 2), to that point's smoothed move.
_SMOOTH = np.repeat(_local_lines(_REACH) / len(_LAYERS), len(_LAYERS), 1).astype(np.float32)


class Tracker:
    """The motion in `box` of a scan's `frames`. Points go in and come out in the scan's pixels."""

    def __init__(self, frames: np.ndarray, box: np.ndarray) -> None:
        self.frames, self._to_scan = frames, box_map(box, _SIZE)
        self._crops = [
            cv2.resize(doubled, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
            for doubled in crop(frames, box, 2 * _SIZE)
        ]
        search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        search.setFinestScale(0)
        search.setGradientDescentIterations(12)
        search.setVariationalRefinementIterations(0)
        self._flows = [search.calc(now, then, None) for now, then in pairwise(self._crops)]

    def _layers(self, wall: Wall) -> np.ndarray:
        """Points across the wall, (POINTS, layers, 2), in the crop's pixels."""
        layers = wall.inner[:, None] * (1 - _LAYERS) + wall.outer[:, None] * _LAYERS
        return ((layers - self._to_scan[:2, 2]) / self._to_scan[0, 0]).astype(np.float32)

    def _move(self, step: int, layers: np.ndarray) -> np.ndarray:
        """How the tissue at `layers` moves from frame `step` to the next, (POINTS, 1, 2)."""
        flow = sample(self._flows[step], layers)
        return (_SMOOTH @ flow.reshape(-1, 2))[:, None]

    def size(self, wall: Wall) -> np.ndarray:
        """The cavity's log volume in each frame, summed from the flow through a fixed `wall`."""
        layers = self._layers(wall)
        still = layers.mean(1, float)
        moved = still + np.stack([self._move(t, layers)[:, 0] for t in range(len(self._flows))])
        size = np.r_[0, np.cumsum(_log_size(moved) - _log_size(still))]
        if len(size) > _LONG:
            frames = np.arange(len(size))
            size -= np.polyfit(frames, size, 1)[0] * frames
        if np.ptp(size) < _FAINTEST_BEAT:
            raise Rejected("The heart does not beat in this clip. Is it frozen?")
        return size

    def likeness(self, frame: int) -> float:
        """Larger the more that a frame looks like the last one."""
        return -cv2.norm(self._crops[frame], self._crops[-1], cv2.NORM_L1)

    def follow(self, wall: Wall, beat: Beat) -> tuple[np.ndarray, float]:
        """The tissue that starts `beat` in `wall`, (steps + 1, POINTS, 2), and its drift.

        A beat is a closed loop, so it is tracked both ways round from end-diastole. Each way is
        trusted near its own start, which cancels the drift: the mean gap, in ventricle lengths,
        that the forward track leaves.
        """
        forward, backward = [self._layers(wall)], [self._layers(wall)]
        for step in beat.steps:
            forward.append(forward[-1] + self._move(step, forward[-1]))
        for step in beat.steps[::-1]:
            # The flow is given where the tissue was, so find that place first.
            guess = backward[-1] - self._move(step, backward[-1])
            backward.append(backward[-1] - self._move(step, guess))
        ahead, behind = np.mean(forward, 2), np.mean(backward[::-1], 2)
        gap = np.linalg.norm(ahead[-1] - ahead[0], axis=1).mean()
        drift = float(gap / np.linalg.norm(long_axis(ahead[0])))
        if drift > _MOST_DRIFT:
            raise Rejected("Tracking was lost: the wall does not come back to where it started.")
        share = np.linspace(0, 1, len(ahead))[:, None, None]
        blended = ahead * (1 - share) + behind * share
        return blended * self._to_scan[0, 0] + self._to_scan[:2, 2], drift


def _log_size(borders: np.ndarray) -> np.ndarray:
    """Log volume, judged half from the cavity's area and half from its length."""
    length = np.linalg.norm(long_axis(borders), axis=-1)
    return np.log(cavity_volume(borders) * length**3) / 2
