"""Augmentation of an echo frame with its mask. OpenCV does it several times sooner than torch."""

import cv2
import numpy as np
import torch

from cardio_dl.training.randomness import seeded_by_torch
from cardio_dl.ultrasound.sector import warp


class EchoAugmentation:
    """Turns, zooms, shears and shifts both, and gives the frame another scanner's look.

    That is its grey curve, uneven gain and sharpness. The share `gentle` of frames get only half of
    the movement, and a gamma; the share `hard` get `another_scanner`. Frames and masks are
    (channels, size, size) in [0, 1].
    """

    def __init__(self, gentle: float = 0.0, hard: float = 0.0) -> None:
        self.gentle, self.hard = gentle, hard

    def __call__(self, frame: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        rng, shape = seeded_by_torch(), frame.shape[1:]
        gentle, hard = (draw := rng.random()) < self.gentle, draw > 1 - self.hard
        moved = np.eye(3) + (0.5 if gentle else 1) * (random_affine(rng, shape[0]) - np.eye(3))
        image = warp(frame.numpy()[0], moved, shape)
        masks = np.stack([warp(one, moved, shape) for one in mask.numpy()])
        image **= float(rng.lognormal(0, 0.2 if gentle else 0.25))
        if hard:
            image = another_scanner(image, rng)
        elif not gentle:
            if rng.random() < 0.25:
                image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.1))
            gain = rng.lognormal(rng.normal(0, 0.15), 0.2, (4, 4)).astype(np.float32)
            image = np.minimum(image * cv2.resize(gain, shape), 1)
        return torch.from_numpy(image[None]), torch.from_numpy(masks)


def another_scanner(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A grey square in [0, 1] with other gain, haze, dropout, speckle, sharpness and text."""
    size = len(image)

    def field(rows: int, columns: int) -> np.ndarray:
        return cv2.resize(rng.standard_normal((rows, columns), np.float32), image.shape)

    lit = np.sort(image[::4, ::4][image[::4, ::4] > 0.01])
    # Some scanners draw blood grey, and others draw all but the brightest tissue black.
    black = lit[int(rng.uniform(0, 0.55) * len(lit))] if len(lit) and rng.random() < 0.7 else 0
    inside, image = image > 0.01, np.maximum(image - black, 0) / np.float32(max(1 - black, 0.2))
    gain = 0.25 * field(4, 4) + rng.uniform(0, 0.3) * field(*rng.integers(size // 5, size, 2))
    if rng.random() < 0.4:  # a dark near field
        ramp = np.linspace(rng.uniform(-3, -0.5), rng.uniform(1, 4), size, dtype=np.float32)
        gain += np.minimum(ramp, 0)[:, None]
    if rng.random() < 0.3:  # dropout
        gain -= 3 * np.maximum(field(6, 6) - 0.7, 0)
    image = image * np.exp(gain + rng.normal(0, 0.25))
    if rng.random() < 0.3:  # haze
        image += inside * np.maximum(rng.uniform(0, 0.2) + 0.08 * field(5, 3), 0)
    if rng.random() < 0.4:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.4), sigmaY=rng.uniform(0.3, 1))
    if rng.random() < 0.3:
        write_text(image, rng, rng.uniform(0.5, 1))
    return np.minimum(image, 1, dtype=np.float32)


def write_text(image: np.ndarray, rng: np.random.Generator, colour: float | list[float]) -> None:
    """A few false words, anywhere."""
    ink = np.zeros(image.shape[:2], np.uint8)
    for _ in range(rng.integers(1, 5)):
        word = "".join(map(chr, rng.integers(48, 91, rng.integers(1, 9))))
        cv2.putText(ink, word, rng.integers(-8, len(image), 2), 0, rng.uniform(0.15, 0.35), 255)
    image[ink > 100] = colour


def random_affine(rng: np.random.Generator, size: int) -> np.ndarray:
    turn, scale, stretch, shear, x, y = rng.normal(0, (0.13, 0.08, 0.07, 0.05, 0.035, 0.035))
    cos, sin = np.cos(turn), np.sin(turn)
    linear = np.exp(scale) * np.array([[cos, -sin], [sin, cos]]) @ [[1 + stretch, shear], [0, 1]]
    return np.vstack([np.c_[linear, size * ((x, y) + (1 - linear.sum(1)) / 2)], [0, 0, 1]])
