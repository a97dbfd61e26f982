"""Arithmetic on images of two-dimensional vectors."""

import numpy as np


def magnitude(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """OpenCV's rounds by where an array lies in memory, so runs differ. `np.hypot` is slow."""
    return np.sqrt(x * x + y * y)
