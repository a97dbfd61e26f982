"""Find the ultrasound sector, and cut a clip down to it. Every echo model starts from here."""

from dataclasses import dataclass

import cv2
import numpy as np

from cardio_dl.errors import Rejected

SCAN_SIZE = 256
_SEARCH_SIZE = 160
# The near field can be too dark and still to be seen, yet hold the apex.
_HEADROOM = 0.04


@dataclass(frozen=True)
class Scan:
    """The sector alone, in a square as tall as it is deep, with square pixels and full contrast."""

    # (frames, SCAN_SIZE, SCAN_SIZE), uint8.
    frames: np.ndarray
    fps: float | None
    # The square's left, top, width and height, as fractions of the source frame.
    window: np.ndarray
    # The source frame's height and width in pixels.
    source_shape: tuple[int, int]
    # A pixel's side in millimetres, where the file says.
    spacing: float | None = None

    def to_grid(self, shape: tuple[int, ...]) -> np.ndarray:
        """The 3x3 map from scan pixels to a grid of `shape` that covers the source frame."""
        left, top, width, height = self.window * np.tile(shape[::-1], 2)
        return window_map(left, top, width, height, SCAN_SIZE)


def window_map(left: float, top: float, width: float, height: float, size: int) -> np.ndarray:
    """The 3x3 map from the pixels of a `size` square to those of the window that it shows."""
    x, y = width / size, height / size
    return np.array([[x, 0, left + (x - 1) / 2], [0, y, top + (y - 1) / 2], [0, 0, 1]])


def warp(image: np.ndarray, to_image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An array of `shape` whose pixel p shows `image` at `to_image` @ p."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_image[:2], shape[::-1], flags=flags)


def find_sector(frames: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """The sector's convex outline, (points, 2) as x, y, in grey frames (frames, height, width).

    Tissue flickers and text does not, so a clip's sector is its large moving region; a still's is
    its large lit and textured one. Traces and tick marks are too thin to survive the opening.
    `among` names the frames to look at.
    """
    height, width = frames.shape[1:]
    scale = _SEARCH_SIZE / np.sqrt(height * width)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    among = np.arange(len(frames)) if among is None else among
    picked = frames[among[np.linspace(0, len(among) - 1, min(len(among), 12)).astype(int)]]
    small = np.stack([_shrunk(frame, size) for frame in picked])
    brightest = small.max(0)
    moving = brightest - small.min(0)
    region = _largest_region(moving > max(2, 0.06 * np.percentile(moving, 99)))
    if region.mean() < 0.03:
        lit = brightest > int(np.percentile(brightest, 5)) + 3
        textured = cv2.morphologyEx(brightest, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
        region = _largest_region(lit & textured)
    if region.mean() < 0.01:
        raise Rejected("The picture is blank: no ultrasound sector was found.")
    hull = cv2.convexHull(cv2.findNonZero(region)).reshape(-1, 2)
    return (hull + 0.5) * (width / size[0], height / size[1]) - 0.5


def _shrunk(frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    doubled = cv2.resize(frame, (2 * size[0], 2 * size[1]))
    return cv2.resize(doubled, size, interpolation=cv2.INTER_AREA)


def _largest_region(lit: np.ndarray) -> np.ndarray:
    """The largest thick region, with any other that is a sizeable part of it."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    thick = cv2.morphologyEx(lit.astype(np.uint8), cv2.MORPH_OPEN, disc)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(thick)
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    return (areas > 0.15 * areas.max()).astype(np.uint8)[labels]


def cut_scan(
    frames: np.ndarray,
    fps: float | None,
    aspect: float = 1.0,
    spacing: float | None = None,
    outline: np.ndarray | None = None,
) -> Scan:
    """`aspect` and `spacing` are as in `Clip`. `outline` stands in for `find_sector`'s."""
    outline = find_sector(frames) if outline is None else outline
    height, width = frames.shape[1:]
    top, bottom = outline[:, 1].min(), outline[:, 1].max() + 1
    depth = (bottom - top) * (1 + _HEADROOM)
    # The sides of a sector are often dark; its narrow top marks the middle more surely.
    near = outline[outline[:, 1] < top + 0.1 * depth, 0]
    left = (near.min() + near.max() + 1 - depth * aspect) / 2
    top = bottom - depth
    to_source = window_map(left, top, depth * aspect, depth, SCAN_SIZE)

    inside = np.zeros((SCAN_SIZE, SCAN_SIZE), np.uint8)
    corners = cv2.transform(outline[None], np.linalg.inv(to_source)[:2])
    cv2.fillConvexPoly(inside, corners.round().astype(np.int32), 255)
    halvings = max(int(np.log2(depth / SCAN_SIZE)), 0)
    to_halved = window_map(0, 0, 1, 1, 2**halvings) @ to_source
    scan = np.empty((len(frames), SCAN_SIZE, SCAN_SIZE), np.uint8)
    for target, frame in zip(scan, frames):
        for _ in range(halvings):
            frame = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        target[...] = warp(frame, to_halved, inside.shape)

    levels = scan[:: max(len(scan) // 8, 1), ::4, ::4][:, inside[::4, ::4] > 0]
    black, white = np.percentile(levels, [1, 99.5]) if levels.size else (0, 0)
    if white - black < 8:
        raise Rejected("The picture is blank: the sector has no contrast.")
    stretch = np.interp(np.arange(256), [black, white], [0, 255]).round().astype(np.uint8)
    for frame in scan:
        cv2.bitwise_and(cv2.LUT(frame, stretch), inside, dst=frame)
    window = np.array([left / width, top / height, depth * aspect / width, depth / height])
    return Scan(scan, fps, window, (height, width), spacing and spacing * to_source[0, 0])
