import numpy as np
import pytest
import torch

from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.core.config import instantiate
from cardio_dl.echo.datasets import phantom
from cardio_dl.echo.infarction.dcnn import Dcnn, three_frames
from cardio_dl.errors import InputError
from cardio_dl.training.pretrained import TimmClassifier
from cardio_dl.ultrasound.scans import read_scan
from tests.configs import composed, target

BASELINES = ["resnet50", "densenet121", "inception_v3", "inception_resnet_v2", "legacy_xception"]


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
    for sample in load_cohort(
        {"_target_": target("phantom"), "simulated": True, "patients": 2}, tmp_path
    ):
        (picture,) = three_frames(sample)
        frames, (first, last) = read_scan(sample.path).frames, sample.cycle
        found = [(frames == channel).all((1, 2)).argmax() for channel in picture.transpose(2, 0, 1)]
        np.testing.assert_allclose(found, [first, phantom.truth(sample).end_systole, last], atol=1)


def test_augmenting_moves_the_channels_together_and_never_mirrors():
    picture = torch.zeros(3, 32, 32)
    picture[:, 12:20, 6:11] = 0.8
    augmentation = instantiate("augmentation", composed("experiment=mi_dcnn")["augmentation"])
    for seed in range(20):
        torch.manual_seed(seed)
        channels = augmentation(picture)
        assert (channels == channels[0]).all() and not torch.equal(channels, picture)
        assert channels[0].argmax() % 32 < 16


def test_wrong_settings_get_a_message():
    with pytest.raises(InputError, match="timm has no network"):
        TimmClassifier(2, "resnet51x", pretrained=False)
    with pytest.raises(InputError, match="one view"):
        Dcnn(training={}, view="both")
