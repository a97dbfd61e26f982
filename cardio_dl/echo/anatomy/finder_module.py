"""The heart finder's network and LightningModule."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torchmetrics import Metric

from cardio_dl.echo.anatomy.sighting import SIZE
from cardio_dl.training.fast_unet import FastUNet
from cardio_dl.training.modules import Batch, ClassificationModule


class FinderNet(FastUNet):
    """RGB squares to class logits and then the ventricle's map, at a quarter size, flattened."""

    def __init__(self, num_classes: int, widths: Sequence[int] = (24, 48, 64, 96)) -> None:
        super().__init__(widths, in_channels=3)
        self.num_classes = num_classes
        self.head = nn.Sequential(nn.Conv2d(widths[0], 1, 3, padding=1), nn.Flatten())
        # The view lies in where things are, and colour flow in whether it is anywhere.
        features = widths[-1] * (SIZE // 2 ** (len(widths) + 1)) ** 2 + widths[1]
        self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(features, num_classes))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        levels = self.encode(images)
        features = torch.cat([levels[-1].flatten(1), levels[1].amax((2, 3))], 1)
        return torch.cat([self.classifier(features), self.decode(levels)], 1)


class FinderModule(ClassificationModule):
    """Batches are pictures, classes and flattened maps of the ventricle, which are -1 if unknown.

    `loss` is the map's. The classes' cross-entropy is added to it.
    """

    default_loss = "cardio_dl.training.losses.DiceBCELoss"

    def step(self, batch: Batch, metric: Metric | None = None) -> torch.Tensor:
        outputs, known = self(batch[0]), batch[2].amin(1) >= 0
        logits, maps = outputs[:, : self.num_classes], outputs[:, self.num_classes :]
        if metric is not None:
            metric.update(logits.argmax(1), batch[1])
        loss = cross_entropy(logits, batch[1], label_smoothing=0.02)
        return loss + self.loss(maps[known], batch[2][known]) if known.any() else loss

    def predict_step(self, batch: Batch, batch_idx: int) -> torch.Tensor:
        """(batch, classes) probabilities."""
        return self(batch[0])[:, : self.num_classes].softmax(1)
