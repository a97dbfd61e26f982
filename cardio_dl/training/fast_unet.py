"""Our small U-Net, shaped for a laptop's processor."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation as Layer


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = Layer(width, width)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps + self.layer(maps)


class FastUNet(nn.Module):
    """Images in [0, 1], (batch, in_channels, size, size), to logits, (batch, classes, size, size).

    Nearly all the work is done at a quarter of the size and below. The stem folds 2x2 pixels into
    channels, skips are added rather than joined, and the head unfolds its channels into pixels.
    """

    def __init__(
        self, widths: Sequence[int] = (32, 48, 64, 96), classes: int = 1, in_channels: int = 1
    ) -> None:
        super().__init__()
        self.widths, self.classes, self.in_channels = list(widths), classes, in_channels
        self.stem = nn.Sequential(
            nn.PixelUnshuffle(2),
            Layer(4 * in_channels, 16),
            Layer(16, widths[0], 3, 2),
            _Residual(widths[0]),
        )
        self.down = nn.ModuleList(
            nn.Sequential(Layer(fine, coarse, 3, 2), _Residual(coarse), _Residual(coarse))
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(Layer(c, f, 1) for f, c in pairwise(widths))
        self.up = nn.ModuleList(Layer(width, width) for width in widths[:-1])
        self.head = nn.Sequential(
            nn.Conv2d(widths[0], 16 * classes, 3, padding=1), nn.PixelShuffle(4)
        )

    @property
    def encoder(self) -> nn.Module:
        return nn.ModuleList([self.stem, self.down])

    def encode(self, images: torch.Tensor) -> list[torch.Tensor]:
        levels = [self.stem(images - 0.3)]
        for down in self.down:
            levels.append(down(levels[-1]))
        return levels

    def decode(self, levels: list[torch.Tensor]) -> torch.Tensor:
        *skips, maps = levels
        for level in reversed(range(len(skips))):
            maps = functional.interpolate(self.narrow[level](maps), scale_factor=2)
            maps = self.up[level](maps + skips[level])
        return self.head(maps)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.decode(self.encode(images))
