"""What a wall network is shown: a box in the scan, varied in training."""

import cv2
import numpy as np

from cardio_dl.ultrasound.sector import SCAN_SIZE, Scan, warp, window_map

# A box is a square in a scan: its left, top and side, in pixels.
WHOLE_SCAN = np.array([0.0, 0.0, SCAN_SIZE])
_MARGIN = 1.25
_SHARE_UNZOOMED = 0.2


def box_map(box: np.ndarray, size: int) -> np.ndarray:
    """The 3x3 map from the pixels of a `size` crop to those of the scan."""
    return window_map(box[0], box[1], box[2], box[2], size)


def crop(frames: np.ndarray, box: np.ndarray, size: int) -> np.ndarray:
    to_scan = box_map(box, size)
    return np.stack([warp(frame, to_scan, (size, size)) for frame in frames])


def box_around(wall: np.ndarray) -> np.ndarray:
    """The box that frames a boolean (height, width) mask, in the mask's own pixels."""
    left, top, width, height = cv2.boundingRect(wall.astype(np.uint8))
    side = _MARGIN * max(width, height, 0.2 * len(wall))
    return np.array([left + (width - side) / 2, top + (height - side) / 2, side])


def layout_box(scan: Scan) -> np.ndarray:
    """The box that shows the sector at the size and height that it has in the source frame.

    Reference walls follow that layout: a sector that is drawn small gets relatively thicker ones.
    A frame with wide margins says nothing of that, and is shown as if the sector filled it.
    """
    top, depth = scan.window[[1, 3]]
    if top > 0.18 or depth < 0.7:
        top, depth = 0.02, 0.96
    top, depth = np.clip((top, depth), (-0.04, 0.75), (0.15, 1.04))
    side = 0.92 * SCAN_SIZE / depth
    return np.array([SCAN_SIZE / 2 - 0.48 * side, -top * SCAN_SIZE / depth, side])


def training_view(
    item: tuple[np.ndarray, np.ndarray],
    rng: np.random.Generator | None,
    size: int,
    zoom: bool,
    augment: bool,
    gentle: float,
) -> tuple[np.ndarray, np.ndarray]:
    """An (image, wall) pair, each (1, size, size) in [0, 1].

    `item` is a scan's frame stacked on its wall, (2, SCAN_SIZE, SCAN_SIZE) uint8, and their box.
    The share `gentle` of augmented views gets only a small shake and another gamma.
    """
    (image, wall), box = item
    if zoom and rng and rng.random() < _SHARE_UNZOOMED:
        box = WHOLE_SCAN
    to_scan = box_map(box, size)
    if rng is None or not augment:
        shade = warp(image, to_scan, (size, size)) * np.float32(1 / 255)
    else:
        strength, light = (0.5, _regraded) if gentle and rng.random() < gentle else (1.0, _relit)
        to_scan = to_scan @ (np.eye(3) + strength * (random_affine(rng, size) - np.eye(3)))
        shade = light(warp(image, to_scan, (size, size)), rng)
    return shade[None], warp(wall, to_scan, (size, size))[None] * np.float32(1 / 255)


def random_affine(rng: np.random.Generator, size: int) -> np.ndarray:
    turn, scale, stretch, shear, x, y = rng.normal(0, (0.13, 0.08, 0.07, 0.05, 0.035, 0.035))
    cos, sin = np.cos(turn), np.sin(turn)
    linear = np.exp(scale) * np.array([[cos, -sin], [sin, cos]]) @ [[1 + stretch, shear], [0, 1]]
    random_affine = np.eye(3)
    random_affine[:2, :2] = linear
    random_affine[:2, 2] = size * ((x, y) + (1 - linear.sum(1)) / 2)
    return random_affine


def _regraded(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return cv2.LUT(image, np.linspace(0, 1, 256, dtype=np.float32) ** float(rng.lognormal(0, 0.2)))


def _relit(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another scanner's grey curve, uneven gain and sharpness."""
    gamma, gain = np.exp(rng.normal(0, (0.25, 0.15)))
    curve = gain * np.linspace(0, 1, 256) ** gamma
    shade = cv2.LUT(image, curve.astype(np.float32))
    if rng.random() < 0.25:
        shade = cv2.GaussianBlur(shade, (5, 5), rng.uniform(0.4, 1.1))
    uneven = np.exp(rng.normal(0, 0.2, (4, 4))).astype(np.float32)
    return np.minimum(shade * cv2.resize(uneven, image.shape), 1)
