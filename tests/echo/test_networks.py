import numpy as np
import pytest
import torch

from cardio_dl import SegmentationModule
from cardio_dl.echo.anatomy.encoder_decoder import DECODERS, EncoderDecoder
from cardio_dl.errors import InputError
from cardio_dl.training.weights import export

PAPER = ["resnet18", "vgg11", "densenet121", "efficientnet-b0", "inceptionv4"]
OTHERS = ["convnext_atto", "swin_tiny_patch4_window7_224", "pvt_v2_b0", "mobilenetv4_conv_small"]


def stepped(decoder, encoder, size):
    torch.manual_seed(0)
    module = SegmentationModule(EncoderDecoder(decoder, encoder, False))
    images = torch.rand(2, 1, size, size)
    module.step([images, images.round()]).backward()
    gradient = next(module.network.encoder.parameters()).grad
    assert torch.isfinite(gradient).all() and gradient.any()
    return module.network


@pytest.mark.parametrize("encoder", PAPER)
@pytest.mark.parametrize("decoder", DECODERS)
def test_every_pair_of_the_paper_takes_a_training_step(decoder, encoder):
    stepped(decoder, encoder, 64)


@pytest.mark.parametrize(
    ("decoder", "encoder"),
    [
        *((d, "resnet18") for d in DECODERS),
        *(("unet", e) for e in OTHERS),
        *zip([*DECODERS][1:], OTHERS),
    ],
)
def test_a_network_trains_and_its_onnx_agrees_with_torch_on_other_images(decoder, encoder):
    network = stepped(decoder, encoder, 96)
    example, other = np.random.default_rng(0).random((2, 1, 1, 96, 96), np.float32)
    exported = export(network, example)
    expected = network(torch.from_numpy(other)).detach().numpy()
    assert expected.shape == other.shape
    np.testing.assert_allclose(exported(other), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("names", [("unte", "resnet18"), ("unet", "resnet17")])
def test_a_mistyped_network_is_named(names):
    with pytest.raises(InputError, match=r"unte|resnet17"):
        EncoderDecoder(*names, pretrained=False)
