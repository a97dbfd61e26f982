"""B-mode frames and wall masks of a phantom heart."""

import cv2
import numpy as np

from cardio_dl.cohorts.segments import View
from cardio_dl.echo.datasets.phantom_heart import STEPS, Heart

# Brightness before speckle, where 1 is white.
_BLOOD, _SURROUNDINGS = 0.06, 0.2
# OpenCV draws at fractions of a pixel given as this many binary places.
_PLACES = 4


def frames(heart: Heart) -> np.ndarray:
    """uint8 (frames, height, width). Speckle moves with the tissue, under fresh noise."""
    random = np.random.default_rng([heart.seed, *heart.view.encode()])
    height, width = heart.height, heart.width
    y, x = np.mgrid[:height, :width].astype(np.float32)
    grid = np.dstack([x, y])
    tissue = _anatomy(heart) * (0.25 + 0.75 * _speckle(random, height, width))
    noise = 0.05 * (_speckle(random, 2 * height, 2 * width) - 1)
    gain = 255 * heart.draw("gain", 0.85, 1.2) * _sector(heart, x, y)
    marks = _marks(heart)

    result = np.empty((len(heart.contraction), height, width), np.uint8)
    for frame, amount, leaflets in zip(result, heart.contraction, _leaflets(heart)):
        origins = cv2.scaleAdd(heart.origins, amount, grid)
        echo = cv2.remap(tissue, origins, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        cv2.polylines(echo, list(leaflets), False, 0.5, max(height // 128, 1), shift=_PLACES)
        top, left = random.integers((height, width))
        echo += noise[top : top + height, left : left + width]
        cv2.max(cv2.multiply(echo, gain, dtype=cv2.CV_8U), marks, dst=frame)
    return result


def masks(heart: Heart, shape: tuple[int, int] | None = None) -> np.ndarray:
    """The wall, bool (frames, height, width), or stretched to another (height, width)."""
    height, width = shape or (heart.height, heart.width)
    outlines = np.concatenate([heart.endocardium, heart.epicardium[:, ::-1]], axis=1)
    # Drawn at thrice the size, since OpenCV also fills the pixels that an outline merely touches.
    outlines = (outlines + 0.5) * [3 * width / heart.width, 3 * height / heart.height] - 0.5
    result = np.empty((len(outlines), height, width), bool)
    for mask, outline in zip(result, _fixed(outlines)):
        large = np.zeros((3 * height, 3 * width), np.uint8)
        mask[...] = cv2.fillPoly(large, [outline], 1, shift=_PLACES)[1::3, 1::3]
    return result


def chambers(heart: Heart) -> np.ndarray:
    """uint8 (frames, height, width): 1 for the cavity, 2 for the wall and 3 for the atrium."""
    outer, turn = heart.layers[1], np.linspace(0, 2 * np.pi, 40)
    middle = (outer[0, 0] + outer[-1, 0]) / 2
    atrium = heart.follow(
        heart.place(np.c_[middle + 0.24 * np.cos(turn), 1.25 + 0.3 * np.sin(turn)])
    )
    result = np.zeros((len(atrium), heart.height, heart.width), np.uint8)
    for label, outlines in ((3, atrium), (2, heart.epicardium), (1, heart.endocardium)):
        for frame, outline in zip(result, _fixed(outlines)):
            cv2.fillPoly(frame, [outline], label, shift=_PLACES)
    for frame, outline in zip(result, _fixed(heart.endocardium)):
        cv2.line(frame, outline[0], outline[-1], 1, 3, shift=_PLACES)  # No wall spans the valve.
    return result


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.round(points * 2**_PLACES).astype(np.int32)


def _speckle(random: np.random.Generator, height: int, width: int) -> np.ndarray:
    """The envelope of random scatterers under a beam that is wider than its pulse; mean 1."""
    echoes = random.standard_normal((height, width, 2), np.float32)
    echoes = cv2.GaussianBlur(echoes, (0, 0), sigmaX=1.5, sigmaY=0.8)
    envelope = np.hypot(echoes[..., 0], echoes[..., 1])
    return envelope / envelope.mean()


def _anatomy(heart: Heart) -> np.ndarray:
    """Brightness at end-diastole, float32 (height, width)."""
    image = np.full((heart.height, heart.width), _SURROUNDINGS, np.float32)
    inner, outer = heart.layers
    (left, _), (right, _) = outer[0], outer[-1]

    def fill(outline: np.ndarray, brightness: float) -> None:
        cv2.fillPoly(image, [_fixed(heart.place(outline))], brightness, shift=_PLACES)

    def oval(x: float, y: float, across: float, along: float, brightness: float) -> None:
        turn = np.linspace(0, 2 * np.pi, 40)
        fill(np.c_[x + across * np.cos(turn), y + along * np.sin(turn)], brightness)

    middle = (left + right) / 2
    oval(middle, 1.3, 0.36, 0.36, 0.5)
    if heart.view == View.A4C:
        oval(left - 0.17, 1.3, 0.3, 0.34, 0.45)
        oval(left - 0.1, 0.68, 0.34, 0.44, 0.42)
        oval(left - 0.08, 0.68, 0.27, 0.36, _BLOOD)
        oval(left - 0.16, 1.27, 0.2, 0.23, _BLOOD)
    pericardium = slice(STEPS + 6 if heart.view == View.A4C else 0, None)
    fill(np.r_[outer[pericardium], (outer + 0.3 * (outer - inner))[pericardium][::-1]], 0.4)
    oval(middle, 1.25, 0.24, 0.3, _BLOOD)
    fill(inner, _BLOOD)
    for x, y in ((inner[0] + outer[0]) / 2, (inner[-1] + outer[-1]) / 2):
        oval(x, y + 0.05, 0.06, 0.06, 0.8)

    # The wall is dimmer near the probe and varies along its length, whether or not it is weak.
    shades = [heart.draw(f"shade {k}", 0.5, 0.75) * (0.75 if k == 3 else 1) for k in range(7)]
    for k, shade in enumerate(np.interp(range(2 * STEPS), np.linspace(0, 2 * STEPS, 7), shades)):
        fill(np.r_[inner[k : k + 2], outer[k : k + 2][::-1]], shade)
    return cv2.GaussianBlur(image, (0, 0), heart.height / 170)


def _leaflets(heart: Heart) -> np.ndarray:
    """The mitral valve, (frames, 2 leaflets, hinge and tip, 2): shut in systole."""
    angle = np.interp(heart.phase, [0.42, 0.55, 0.78, 0.88, 1], [0, 1.1, 0.4, 0.8, 0])[:, None]
    hinges = heart.endocardium[:, [0, -1]]
    shut = 0.48 * (hinges[:, ::-1] - hinges)
    raised = shut[..., ::-1] * [[1, -1], [-1, 1]]
    tips = hinges + np.cos(angle)[..., None] * shut + np.sin(angle)[..., None] * raised
    return _fixed(np.stack([hinges, tips], axis=2))


def _sector(heart: Heart, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The beam's strength: 0 outside the fan, and fading towards its sides."""
    across, down = x - heart.width / 2, y - 0.03 * heart.height
    angle = np.abs(np.arctan2(across, down)) / np.radians(heart.draw("fan", 37, 42))
    inside = (angle < 1) & (np.hypot(across, down) < 0.94 * heart.height)
    return (inside * (1 - 0.5 * angle**4)).astype(np.float32)


def _marks(heart: Heart) -> np.ndarray:
    """The grey scale that a scanner prints beside the picture."""
    marks = np.zeros((heart.height, heart.width), np.uint8)
    unit = heart.height // 32
    marks[2 * unit : 9 * unit, -2 * unit : -unit] = np.linspace(255, 0, 7 * unit)[:, None]
    return marks
