"""What the heart finder is shown of a clip, and what its outputs mean."""

from dataclasses import dataclass

import cv2
import numpy as np

from cardio_dl.cohorts.segments import View
from cardio_dl.core.network import Network, softmax
from cardio_dl.io.frames import Clip
from cardio_dl.ultrasound.sector import warp, window_map

SIZE, MAP_SIZE, PREVIEWS = 128, 32, 8
# The axes of a picture that each way of lying reverses: none, mirrored, apex down, and both.
FLIPS = ((), (1,), (0,), (0, 1))
# What can be seen besides an apical view, in a reason's words.
OTHERS = {
    "other": "another view of the heart, such as a parasternal or subcostal one",
    "not_heart": "no heart: perhaps lung, or a vessel",
    "colour": "colour Doppler",
    "m_mode": "M-mode",
    "spectral": "spectral Doppler",
    "split": "a split screen",
}
# The network's classes: each apical view as it can lie, and then the others.
CLASSES = (*(view.value for view in View for _ in FLIPS), *OTHERS)
_APICAL = len(View) * len(FLIPS)
_MARGIN = 1.2
# The least probability at which the finder is believed.
SURE = 0.8
# It trains on all FLIPS alike, but most clips lie upright.
_LIKELIER = (4, 1, 1, 1)


@dataclass(frozen=True)
class Sighting:
    """What the finder makes of a clip."""

    # Of `a4c`, `a2c` and each of OTHERS.
    probabilities: dict[str, float]
    # The axes of a frame that must be reversed to bring it upright.
    flip: tuple[int, ...]
    # The probability that it is an apical view, and lies that way.
    sureness: float
    # Outlines, (points, 2) as x, y in the file's pixels. The ventricle's may be empty.
    sector: np.ndarray
    ventricle: np.ndarray

    @property
    def seen(self) -> str:
        """An apical view only if that is likelier than all else together."""
        apical = sum(self.probabilities[view] for view in View) > 0.5
        return str(max(View if apical else OTHERS, key=self.probabilities.__getitem__))


def framed(
    frames: np.ndarray, sector: np.ndarray, aspect: float, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """A square around the sector in each frame, and the 3x3 map from its pixels to the frame's.

    Nothing is masked, and there is a margin: a dark near field can be missing from `sector`.
    """
    (left, top), (right, bottom) = sector.min(0), sector.max(0) + 1
    side = _MARGIN * max((right - left) / aspect * 0.8, bottom - top)
    window = ((left + right - side * aspect) / 2, (top + bottom - side) / 2, side * aspect, side)
    doubled = [warp(frame, window_map(*window, 2 * size), (2 * size, 2 * size)) for frame in frames]
    squares = [cv2.resize(one, (size, size), interpolation=cv2.INTER_AREA) for one in doubled]
    return np.stack(squares), window_map(*window, size)


def flipped(picture: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """`np.flip` as a copy, which OpenCV makes many times sooner."""
    return cv2.flip(picture, axes[0] if len(axes) == 1 else -1) if axes else picture


def network_input(picture: np.ndarray) -> np.ndarray:
    """An RGB square at full contrast, (3, size, size) in [0, 1]."""
    levels = np.sort(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[::4, ::4], None)
    white = np.float32(max(levels[-len(levels) // 100], 0.1 * levels[-1], 1e-3))
    return np.minimum(picture / white, 1).transpose(2, 0, 1)


def sight(network: Network, clip: Clip, sector: np.ndarray) -> Sighting:
    """Each of the clip's previews is shown another way round, and their answers are pooled."""
    previews = clip.frames[..., None].repeat(3, -1) if clip.previews is None else clip.previews
    squares, to_frame = framed(previews, sector, clip.aspect, SIZE)
    lit = squares[:, ::4, ::4].std((1, 2, 3))
    squares = squares[lit >= 0.3 * np.median(lit)]
    turns = np.arange(max(len(squares), len(FLIPS))) % len(FLIPS)
    shown = [flipped(squares[k % len(squares)], FLIPS[turn]) for k, turn in enumerate(turns)]
    outputs = network(np.stack([network_input(picture) for picture in shown]))
    each, maps = softmax(outputs[:, : len(CLASSES)]), outputs[:, len(CLASSES) :]
    for row, turn in zip(each, turns):
        row[:_APICAL] = row[np.arange(_APICAL) ^ turn]
    mean = each.mean(0)
    # Flow can show in one part of the beat alone.
    colour = CLASSES.index("colour")
    flow = np.sort(each[:, colour])[-2:].mean()
    mean *= (1 - flow) / max(1 - mean[colour], 1e-9)
    mean[colour] = flow
    apical = mean[:_APICAL].reshape(len(View), len(FLIPS))
    probabilities = dict(zip([*map(str, View), *OTHERS], [*apical.sum(1), *mean[_APICAL:]]))

    lying = apical.sum(0) * _LIKELIER
    lying *= apical.sum() / lying.sum()

    upright = [np.flip(m.reshape(MAP_SIZE, -1), FLIPS[turn]) for m, turn in zip(maps, turns)]
    inside = cv2.resize(np.mean(upright, 0), (SIZE, SIZE)) > 0
    pieces, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(pieces, key=cv2.contourArea, default=np.empty((0, 2))).reshape(-1, 2)
    return Sighting(
        {name: float(p) for name, p in probabilities.items()},
        FLIPS[lying.argmax()] if lying.max() >= SURE else (),
        float(lying.max()),
        sector,
        outline * to_frame.diagonal()[:2] + to_frame[:2, 2],
    )
