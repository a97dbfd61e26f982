"""Random changes to ECG pictures, and resampling of classes. Nothing is mirrored."""

from collections.abc import Sequence

import cv2
import numpy as np

from cardio_dl.errors import InputError


def resampled(labels: Sequence[int], how: str, seed: int) -> list[int]:
    """Sample numbers for an epoch: all once (`none`), or classes brought to one size.

    `halfway` oversamples each class to the geometric mean of its own size and the largest's.
    """
    classes, counts = np.unique(labels, return_counts=True)
    sizes = {
        "none": counts,
        "halfway": np.sqrt(counts * counts.max()).round().astype(int),
        "oversample": np.full_like(counts, counts.max()),
        "undersample": np.full_like(counts, counts.min()),
    }
    if how not in sizes:
        raise InputError(f"balance={how} must be one of {', '.join(sizes)}.")
    rng = np.random.default_rng(seed)
    members = [rng.permutation(np.flatnonzero(np.equal(labels, name))) for name in classes]
    return np.concatenate([np.resize(m, size) for m, size in zip(members, sizes[how])]).tolist()


def varied_picture(
    picture: np.ndarray, rng: np.random.Generator, rotation: float, scaling: float, shift: float
) -> np.ndarray:
    """Turn by up to `rotation` degrees; scale and move by up to those fractions of the size."""
    size = np.array(picture.shape[::-1])
    angle, scale = rng.uniform(-rotation, rotation), 1 + rng.uniform(-scaling, scaling)
    transform = cv2.getRotationMatrix2D((size / 2).tolist(), angle, scale)
    transform[:, 2] += size * rng.uniform(-shift, shift, 2)
    return cv2.warpAffine(picture, transform, size.tolist())
