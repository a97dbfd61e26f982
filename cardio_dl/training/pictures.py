"""What an image classifier is shown: a picture at the network's size, varied in training."""

import cv2
import numpy as np

from cardio_dl.echo.anatomy.framing import random_affine
from cardio_dl.ultrasound.sector import warp


def network_input(picture: np.ndarray, size: int) -> np.ndarray:
    """(height, width, 3) uint8 to (3, size, size) in [0, 1]."""
    resized = cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)
    return resized.transpose(2, 0, 1) * np.float32(1 / 255)


def training_picture(
    item: tuple[np.ndarray, int], rng: np.random.Generator | None, size: int, augment: bool
) -> tuple[np.ndarray, int]:
    """A picture and its class. Augmenting turns, zooms, shifts and relights it.

    It never mirrors, since left and right mean something in a heart, and it treats the three
    channels alike.
    """
    picture, target = item
    channels = network_input(picture, size)
    if rng and augment:
        moved = random_affine(rng, size)
        gamma, gain = np.exp(rng.normal(0, 0.15, 2)).astype(np.float32)
        channels = np.stack([warp(channel, moved, (size, size)) for channel in channels])
        channels = np.minimum(gain * channels**gamma, 1)
    return channels, target
