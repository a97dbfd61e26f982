"""The LightningModule that trains a twin network on pairs."""

from typing import Any

import torch
from torch.nn import functional
from torchmetrics import Metric
from torchmetrics.classification import MulticlassAccuracy

from cardio_dl.training.modules import Batch, NetworkModule

# The last training pictures, this many, stand for the classes outside training.
_SUPPORT = 96


class SiameseModule(NetworkModule):
    """Batches are pictures, class indices and the pictures' numbers. The score is the accuracy.

    The network embeds each picture once, and `pair_logits` scores all the batch's pairs. The loss
    is its `pair_weight` x `loss(pair logits, alike)`, plus its `class_weight` x the cross-entropy
    of its linear `classifier`.
    """

    default_loss = "cardio_dl.training.losses.BalancedBCELoss"
    support: torch.Tensor
    members: torch.Tensor

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.register_buffer("support", torch.zeros(_SUPPORT, len(self.network.weight)))
        self.register_buffer("members", torch.zeros(_SUPPORT, self.num_classes))
        self.recent: list[Batch] = []

    def metric(self) -> Metric:
        return MulticlassAccuracy(self.num_classes, average="micro")

    def step(self, batch: Batch, metric: Metric | None = None) -> torch.Tensor:
        pictures, labels, numbers = batch
        embeddings, twin = self(pictures), self.network
        if metric is None:
            self.recent = [batch, *self.recent][: -(-_SUPPORT // len(labels))]
        else:
            metric.update(self._class_scores(embeddings).argmax(1), labels)
        # Oversampling can put a picture in a batch twice, and it is no pair with itself.
        pairs, alike = numbers[:, None] != numbers, (labels[:, None] == labels).float()
        logits = twin.pair_logits(embeddings, embeddings)[pairs]
        paired = self.loss(logits, alike[pairs]) if len(logits) else logits.sum()
        classified = functional.cross_entropy(twin.classifier(embeddings), labels)
        return twin.pair_weight * paired + twin.class_weight * classified

    def predict_step(self, batch: Batch, batch_idx: int) -> torch.Tensor:
        """(batch, classes) probabilities."""
        return self._class_scores(self(batch[0])).softmax(1)

    def _class_scores(self, embeddings: torch.Tensor) -> torch.Tensor:
        """The mean similarity logit of each class's support examples."""
        logits = self.network.pair_logits(embeddings, self.support)
        return (logits @ self.members / self.members.sum(0)).float().nan_to_num(-1e9)

    @torch.no_grad()
    def on_validation_start(self) -> None:
        """Embed the support again: in training it passed through dropout, and older weights."""
        if self.recent:
            pictures, labels, _ = (torch.cat(parts)[:_SUPPORT] for parts in zip(*self.recent))
            training = [layer for layer in self.modules() if layer.training]
            self.support[: len(labels)] = self.eval()(pictures)
            self.members.zero_()[range(len(labels)), labels] = 1
            for layer in training:
                layer.training = True
            self.recent = []

    on_train_epoch_end = on_validation_start
