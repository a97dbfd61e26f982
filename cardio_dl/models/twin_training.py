"""The LightningModule that trains a twin network on pairs."""

from typing import Any

import torch
from lightning import LightningModule
from torch.nn import functional
from torchmetrics import MeanMetric

from cardio_dl.models.optimisers import adamw
from cardio_dl.models.twin import Twin


def balanced_pair_loss(
    logits: torch.Tensor, labels: torch.Tensor, sheets: torch.Tensor
) -> torch.Tensor:
    """Binary cross-entropy over the (n, n) pairs of a batch, of which none is a sheet with itself.

    Alike pairs carry half of the weight, and unlike pairs the other half.
    """
    alike, counted = labels[:, None] == labels, sheets[:, None] != sheets
    losses = functional.binary_cross_entropy_with_logits(logits, alike.float(), reduction="none")
    halves = [(losses * kind).sum() / kind.sum().clamp(min=1) for kind in (alike & counted, ~alike)]
    return (halves[0] + halves[1]) / 2


class TwinModule(LightningModule):
    """Batches are (pictures, class numbers, sheet numbers). Each picture is embedded once.

    The loss is `pair_weight` x the pair loss + `class_weight` x the cross-entropy of a linear
    classifier of the embedding. `val/score` is the accuracy against the epoch's training sheets.
    """

    def __init__(
        self,
        network: Twin,
        classes: int,
        learning_rate: float,
        weight_decay: float,
        one_cycle: bool,
        pair_weight: float,
        class_weight: float,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore="network", logger=False)
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.classifier = torch.nn.Linear(len(network.weight), classes)
        self.accuracy = MeanMetric()
        self.support: list[tuple[torch.Tensor, torch.Tensor]] = []

    def on_train_epoch_start(self) -> None:
        self.support = []

    def training_step(self, batch: list[torch.Tensor], _index: int) -> torch.Tensor:
        pictures, labels, sheets = batch
        embeddings = self.network(pictures)
        self.support.append((embeddings.detach(), labels))
        pairs = balanced_pair_loss(self.network.pair_logits(embeddings, embeddings), labels, sheets)
        classes = functional.cross_entropy(self.classifier(embeddings), labels)
        loss = self.hparams["pair_weight"] * pairs + self.hparams["class_weight"] * classes
        self.log("train/loss", loss, prog_bar=True, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch: list[torch.Tensor], _index: int) -> None:
        if not self.support:
            return
        embeddings, labels = (torch.cat(part) for part in zip(*self.support))
        members = functional.one_hot(labels, self.hparams["classes"]).float()
        logits = self.network.pair_logits(self.network(batch[0]), embeddings)
        scores = (logits @ members / members.sum(0)).nan_to_num(-torch.inf)
        self.accuracy.update((scores.argmax(1) == batch[1]).float())
        self.log("val/score", self.accuracy, prog_bar=True)

    def configure_optimizers(self) -> Any:
        rate, decay = self.hparams["learning_rate"], self.hparams["weight_decay"]
        return adamw(self, rate, decay, self.hparams["one_cycle"])
