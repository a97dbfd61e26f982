"""Random numbers for datasets and augmentations that work in NumPy."""

import numpy as np
import torch


def seeded_by_torch() -> np.random.Generator:
    """The DataModule seeds torch for each draw."""
    return np.random.default_rng(int(torch.randint(2**62, ())))
