import numpy as np
import pytest
import torch

from cardio_dl.core.network import Network, export
from cardio_dl.echo.anatomy.encoder_decoder import DECODERS, EncoderDecoder
from cardio_dl.echo.anatomy.fast_unet import FastUNet
from cardio_dl.errors import InputError
from cardio_dl.training.recipes import Recipe
from cardio_dl.training.segmentation import SegmentationModule

ENCODERS = ["resnet18", "vgg11", "densenet121", "efficientnet-b0", "inceptionv4"]


@pytest.mark.filterwarnings("ignore:You are trying to `self.log")
@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("decoder", DECODERS)
def test_every_pair_takes_a_training_step(decoder, encoder):
    torch.manual_seed(0)
    size = 128 if decoder == "pan" else 64
    recipe = Recipe(epochs=1, batch_size=2, learning_rate=1e-4)
    module = SegmentationModule(EncoderDecoder(decoder, encoder, False), recipe, 1)
    first = next(module.network.encoder.parameters())
    before = first.detach().clone()
    images = torch.rand(2, 1, size, size)
    optimizer = module.configure_optimizers()
    module.loss([images, images.round()]).backward()
    optimizer.step()
    assert torch.isfinite(first).all()
    assert not torch.equal(first, before)


@pytest.mark.parametrize("decoder", [*DECODERS, None])
def test_onnx_agrees_with_torch_on_other_images(decoder):
    torch.manual_seed(0)
    network = EncoderDecoder(decoder, "resnet18", False) if decoder else FastUNet()
    example, other = np.random.default_rng(0).random((2, 1, 1, 128, 128), np.float32)
    exported = Network(export(network, example))
    expected = network(torch.from_numpy(other)).detach().numpy()
    assert expected.shape == other.shape
    np.testing.assert_allclose(exported(other), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("names", [("unte", "resnet18"), ("unet", "resnet17")])
def test_a_mistyped_network_is_named(names):
    with pytest.raises(InputError, match=r"unte|resnet17"):
        EncoderDecoder(*names, pretrained=False)
