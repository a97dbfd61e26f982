"""The segmenters of the displacement paper: five decoders on any timm encoder."""

from typing import Any

import timm
import torch
from segmentation_models_pytorch.base import SegmentationHead, initialization
from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3Decoder
from segmentation_models_pytorch.decoders.linknet.decoder import LinknetDecoder
from segmentation_models_pytorch.decoders.pan.decoder import PANDecoder
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoder
from segmentation_models_pytorch.decoders.unetplusplus.decoder import UnetPlusPlusDecoder
from torch import nn
from torch.nn import functional

from cardio_dl.errors import InputError
from cardio_dl.training.pretrained import fetching_weights

_WIDTHS = (256, 128, 64, 32, 16)
# Name: (decoder for the encoder's channels, its own channels, deepest stride, head's kernel).
DECODERS = {
    "unet": (lambda channels: UnetDecoder(channels, _WIDTHS), 16, 32, 3),
    "unetplusplus": (lambda channels: UnetPlusPlusDecoder(channels, _WIDTHS), 16, 32, 3),
    "linknet": (LinknetDecoder, 32, 32, 1),
    "pan": (lambda channels: PANDecoder(channels, 5, 32), 32, 16, 3),
    "deeplabv3": (lambda c: DeepLabV3Decoder(c[-1], 256, (12, 24, 36), False, 0.5), 256, 8, 1),
}
_TIMM_NAMES = {"efficientnet-b0": "efficientnet_b0", "inceptionv4": "inception_v4"}
_CAN_DILATE = ("resnet", "efficientnet")
_STRIDES = (2, 4, 8, 16, 32)


class EncoderDecoder(nn.Module):
    """Grey images in [0, 1], (batch, 1, size, size), to wall logits of the same shape.

    PAN and DeepLabV3 want finer deep features than stride 32. An encoder that cannot dilate has
    those maps upsampled instead.
    """

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, decoder: str, encoder: str, pretrained: bool) -> None:
        super().__init__()
        name = _TIMM_NAMES.get(encoder, encoder)
        if decoder not in DECODERS:
            raise InputError(f"Unknown model.decoder {decoder!r}. Use {', '.join(DECODERS)}.")
        if not timm.is_model(name):
            raise InputError(f"Unknown model.encoder {encoder!r}. Use a timm name, as resnet18.")
        make_decoder, width, self.deepest, kernel = DECODERS[decoder]
        dilation: dict[str, Any] = (
            {"output_stride": self.deepest} if name.startswith(_CAN_DILATE) else {}
        )
        with fetching_weights(name):
            backbone: Any = timm.create_model(name, pretrained, features_only=True, **dilation)
        _pad_windows(backbone)
        self.encoder = backbone
        for statistic in ("mean", "std"):
            values = torch.tensor(backbone.pretrained_cfg[statistic])
            self.register_buffer(statistic, values.view(1, 3, 1, 1))
        self.decoder = make_decoder([3, *backbone.feature_info.channels()[-len(_STRIDES) :]])
        self.head = SegmentationHead(width, 1, kernel)
        initialization.initialize_decoder(self.decoder)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        size = int(images.shape[-1])
        images = (images - self.mean) / self.std
        maps = self.encoder(images)[-len(_STRIDES) :]
        maps = [_resized(m, size // min(s, self.deepest)) for m, s in zip(maps, _STRIDES)]
        return _resized(self.head(self.decoder([images, *maps])), size)


def _resized(maps: torch.Tensor, size: int) -> torch.Tensor:
    return maps if maps.shape[-1] == size else functional.interpolate(maps, size, mode="bilinear")


def _pad_windows(encoder: nn.Module) -> None:
    """Inception's unpadded 3x3 windows would shift its maps against the image."""
    for layer in encoder.modules():
        if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3) and not any(layer.padding):
            layer.padding = (1, 1)
        elif isinstance(layer, nn.MaxPool2d) and layer.kernel_size == 3:
            layer.padding = 1
