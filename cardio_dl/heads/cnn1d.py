"""The 1D-CNN of Degerli et al. 2024, and the scikit-learn classifier that trains it."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import nn
from torch.utils.data import DataLoader

from cardio_dl.heads.scorers import Convolutions
from cardio_dl.training.modules import ClassificationModule


class Cnn1d(nn.Module):
    """Features, (batch, features), to logits, (batch, classes).

    Two convolutions that keep their length, of `filters` and of half as many, each with ReLU and
    pooling by 2; then a dense layer half-way in width between its input and the classes.
    """

    def __init__(self, features: int, num_classes: int, filters: int = 8, kernel: int = 5) -> None:
        super().__init__()
        if features < 4 or filters < 2 or kernel < 1 or kernel % 2 == 0:
            raise ValueError("it needs 4 features or more, 2 filters or more and an odd kernel")
        self.features, self.num_classes = features, num_classes
        self.filters, self.kernel = filters, kernel
        flat = features // 4 * (filters // 2)
        # A tap further from the centre than the input is long only ever meets padding.
        self.first = nn.Conv1d(1, filters, min(kernel, 2 * features - 1), padding="same")
        taps = min(kernel, features // 2 * 2 - 1)
        self.second = nn.Conv1d(filters, filters // 2, taps, padding="same")
        self.hidden = nn.Linear(flat, (flat + num_classes) // 2)
        self.last = nn.Linear(self.hidden.out_features, num_classes)
        for weight in self.parameters():
            (nn.init.xavier_uniform_ if weight.ndim > 1 else nn.init.zeros_)(weight)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        maps = features[:, None]
        for convolution in (self.first, self.second):
            maps = nn.functional.max_pool1d(convolution(maps).relu(), 2)
        return self.last(self.hidden(maps.transpose(1, 2).flatten(1)).relu())

    def as_numbers(self) -> Convolutions:
        weights = [weight.detach().numpy().T.ravel() for weight in self.parameters()]
        shape = {"classes": self.num_classes, "filters": self.filters, "kernel": self.kernel}
        return Convolutions(shape, np.concatenate(weights, dtype=float))


@dataclass(eq=False)
class Cnn1dClassifier(ClassifierMixin, BaseEstimator):
    """Adam on the cross-entropy, for `epochs`, on the CPU."""

    filters: int = 8
    kernel: int = 5
    learning_rate: float = 0.01
    epochs: int = 100
    batch_size: int = 32
    random_state: int | None = None

    def fit(self, features: np.ndarray, targets: np.ndarray) -> Self:
        self.classes_, indices = np.unique(targets, return_inverse=True)
        torch.manual_seed(self.random_state or 0)
        network = Cnn1d(features.shape[1], len(self.classes_), self.filters, self.kernel)
        module = ClassificationModule(network, lr=self.learning_rate)
        rows = list(zip(features.astype(np.float32), indices))
        # A head trains in this process alone, whatever cluster it finds itself on.
        alone = {"accelerator": "cpu", "devices": 1, "plugins": [LightningEnvironment()]}
        logging.getLogger("lightning.pytorch.utilities").setLevel(logging.ERROR)
        trainer = Trainer(**alone, max_epochs=self.epochs, limit_val_batches=0, barebones=True)  # type: ignore[arg-type]
        trainer.fit(module, DataLoader(rows, self.batch_size, shuffle=True))  # type: ignore[arg-type]
        self.scorer_ = network.as_numbers()
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return self.scorer_.scores(features)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(features).argmax(axis=1)]
