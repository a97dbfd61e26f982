"""Each module and network works under a plain Trainer, with the shared DataModule."""

from functools import partial

import pytest
import torch
from lightning import Trainer
from lightning.pytorch.tuner import Tuner
from torchvision.transforms import v2

from cardio_dl import ClassificationModule, CohortDataModule, SegmentationModule, SiameseModule
from cardio_dl.cohorts.splits import train_test
from cardio_dl.core.cache import caching
from cardio_dl.ecg.datasets import ecg_phantom
from cardio_dl.ecg.siamese.ecg_siamese import sheet_picture
from cardio_dl.ecg.siamese.twin import Twin
from cardio_dl.echo.anatomy.wall_frames import WallFrames
from cardio_dl.echo.datasets import hmcqu_features, phantom
from cardio_dl.echo.infarction.dcnn import three_frames
from cardio_dl.echo.motion.published_features import feature_vector
from cardio_dl.heads.cnn1d import Cnn1d
from cardio_dl.training.examples import Examples
from cardio_dl.training.fast_unet import FastUNet
from cardio_dl.training.losses import DiceBCELoss
from cardio_dl.training.pretrained import TimmClassifier
from tests.published import write_features

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(autouse=True)
def _scratch(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with caching(folder / "arrays"):
        yield


def clips(folder):
    return phantom.load(folder, patients=10, height=96, fps=10, beats=1.5)


def segmentation(folder):
    sgd = partial(torch.optim.SGD, lr=0.1, momentum=0.5)
    module = SegmentationModule(FastUNet([8, 8]), DiceBCELoss(0.5), sgd)
    return module, clips(folder), partial(WallFrames, size=64)


def dcnn(folder):
    module = ClassificationModule(TimmClassifier(2, "test_resnet", pretrained=False))
    return module, clips(folder), partial(Examples, read=three_frames, size=64)


def cnn1d(folder):
    root = folder / "features"
    cohort = hmcqu_features.load(root if root.exists() else write_features(root))
    model = {"_target_": "cardio_dl.heads.cnn1d.Cnn1d", "features": 6}
    return (
        ClassificationModule(model, num_classes=2),
        cohort,
        partial(Examples, read=feature_vector),
    )


def twin(folder):
    dataset = partial(Examples, read=partial(sheet_picture, width=64, height=48))
    return (
        SiameseModule(Twin(3, 64, 48, filters=4)),
        ecg_phantom.load(folder, sheets=16, printed=False),
        dataset,
    )


@pytest.mark.parametrize("case", [segmentation, dcnn, cnn1d, twin])
def test_a_module_does_all_that_a_trainer_asks(case, folder):
    module, cohort, dataset = case(folder)
    data = CohortDataModule(cohort, dataset, batch_size=8)
    Trainer(fast_dev_run=True, devices=1).fit(module, data)
    rates = Tuner(Trainer(devices=1)).lr_find(module, datamodule=data, num_training=15, max_lr=0.01)
    assert module.hparams.lr == rates.suggestion() > 0
    trainer = Trainer(max_epochs=2, devices=1, gradient_clip_val=1)
    trainer.fit(module, data)

    path = trainer.checkpoint_callback.best_model_path
    assert torch.load(path, weights_only=True)["hyper_parameters"]["model"]["_target_"]
    again, plain = type(module).load_from_checkpoint(path), Trainer(devices=1)
    assert plain.validate(again, data) == trainer.validate(module, data)
    assert 0 <= plain.test(again, data)[0]["test/score"] <= 1
    ours, theirs = (torch.cat(plain.predict(one, data)) for one in (module, again))
    assert len(ours) == len(data.test_dataloader().dataset)
    torch.testing.assert_close(ours, theirs)


def test_a_checkpoint_rebuilds_the_objects_that_the_module_was_given(folder):
    module, cohort, dataset = segmentation(folder)
    trainer = Trainer(max_steps=1, devices=1)
    trainer.fit(module, CohortDataModule(cohort, dataset))
    trainer.save_checkpoint("saved.ckpt")
    again = SegmentationModule.load_from_checkpoint("saved.ckpt")
    assert again.loss.dice_weight == 0.5
    assert again.optimizer == {"_target_": "torch.optim.sgd.SGD", "lr": 0.1, "momentum": 0.5}


def test_the_folds_are_those_of_the_command_and_share_no_patient(folder, tmp_path):
    data = CohortDataModule(clips(folder), WallFrames, fold=3)
    train, validation, test = ({s.patient for s in part} for part in data.cohorts.values())
    assert len(train | validation | test) == len(train) + len(validation) + len(test) == 10
    assert test == {sample.patient for sample in train_test(clips(folder), {}, 3, tmp_path)[1]}


def test_a_torchvision_transform_moves_a_frame_and_its_mask_together(folder):
    def first_batch(augmentation):
        data = CohortDataModule(clips(folder), WallFrames, augmentation=augmentation)
        data.setup("fit")
        return next(iter(data.train_dataloader()))

    for plain, flipped in zip(first_batch(None), first_batch(v2.RandomVerticalFlip(1))):
        assert torch.equal(plain.flip(2), flipped)


@pytest.mark.parametrize(
    ("scheduler", "rate"),
    [
        ({"_target_": "torch.optim.lr_scheduler.StepLR", "step_size": 1, "gamma": 0.5}, 0.025),
        ({"_target_": "torch.optim.lr_scheduler.CosineAnnealingLR"}, 0),
        ({"_target_": "torch.optim.lr_scheduler.ReduceLROnPlateau"}, 0.1),
    ],
)
def test_a_scheduler_follows_steps_or_epochs_as_it_needs(folder, scheduler, rate):
    _, cohort, dataset = cnn1d(folder)
    trainer = Trainer(max_epochs=2, devices=1)
    module = ClassificationModule(Cnn1d(6, 2), scheduler=scheduler, lr=0.1)
    trainer.fit(module, CohortDataModule(cohort, dataset, batch_size=2))
    assert trainer.optimizers[0].param_groups[0]["lr"] == pytest.approx(rate, abs=1e-9)
