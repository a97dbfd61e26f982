"""The ink network and its LightningModule."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional
from torchmetrics import Metric
from torchvision.ops import Conv2dNormActivation as Layer

from cardio_dl.ecg.digitiser.marks import CELL, CHANNELS
from cardio_dl.training.fast_unet import FastUNet
from cardio_dl.training.modules import Batch, SegmentationModule

_SIZES = list(CHANNELS.values())


class InkNet(FastUNet):
    """RGB pictures in [0, 1], with sides that are multiples of 32, to `marks.CHANNELS`.

    A picture is first divided by its local mean, which takes out shadows and the paper's colour.
    """

    any_size = True

    def __init__(self, widths: Sequence[int] = (32, 48, 64, 96)) -> None:
        super().__init__(widths, in_channels=3)
        self.head = nn.Sequential()
        self.coarse = nn.Conv2d(widths[0], sum(_SIZES[2:]), 3, padding=1)
        self.finer = nn.Sequential(nn.Conv2d(widths[0], 64, 1), nn.PixelShuffle(2))
        self.trace = nn.Sequential(Layer(16, 16), nn.Conv2d(16, _SIZES[0], 4, 2, 1))
        self.weighing = nn.Conv2d(16, _SIZES[1], 4, 2, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        mean = functional.avg_pool2d(functional.avg_pool2d(images, 16), 3, 1, 1, False, False)
        gain = functional.interpolate(2 / (mean + 0.05), scale_factor=16, mode="bilinear")
        half = self.stem[:2](images * gain - 2)
        levels = [self.stem[2:](half)]
        for down in self.down:
            levels.append(down(levels[-1]))
        maps = self.decode(levels)
        trace = self.trace[1](fine := self.trace[0](half + self.finer(maps)))
        weight = self.weighing(fine) + trace.detach().clamp(max=0) - 3
        return torch.cat([trace, weight, self.coarse(maps)], 1)


class InkModule(SegmentationModule):
    """Batches are as `Patches` gives them. `loss` and the score are the trace's.

    Which row a trace belongs to, and how the page lies, are asked only where there is a trace.
    """

    def step(self, batch: Batch, metric: Metric | None = None) -> torch.Tensor:
        found = dict(zip(CHANNELS, self(batch[0]).split(_SIZES, 1)))
        taught = {name: size for name, size in CHANNELS.items() if name != "weight"}
        wanted = dict(zip(taught, batch[1].split([*taught.values()], 1)))
        if metric is not None:
            metric.update(found["trace"] > 0, wanted["trace"] > 0.5)
        entropy = functional.binary_cross_entropy_with_logits
        traced = wanted["owner"].amax(1, keepdim=True)
        traced = traced / (traced.sum() + 1)
        return (
            self.loss(found["trace"], wanted["trace"])
            + 6 * entropy(found["trace"], wanted["trace"])
            # Most patches hold no pulse, so Dice would teach that there never is one.
            + 8 * entropy(found["pulse"], wanted["pulse"], 1 + 3 * wanted["pulse"])
            + 20 * entropy(found["junction"], wanted["junction"])
            + 0.4 * entropy(found["owner"], wanted["owner"], traced, reduction="sum")
            + 0.1 * entropy(found["turn"], wanted["turn"], traced, reduction="sum")
            + 3 * functional.mse_loss(found["phase"], wanted["phase"])
            + 4 * _height_error(found["weight"], batch[2])
        )


def _height_error(logits: torch.Tensor, probes: torch.Tensor) -> torch.Tensor:
    """By how many mm the weighted mean along each of `Patches`' probes misses the signal."""
    weights = functional.pixel_shuffle(logits, CELL).sigmoid()
    at, step, low, high = probes[:, :, None].split([2, 2, 1, 1], -1)
    mm = low + (high - low) * torch.linspace(0, 1, 64, device=low.device)[:, None]
    places = (at + mm * step + 0.5) * 2 / weights.shape[-1] - 1
    along = functional.grid_sample(weights, places, align_corners=False)[:, 0, ..., None]
    errors = (along * mm).sum(2) / (along.sum(2) + 1e-9)
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=0.25)
