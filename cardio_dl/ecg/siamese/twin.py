"""The twin network: one encoder for both pictures of a pair, and a learned similarity."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import timm
import torch
from torch import nn

from cardio_dl.errors import InputError, check_choice
from cardio_dl.training.pretrained import fetching_weights

_POOLINGS = {"max": nn.MaxPool2d, "average": nn.AvgPool2d}
_WIDTH = 64


def paper_trunk(layers: int, filters: int, kernel: int, pooling: str, dropout: float) -> nn.Module:
    """Gadag et al.'s blocks of convolution, ReLU, pooling and dropout. Each doubles the filters."""
    check_choice("model.pooling", pooling, _POOLINGS)
    widths = [1, *(filters * 2**layer for layer in range(layers))]
    blocks: list[nn.Module] = []
    for before, after in pairwise(widths):
        convolution = nn.Conv2d(before, after, kernel, padding=kernel // 2)
        blocks += [convolution, nn.ReLU(), _POOLINGS[pooling](2), nn.Dropout(dropout)]
    return nn.Sequential(*blocks)


class TimmTrunk(nn.Module):
    """A timm network, cut off after its feature map number `stage`."""

    def __init__(self, name: str, stage: int, pretrained: bool) -> None:
        super().__init__()
        with fetching_weights(name):
            try:
                self.network = timm.create_model(
                    name, pretrained, features_only=True, out_indices=[stage], in_chans=1
                )
            except (RuntimeError, IndexError, AssertionError) as error:
                raise InputError(
                    f"model.backbone={name} has no feature map model.stage={stage}. Choose a lower "
                    "stage, or a convolutional network such as resnet18."
                ) from error
        config: Any = self.network.pretrained_cfg
        self.mean, self.spread = sum(config["mean"]) / 3, sum(config["std"]) / 3

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.network((pictures - self.mean) / self.spread)[0]


class _Panels(nn.Module):
    """The mean over each lead's panel, and over the whole sheet."""

    def __init__(self, channels: int, height: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Conv2d(channels, _WIDTH, 1), nn.ReLU())
        self.cell = max(1, height // 4), max(1, width // 4)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        cells = nn.functional.avg_pool2d(self.narrow(maps), self.cell)
        return torch.cat([cells.flatten(1), maps.mean((2, 3))], dim=1)


class _Lstm(nn.Module):
    """Reads the feature map's columns in the order of time, and averages its states."""

    def __init__(self, channels: int, height: int, _width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels * height, _WIDTH, batch_first=True)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        with torch.autocast(maps.device.type, enabled=False):
            return self.lstm(maps.float().flatten(1, 2).transpose(1, 2))[0].mean(1)


_NECKS: dict[str, Callable[..., nn.Module]] = {
    "flatten": lambda *_: nn.Flatten(),
    "panels": _Panels,
    "lstm": _Lstm,
}


class Twin(nn.Module):
    """Pictures (batch, 1, height, width) -> `trunk` -> feature maps -> `neck` -> embeddings.

    The similarity of embeddings a and b is sigmoid(weight . |a - b| + bias).
    """

    def __init__(
        self,
        num_classes: int,
        width: int = 256,
        height: int = 256,
        backbone: str | None = None,
        stage: int = 3,
        pretrained: bool = True,
        layers: int = 3,
        filters: int = 16,
        kernel: int = 3,
        pooling: str = "max",
        dropout: float = 0.1,
        neck: str = "flatten",
        embedding: int = 64,
        pair_weight: float = 1.0,
        class_weight: float = 0.0,
    ) -> None:
        """conf/model/twin_paper.yaml explains the settings."""
        super().__init__()
        self.arguments = {
            name: v for name, v in locals().items() if name not in ("self", "__class__")
        }
        self.num_classes = num_classes
        self.pair_weight, self.class_weight = pair_weight, class_weight
        check_choice("model.neck", neck, _NECKS)
        blocks = layers, filters, kernel, pooling, dropout
        self.trunk = TimmTrunk(backbone, stage, pretrained) if backbone else paper_trunk(*blocks)
        with torch.no_grad():
            try:
                maps = self.trunk.eval()(torch.zeros(1, 1, height, width))
            except (AssertionError, RuntimeError) as error:
                raise InputError(
                    f"This network cannot take the picture ({error}). "
                    "Change model.width and model.height, or model.layers."
                ) from error
            gather = _NECKS[neck](*maps.shape[1:])
            self.neck = nn.Sequential(gather, nn.Linear(gather(maps).shape[1], embedding))
        # It starts as a distance, so that the first steps already pull a class together.
        self.weight = nn.Parameter(torch.full((embedding,), -8 / embedding))
        self.bias = nn.Parameter(torch.ones(()))
        self.classifier = nn.Linear(embedding, num_classes)
        self.train()

    @property
    def encoder(self) -> nn.Module:
        return self.trunk

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.neck(self.trunk(pictures)).float()

    def pair_logits(self, these: torch.Tensor, those: torch.Tensor) -> torch.Tensor:
        """(n, d) and (m, d) embeddings to the (n, m) logits of all their pairs."""
        return ((these[:, None] - those).abs() * self.weight).sum(-1) + self.bias
