"""The LightningModule that trains every image classifier."""

from typing import Any

import torch
from lightning import LightningModule
from torch import nn
from torch.nn import functional
from torchmetrics.classification import MulticlassF1Score

from cardio_dl.models.optimisers import adamw


class ClassificationModule(LightningModule):
    """Batches are (images, class indices), under cross-entropy. `val/score` is the macro-F1."""

    def __init__(
        self,
        network: nn.Module,
        classes: int,
        learning_rate: float,
        weight_decay: float,
        one_cycle: bool,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore="network", logger=False)
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.f1 = MulticlassF1Score(classes)

    def training_step(self, batch: list[torch.Tensor], _index: int) -> torch.Tensor:
        images, targets = batch
        loss = functional.cross_entropy(self.network(images).float(), targets)
        self.log("train/loss", loss, prog_bar=True, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch: list[torch.Tensor], _index: int) -> None:
        self.f1.update(self.network(batch[0]).argmax(1), batch[1])
        self.log("val/score", self.f1, prog_bar=True)

    def configure_optimizers(self) -> Any:
        rate, decay = self.hparams["learning_rate"], self.hparams["weight_decay"]
        return adamw(self, rate, decay, self.hparams["one_cycle"])
