"""Any of timm's image classifiers, with its own input normalisation."""

import timm
import torch
from torch import nn

from cardio_dl.errors import InputError
from cardio_dl.training.pretrained import fetching_weights


class TimmClassifier(nn.Module):
    """(batch, 3, size, size) in [0, 1] to logits, (batch, classes)."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, classes: int, name: str, pretrained: bool) -> None:
        super().__init__()
        if not timm.is_model(name):
            raise InputError(
                f"timm has no network {name!r}. Set model.name to one of timm.list_models(), such "
                "as resnet50, densenet121, inception_v3, inception_resnet_v2 or legacy_xception."
            )
        with fetching_weights(name):
            self.body = timm.create_model(name, pretrained=pretrained, num_classes=classes)
        for statistic in ("mean", "std"):
            values = self.body.pretrained_cfg[statistic]  # type: ignore[index]
            self.register_buffer(statistic, torch.tensor(values)[:, None, None])

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.body((images - self.mean) / self.std)
