"""The paper's preprocessing of a frame, and its choice of key frames by a reference."""

import cv2
import numpy as np

SIZE = 224
BLACK = 8  # grey levels up to this are background


def crop(frame: np.ndarray, sector: np.ndarray, size: int = SIZE) -> np.ndarray:
    """The sector of an RGB frame on black, its bounding box stretched to (size, size, 3)."""
    left, top, width, height = cv2.boundingRect(sector.view(np.uint8))
    masked = cv2.copyTo(frame, sector.view(np.uint8))[top : top + height, left : left + width]
    return cv2.resize(masked, (size, size))


def preprocess(frame: np.ndarray, sector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An RGB frame as a masked, median-filtered grey (224, 224) image, and its boolean region.

    The region is what is not black. A closing fills its small holes, an opening removes specks
    and lines, and patches under a tenth of the largest one's area go.
    """
    grey = cv2.medianBlur(cv2.cvtColor(crop(frame, sector), cv2.COLOR_RGB2GRAY), 3)
    lit, square = (grey > BLACK).view(np.uint8), np.ones((5, 5), np.uint8)
    for operation in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN):
        lit = cv2.morphologyEx(lit, operation, square)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(lit)
    areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
    region = (areas > areas.max() / 10)[labels]
    return grey * region, region


def nearest_frames(
    frames: np.ndarray, reference: np.ndarray, sector: np.ndarray, count: int
) -> np.ndarray:
    """The indices of the `count` RGB frames nearest to an RGB `reference`, nearest first.

    The distance is Euclidean, between preprocessed images. The reference shows the same screen
    as the clip, at any size.
    """
    resized = cv2.resize(reference, sector.shape[::-1], interpolation=cv2.INTER_AREA)
    target = preprocess(resized, sector)[0]
    distances = [cv2.norm(preprocess(frame, sector)[0], target) for frame in frames]
    return np.argsort(distances, kind="stable")[:count]
