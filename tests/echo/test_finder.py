"""The heart finder as an experiment, and as a check on a cohort's views."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import cardio_dl
from cardio_dl.cli.train import main as train
from cardio_dl.core.pipeline import build
from cardio_dl.echo.anatomy.apical import check_view
from cardio_dl.echo.anatomy.finder import finder_network
from cardio_dl.echo.anatomy.screens import Screens
from cardio_dl.echo.anatomy.sighting import CLASSES
from cardio_dl.echo.datasets import views
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.clips import read_clip
from cardio_dl.io.video_writer import write_video


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return views.simulate(tmp_path_factory.mktemp("phantom"), patients=2)


def test_every_class_is_drawn_from_apical_clips_alone(cohort):
    torch.manual_seed(0)
    screens = Screens(cohort, training=True)
    pictures, labels, maps = zip(*(screens[0] for _ in range(400)))
    assert set(labels) == set(range(len(CLASSES)))
    assert np.min(pictures) >= 0 and np.max(pictures) <= 1
    for label, ventricle in zip(labels, maps):
        assert (ventricle.min() >= 0) == (CLASSES[label] in ("a4c", "a2c"))


def test_folders_name_the_views(cohort, tmp_path):
    for name in ("A4C", "apical two chamber", "PLAX", "not-heart"):
        (tmp_path / name).mkdir()
        shutil.copy(cohort.samples[0].path, tmp_path / name)
    found = {(s.label, s.extras["shows"]) for s in views.load(tmp_path, "", phantoms=0)}
    assert found == {("a4c",) * 2, ("a2c",) * 2, ("other",) * 2, ("other", "not_heart")}


def test_a_clip_of_another_view_or_lying_another_way_is_named(cohort, tmp_path):
    two, four = (next(s for s in cohort if s.label == view) for view in ("a2c", "a4c"))
    check_view(four, "a4c")
    with pytest.raises(Rejected, match="judges A4C, and this is A2C"):
        check_view(replace(two, view="a4c"), "a4c")
    write_video(path := tmp_path / "a.avi", read_clip(four.path).frames[..., ::-1].copy(), 20)
    with pytest.raises(Rejected, match="mirrored"):
        check_view(replace(four, path=path), "a4c")


def test_a_retrained_finder_is_kept_in_the_model_that_uses_it(tmp_path):
    settings = ["data.patients=2", "fold=all", "trainer.max_epochs=1", "model.widths=[8,8,8,8]"]
    train(["experiment=heart_finder", *settings, f"output={tmp_path}"])
    (run,) = tmp_path.glob("heart_finder/*/foldall")
    shipped = cardio_dl.load_model("echo-mi").pipeline.features
    own = replace(shipped, finder=str(run))
    (tmp_path / "state").mkdir()
    own.save(tmp_path / "state")
    loaded = build(own.spec(without=["finder"]))
    loaded.load(tmp_path / "state")
    assert loaded.graphs["finder"].digest == finder_network(str(run)).digest
    assert loaded.fingerprint() != shipped.fingerprint()
    with pytest.raises(InputError, match="no heart finder"):
        replace(shipped, finder="ecg-mi")
