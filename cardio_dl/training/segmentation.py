"""The LightningModule that trains every wall segmenter."""

import torch
from torch import nn
from torch.nn import functional
from torchmetrics import MeanMetric

from cardio_dl.training.module import Batch, NetworkModule
from cardio_dl.training.recipes import Recipe


class SegmentationModule(NetworkModule):
    """Batches are (images, walls), both (batch, 1, size, size) in [0, 1].

    The loss is cross-entropy + `dice_weight` x (1 - soft Dice). `val/score` is the mean IoU.
    """

    def __init__(self, network: nn.Module, recipe: Recipe, dice_weight: float) -> None:
        super().__init__(network, recipe)
        self.dice_weight, self.iou = dice_weight, MeanMetric()

    def loss(self, batch: Batch) -> torch.Tensor:
        images, walls = batch
        logits = self.network(images).float()
        loss = functional.binary_cross_entropy_with_logits(logits, walls)
        if not self.dice_weight:
            return loss
        found = logits.sigmoid()
        dice = (2 * (found * walls).sum() + 1) / (found.sum() + walls.sum() + 1)
        return loss + self.dice_weight * (1 - dice)

    def validation_step(self, batch: Batch, _index: int) -> None:
        found, walls = self.network(batch[0]) > 0, batch[1] > 0.5
        both, either = (found & walls).sum((1, 2, 3)), (found | walls).sum((1, 2, 3))
        self.iou.update(both / either.clamp(min=1))
        self.log("val/score", self.iou)
