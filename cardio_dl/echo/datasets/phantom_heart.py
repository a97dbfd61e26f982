"""The phantom's anatomy and motion, which are the truth that its pictures show.

Tissue seen at pixel x in frame t lay at x + a(t) V(x) at end-diastole, where a runs from 0 there to
1 at end-systole. Points are (x, y) in pixels. Lines of points run from the base on the image's
left, over the apex, to the base on its right.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from cardio_dl.cohorts.segments import SEGMENTS, View
from cardio_dl.echo.anatomy.contour import interpolated, lengths

# Steps of equal end-diastolic length along each side of the endocardium.
STEPS = 28
# Where the segments start and end, in sevenths of a side from the left base.
_SEVENTHS = ((0, 2), (2, 4), (4, 5), (9, 10), (10, 12), (12, 14))
# Healthy tissue at end-systole: shortening along and across the ventricle, and wall thickening.
_ALONG, _ACROSS, _THICKENING = 0.18, 0.17, 0.35


@dataclass(frozen=True)
class Heart:
    """One recording. `seed` draws the size, position, rate and starting phase."""

    seed: int = 0
    view: str = View.A4C
    # `Segment.key` to the share of its healthy contraction that is left, from 0 to 1.
    weak: Mapping[str, float] = field(default_factory=dict)
    height: int = 192
    fps: int = 20
    beats: float = 2.0

    @property
    def width(self) -> int:
        return self.height * 2 // 3 * 2

    def draw(self, name: str, low: float, high: float) -> float:
        """A uniform number that depends on the seed, the view and `name` alone."""
        return np.random.default_rng([self.seed, *(self.view + name).encode()]).uniform(low, high)

    @cached_property
    def period(self) -> int:
        """Frames in a beat."""
        return round(60 * self.fps / self.draw("rate", 62, 92))

    @cached_property
    def end_diastole(self) -> int:
        """The first end-diastolic frame. The others follow every `period` frames."""
        return int(self.draw("phase", 0, 0.8 * min(self.beats - 1, 1)) * self.period)

    @property
    def cycle(self) -> tuple[int, int]:
        return self.end_diastole, self.end_diastole + self.period - 1

    @property
    def end_systole(self) -> int:
        return self.end_diastole + round(0.38 * self.period)

    @cached_property
    def phase(self) -> np.ndarray:
        """(frames,) the share of its beat that has passed."""
        frames = np.arange(round(self.beats * self.period))
        return (frames - self.end_diastole) % self.period / self.period

    @cached_property
    def contraction(self) -> np.ndarray:
        """a(t), (frames,): ejection, early filling, diastasis and the atrial kick."""
        peak = (self.end_systole - self.end_diastole) / self.period
        stage = np.interp(self.phase, [0, peak, 0.68, 0.82, 1], range(5))
        eased = np.floor(stage) + (1 - np.cos(np.pi * (stage % 1))) / 2
        return np.interp(eased, range(5), [0, 1, 0.22, 0.18, 0])

    @cached_property
    def length(self) -> float:
        """Of the cavity at end-diastole, in pixels."""
        return self.height * self.draw("length", 0.44, 0.54)

    @cached_property
    def _pose(self) -> tuple[np.ndarray, np.ndarray]:
        tilt = np.radians(self.draw("tilt", -3, 10))
        turn = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
        offset = np.array([self.draw("x", -0.025, 0.015), self.draw("y", 0.19, 0.24)])
        return turn * self.length, offset * self.height + [self.width / 2, 0]

    def place(self, points: np.ndarray) -> np.ndarray:
        """From the ventricle's own axes (apex at 0, base at y = 1) to pixels."""
        turn, apex = self._pose
        return points @ turn + apex

    @cached_property
    def layers(self) -> tuple[np.ndarray, np.ndarray]:
        """Endocardium and epicardium at end-diastole in the ventricle's axes, (points, 2) each."""
        angle = np.linspace(0, self.draw("taper", 1.7, 1.95), 200)
        sides = []
        for half_width in (-self.draw("left", 0.2, 0.26), self.draw("right", 0.25, 0.31)):
            x, y = half_width * np.sin(angle) ** 0.9, (1 - np.cos(angle)) / (1 - np.cos(angle[-1]))
            side = np.c_[x, y]
            arc = lengths(side)
            sides.append(interpolated(np.linspace(0, arc[-1], STEPS + 1), arc, side))
        inner = np.r_[sides[0][:0:-1], sides[1]]
        return inner, inner + self.draw("wall", 0.1, 0.125) * _outward(inner)

    @property
    def spans(self) -> dict[str, slice]:
        """`Segment.key` to its points, both ends included."""
        return {
            segment.key: slice(start * STEPS // 7, end * STEPS // 7 + 1)
            for segment, (start, end) in zip(SEGMENTS[View(self.view)], _SEVENTHS)
        }

    def _contracted(self) -> tuple[np.ndarray, np.ndarray]:
        """`layers` at end-systole."""
        known = np.full(2 * STEPS + 1, np.nan)
        for key, span in self.spans.items():
            known[span] = np.fmin(known[span], self.weak.get(key, 1.0))
        places = np.flatnonzero(np.isfinite(known))
        vigour = self.draw("vigour", 0.88, 1.1)

        def force(reach: int) -> np.ndarray:
            """Each point's contraction, tethered to `reach` neighbours on either side."""
            padded = np.interp(np.arange(-reach, len(known) + reach), places, known[places])
            window = np.hanning(2 * reach + 3)[1:-1]
            return vigour * np.convolve(padded, window / window.sum(), "valid")

        along, across = force(1), force(6)
        inner, outer = self.layers
        x, y = ((inner + outer) / 2).T
        depth = np.r_[0, np.cumsum(np.diff(y) * (1 - _ALONG * (along[1:] + along[:-1]) / 2))]
        middle = np.c_[x * (1 - _ACROSS * across), depth - depth[STEPS] + y[STEPS]]
        half = (outer - inner) / 2 * (1 + _THICKENING * across[:, None])
        return middle - half, middle + half

    @cached_property
    def origins(self) -> np.ndarray:
        """V, float32 (height, width, 2): a thin-plate spline through the wall's motion."""
        # The chest wall and the back of the atria stay where they are.
        still = np.array([[-0.7, -0.3], [0, -0.35], [0.7, -0.3], [-1.3, 0.8], [1.1, 0.8]])
        still = np.r_[still, [[-0.8, 1.7], [0, 1.75], [0.8, 1.7]]]
        before, after = (
            self.place(np.r_[inner[::2], outer[::2], still])
            for inner, outer in (self.layers, self._contracted())
        )
        rows, columns = 48, 64
        y, x = np.mgrid[:rows, :columns] + 0.5
        grid = np.c_[x.ravel() * self.width / columns, y.ravel() * self.height / rows] - 0.5
        coarse = RBFInterpolator(after, before - after, kernel="thin_plate_spline")(grid)
        coarse = coarse.reshape(rows, columns, 2).astype(np.float32)
        return cv2.resize(coarse, (self.width, self.height), interpolation=cv2.INTER_CUBIC)

    def follow(self, points: np.ndarray) -> np.ndarray:
        """Where the tissue at end-diastolic `points`, (n, 2), is in each frame: (frames, n, 2)."""
        amounts = self.contraction[:, None, None]
        now = np.repeat(points[None], len(amounts), axis=0).astype(np.float32)
        for _ in range(20):
            shift = cv2.remap(self.origins, now, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            now += 0.7 * (points - amounts * shift - now)
        return now.astype(float)

    @cached_property
    def endocardium(self) -> np.ndarray:
        """Material points, (frames, 57, 2). The apex is point 28."""
        return self.follow(self.place(self.layers[0]))

    @cached_property
    def epicardium(self) -> np.ndarray:
        return self.follow(self.place(self.layers[1]))

    @cached_property
    def midwall(self) -> np.ndarray:
        return self.follow(self.place(np.mean(self.layers, axis=0)))

    @cached_property
    def strain(self) -> dict[str, np.ndarray]:
        """`Segment.key` to mid-wall longitudinal strain, (L - L_ED) / L_ED, for each frame."""
        own = {key: lengths(self.midwall[:, span])[:, -1] for key, span in self.spans.items()}
        return {key: length / length[self.end_diastole] - 1 for key, length in own.items()}


def _outward(line: np.ndarray) -> np.ndarray:
    tangent = np.gradient(line, axis=0)
    return tangent[:, ::-1] * [1, -1] / np.linalg.norm(tangent, axis=1, keepdims=True)
