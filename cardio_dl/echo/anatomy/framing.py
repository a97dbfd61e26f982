"""What a wall network is shown: a box in the scan."""

import cv2
import numpy as np

from cardio_dl.ultrasound.sector import SCAN_SIZE, Scan, warp, window_map

# A box is a square in a scan: its left, top and side, in pixels.
WHOLE_SCAN = np.array([0.0, 0.0, SCAN_SIZE])
_MARGIN = 1.25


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


def with_atrium(box: np.ndarray) -> np.ndarray:
    """A box around the ventricle, widened and drawn down to hold the atrium too."""
    return box + box[2] * np.array([-0.2, 0, 0.4])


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
