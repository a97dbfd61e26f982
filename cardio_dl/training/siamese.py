"""The LightningModule that trains a twin network on pairs."""

import math
from collections import deque

import torch
from torch.nn import functional
from torchmetrics import MeanMetric

from cardio_dl.ecg.siamese.twin import Twin
from cardio_dl.training.module import Batch, NetworkModule
from cardio_dl.training.recipes import Recipe

# About this many training pictures stand for the classes in validation.
_SUPPORT = 96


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


class TwinModule(NetworkModule):
    """Batches are (pictures, class numbers, sheet numbers). Each picture is embedded once.

    The loss is `pair_weight` x the pair loss + `class_weight` x the cross-entropy of a linear
    classifier of the embedding. `val/score` is the accuracy against the last training pictures.
    """

    def __init__(
        self, network: Twin, recipe: Recipe, classes: int, pair_weight: float, class_weight: float
    ) -> None:
        super().__init__(network, recipe)
        self.pair_weight, self.class_weight = pair_weight, class_weight
        self.classifier = torch.nn.Linear(len(network.weight), classes)
        self.accuracy = MeanMetric()
        self.recent: deque[Batch] = deque(maxlen=math.ceil(_SUPPORT / recipe.batch_size))

    def on_train_epoch_start(self) -> None:
        self.recent.clear()

    def loss(self, batch: Batch) -> torch.Tensor:
        self.recent.append(batch)
        pictures, labels, sheets = batch
        embeddings = self.network(pictures)
        pairs = balanced_pair_loss(self.network.pair_logits(embeddings, embeddings), labels, sheets)
        classes = functional.cross_entropy(self.classifier(embeddings), labels)
        return self.pair_weight * pairs + self.class_weight * classes

    def validation_step(self, batch: Batch, index: int) -> None:
        if not self.recent:
            return
        if index == 0:
            # Embedded again: in training they passed through dropout, and older weights.
            self.support = torch.cat([self.network(recent[0]) for recent in self.recent])
        labels = torch.cat([recent[1] for recent in self.recent])
        members = functional.one_hot(labels, self.classifier.out_features).float()
        logits = self.network.pair_logits(self.network(batch[0]), self.support)
        scores = (logits @ members / members.sum(0)).nan_to_num(-torch.inf)
        self.accuracy.update((scores.argmax(1) == batch[1]).float())
        self.log("val/score", self.accuracy)
