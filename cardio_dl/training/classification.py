"""The LightningModule that trains every classifier."""

import torch
from torch import nn
from torch.nn import functional
from torchmetrics.classification import MulticlassF1Score

from cardio_dl.training.module import Batch, NetworkModule
from cardio_dl.training.recipes import Recipe


class ClassificationModule(NetworkModule):
    """Batches are (inputs, class indices), under cross-entropy. `val/score` is the macro-F1."""

    def __init__(self, network: nn.Module, recipe: Recipe, classes: int) -> None:
        super().__init__(network, recipe)
        self.f1 = MulticlassF1Score(classes)

    def loss(self, batch: Batch) -> torch.Tensor:
        return functional.cross_entropy(self.network(batch[0]).float(), batch[1])

    def validation_step(self, batch: Batch, _index: int) -> None:
        self.f1.update(self.network(batch[0]).argmax(1), batch[1])
        self.log("val/score", self.f1)
