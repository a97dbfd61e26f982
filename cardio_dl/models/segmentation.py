"""The LightningModule that trains every wall segmenter."""

from typing import Any

import torch
from lightning import LightningModule
from torch import nn
from torch.nn import functional
from torchmetrics import MeanMetric

from cardio_dl.models.optimisers import adamw


class SegmentationModule(LightningModule):
    """Batches are (images, walls), both (batch, 1, size, size) in [0, 1].

    The loss is cross-entropy + `dice_weight` x (1 - soft Dice). `val/score` is the mean IoU.
    """

    def __init__(
        self,
        network: nn.Module,
        learning_rate: float,
        weight_decay: float,
        dice_weight: float,
        one_cycle: bool,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore="network", logger=False)
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.iou = MeanMetric()

    def training_step(self, batch: list[torch.Tensor], _index: int) -> torch.Tensor:
        images, walls = batch
        logits = self.network(images).float()
        loss = functional.binary_cross_entropy_with_logits(logits, walls)
        if self.hparams["dice_weight"]:
            found = logits.sigmoid()
            dice = (2 * (found * walls).sum() + 1) / (found.sum() + walls.sum() + 1)
            loss = loss + self.hparams["dice_weight"] * (1 - dice)
        self.log("train/loss", loss, prog_bar=True, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch: list[torch.Tensor], _index: int) -> None:
        found, walls = self.network(batch[0]) > 0, batch[1] > 0.5
        both, either = (found & walls).sum((1, 2, 3)), (found | walls).sum((1, 2, 3))
        self.iou.update(both / either.clamp(min=1))
        self.log("val/score", self.iou, prog_bar=True)

    def configure_optimizers(self) -> Any:
        rate, decay = self.hparams["learning_rate"], self.hparams["weight_decay"]
        return adamw(self, rate, decay, self.hparams["one_cycle"])
