import numpy as np
import pytest
import torch

from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.echo.datasets import phantom
from cardio_dl.echo.infarction.dcnn import Dcnn
from cardio_dl.errors import InputError
from cardio_dl.training.pictures import training_picture
from cardio_dl.training.timm_classifier import TimmClassifier
from cardio_dl.ultrasound.scans import read_scan

BASELINES = ["resnet50", "densenet121", "inception_v3", "inception_resnet_v2", "legacy_xception"]
MODEL = {"recipe": {"epochs": 1, "size": 64, "batch_size": 4, "learning_rate": 0.01}}


@pytest.mark.parametrize("name", BASELINES)
def test_a_training_step_lowers_each_baselines_loss(name):
    torch.manual_seed(0)
    network = TimmClassifier(2, name, pretrained=False)
    images, targets = torch.rand(2, 3, 112, 112), torch.tensor([0, 1])
    before = torch.nn.functional.cross_entropy(network(images), targets)
    before.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
    torch.optim.SGD(network.parameters(), 1e-5).step()
    with torch.no_grad():
        assert torch.nn.functional.cross_entropy(network(images), targets) < before


def test_the_channels_are_diastole_systole_and_diastole(tmp_path):
    for sample in load_cohort({"name": "phantom", "simulated": True, "patients": 2}, tmp_path):
        (picture,) = Dcnn(model=MODEL).pictures(sample)
        frames, (first, last) = read_scan(sample.path).frames, sample.cycle
        found = [(frames == channel).all((1, 2)).argmax() for channel in picture.transpose(2, 0, 1)]
        np.testing.assert_allclose(found, [first, phantom.truth(sample).end_systole, last], atol=1)


def test_augmenting_moves_the_channels_together_and_never_mirrors():
    picture = np.zeros((64, 64, 3), np.uint8)
    picture[24:40, 12:22] = 200
    for seed in range(20):
        channels, _ = training_picture((picture, 0), np.random.default_rng(seed), 32, augment=True)
        assert (channels == channels[0]).all()
        assert channels[..., :16].sum() > 10 * channels[..., 16:].sum()


def test_wrong_settings_get_a_message():
    with pytest.raises(InputError, match="timm has no network"):
        TimmClassifier(2, "resnet51x", pretrained=False)
    with pytest.raises(InputError, match="one view"):
        Dcnn(model=MODEL, view="both")
