"""The segmenters of the displacement paper: five of smp's decoders on any timm encoder."""

from typing import Any

import torch
from segmentation_models_pytorch.base import SegmentationHead, initialization
from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3Decoder
from segmentation_models_pytorch.decoders.linknet.decoder import LinknetDecoder
from segmentation_models_pytorch.decoders.pan.decoder import PANDecoder
from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoder
from segmentation_models_pytorch.decoders.unetplusplus.decoder import UnetPlusPlusDecoder
from segmentation_models_pytorch.encoders import get_encoder
from torch import nn
from torch.nn import functional

from cardio_dl.errors import check_choice
from cardio_dl.training.pretrained import Normalize, fetching_weights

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

    Each of the encoder's maps is resized to what the decoder expects: PAN and DeepLabV3 want finer
    deep maps than an encoder gives that cannot dilate, and a transformer has none at stride 2.
    """

    def __init__(
        self, decoder: str = "unet", encoder: str = "resnet18", pretrained: bool = True
    ) -> None:
        super().__init__()
        name = _TIMM_NAMES.get(encoder, encoder.removeprefix("tu-"))
        check_choice("model.decoder", decoder, DECODERS)
        make_decoder, width, self.deepest, kernel = DECODERS[decoder]
        stride = self.deepest if name.startswith(_CAN_DILATE) else 32
        with fetching_weights(name):
            self.encoder: Any = get_encoder(f"tu-{name}", 3, 5, pretrained or None, stride)
        if "inception" in name:
            _pad_windows(self.encoder)
        # Some transformers, such as Swin, take only the size that they were made for.
        made_for = self.encoder.model.pretrained_cfg
        self.size = made_for["input_size"][-1] if made_for.get("fixed_input_size") else None
        self.normalize, channels = Normalize(made_for), self.encoder.out_channels[-len(_STRIDES) :]
        self.decoder = make_decoder([3, channels[0] or channels[1], *channels[1:]])
        self.head = SegmentationHead(width, 1, kernel)
        initialization.initialize_decoder(self.decoder)
        # PAN pools its deepest map three times.
        self.least = 8 * (decoder == "pan")
        self.arguments = {"decoder": decoder, "encoder": encoder, "pretrained": pretrained}

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        size, images = int(images.shape[-1]), self.normalize(images)
        maps = self.encoder(_resized(images, self.size or size))[-len(_STRIDES) :]
        maps[0] = maps[0] if maps[0].shape[1] else maps[1]
        sides = (max(size // min(stride, self.deepest), self.least) for stride in _STRIDES)
        return _resized(self.head(self.decoder([images, *map(_resized, maps, sides)])), size)


def _resized(maps: torch.Tensor, size: int) -> torch.Tensor:
    return maps if maps.shape[-1] == size else functional.interpolate(maps, size, mode="bilinear")


def _pad_windows(encoder: nn.Module) -> None:
    """Inception's unpadded 3x3 windows would shift its maps against the image."""
    for layer in encoder.modules():
        if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3) and not any(layer.padding):
            layer.padding = (1, 1)
        elif isinstance(layer, nn.MaxPool2d) and layer.kernel_size == 3:
            layer.padding = 1
