"""The dataset of every classifier: inputs that are read from labelled samples."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.usable import usable


class Examples:
    """(inputs, class index, number) for each of the arrays that `read(sample)` gives.

    Those are feature vectors, or uint8 pictures, which `size` makes square. All are held, so
    `read` should give what `cached` does, which lies on disk.
    """

    def __init__(
        self, cohort: Cohort, training: bool, read: Callable[[Sample], Any], size: int | None = None
    ) -> None:
        known, found = usable(cohort, read, "Preparing examples", training)
        self.inputs, self.size = [one for own in found for one in own], size
        self.labels = [cohort.classes.index(s.label) for s, own in zip(known, found) for _ in own]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int, int]:
        return network_input(self.inputs[index], self.size), self.labels[index], index


def network_input(values: np.ndarray, size: int | None = None) -> np.ndarray:
    """As float32. A picture, (height, width[, 3]), becomes (channels, height, width) in [0, 1]."""
    if values.ndim == 1:
        return values.astype(np.float32)
    resized = cv2.resize(values, (size, size), interpolation=cv2.INTER_AREA) if size else values
    return np.atleast_3d(resized).transpose(2, 0, 1) * np.float32(1 / 255)
