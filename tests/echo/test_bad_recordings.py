"""A bad file stops training before it starts, with its name and a remedy."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from cardio_dl.cli.train import main as train
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.cohorts.splits import train_test
from cardio_dl.echo.anatomy.masks import read_masks
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.errors import InputError
from tests.configs import target


@pytest.fixture(scope="module")
def phantom(tmp_path_factory):
    spec = {"_target_": target("phantom"), "simulated": True, "patients": 6, "height": 96}
    return load_cohort(spec, tmp_path_factory.mktemp("phantom")).samples[0].path.parents[2]


def missing_video(sample):
    sample.path.unlink()
    return sample.path.stem


def corrupt_video(sample):
    sample.path.write_bytes(b"RIFF" + bytes(2000))
    return sample.path.name


def too_few_masks(sample):
    savemat(sample.mask, {"predicted": np.ones((2, 224, 224), np.uint8)})
    return sample.mask.name


@pytest.mark.parametrize("spoil", [missing_video, corrupt_video, too_few_masks])
def test_the_file_is_named_before_anything_is_fitted(phantom, tmp_path, spoil):
    root = shutil.copytree(phantom, tmp_path / "data")
    name = spoil(hmcqu.load(root).samples[0])
    with pytest.raises(SystemExit) as stop:
        train(["experiment=mi_tracking", "data=hmcqu", f"data.root={root}", f"output={tmp_path}"])
    assert name in str(stop.value)
    assert not (tmp_path / ".cache" / "fitted").exists()


def test_extra_data_may_not_hold_the_cohorts_own_patients(phantom, tmp_path):
    both = [f"data.root={phantom}", "extra.name=hmcqu", f"extra.root={phantom}"]
    with pytest.raises(SystemExit, match="in both data and extra"):
        train(["experiment=seg_fast", "data=hmcqu", *both, f"output={tmp_path}"])


def test_a_saved_split_that_parts_a_group_is_refused(phantom, tmp_path):
    cohort = hmcqu.load(phantom)
    training, test, _ = train_test(cohort, {}, 0, tmp_path)
    twins = (training.samples[0], test.samples[0])
    joined = tuple(replace(s, group="twins") if s in twins else s for s in cohort)
    with pytest.raises(InputError, match="share data"):
        train_test(replace(cohort, samples=joined), {}, 0, tmp_path)


def test_a_root_with_the_phantom_is_refused_and_left_alone(tmp_path):
    (root := tmp_path / "mine").mkdir()
    with pytest.raises(SystemExit, match=r"data\.root"):
        train(["experiment=seg_fast", f"data.root={root}", f"output={tmp_path / 'runs'}"])
    assert not list(root.iterdir())


def test_a_palette_mask_is_read_by_its_labels(tmp_path):
    image = Image.fromarray(np.array([[0, 1], [2, 2]], np.uint8))
    image.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    image.save(path := tmp_path / "mask.png")
    sample = Sample("a", "a", path, mask=path, extras={"wall_label": 2})
    assert read_masks(sample).tolist() == [[[False, False], [True, True]]]
