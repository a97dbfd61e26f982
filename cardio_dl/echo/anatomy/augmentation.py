"""Augmentation of an echo frame with its mask. OpenCV does it several times sooner than torch."""

import cv2
import numpy as np
import torch

from cardio_dl.ultrasound.sector import warp


class EchoAugmentation:
    """Turns, zooms, shears and shifts both, and gives the frame another scanner's look.

    That is its grey curve, uneven gain and sharpness. The share `gentle` of frames get only half of
    the movement, and a gamma. Frames and masks are (1, size, size) in [0, 1].
    """

    def __init__(self, gentle: float = 0.0) -> None:
        self.gentle = gentle

    def __call__(self, frame: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        rng, shape = np.random.default_rng(int(torch.randint(2**62, ()))), frame.shape[1:]
        gentle = rng.random() < self.gentle
        moved = np.eye(3) + (0.5 if gentle else 1) * (_random_affine(rng, shape[0]) - np.eye(3))
        image, wall = (warp(part.numpy()[0], moved, shape) for part in (frame, mask))
        image **= float(rng.lognormal(0, 0.2 if gentle else 0.25))
        if not gentle:
            if rng.random() < 0.25:
                image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.1))
            gain = rng.lognormal(rng.normal(0, 0.15), 0.2, (4, 4)).astype(np.float32)
            image = np.minimum(image * cv2.resize(gain, shape), 1)
        return torch.from_numpy(image[None]), torch.from_numpy(wall[None])


def _random_affine(rng: np.random.Generator, size: int) -> np.ndarray:
    turn, scale, stretch, shear, x, y = rng.normal(0, (0.13, 0.08, 0.07, 0.05, 0.035, 0.035))
    cos, sin = np.cos(turn), np.sin(turn)
    linear = np.exp(scale) * np.array([[cos, -sin], [sin, cos]]) @ [[1 + stretch, shear], [0, 1]]
    return np.vstack([np.c_[linear, size * ((x, y) + (1 - linear.sum(1)) / 2)], [0, 0, 1]])
