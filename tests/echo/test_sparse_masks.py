"""Frames that nobody drew are unlabelled, and a wall may have several values."""

from dataclasses import replace

import numpy as np
import pytest

from cardio_dl.cohorts import table
from cardio_dl.core.pipeline import Prediction
from cardio_dl.echo.anatomy.framing import WHOLE_SCAN
from cardio_dl.echo.anatomy.masks import read_masks
from cardio_dl.echo.anatomy.recordings import check_recordings
from cardio_dl.echo.anatomy.segmenter import Segmenter
from cardio_dl.echo.anatomy.wall_frames import WallFrames
from cardio_dl.echo.anatomy.walls import WallMaps, masks_in_scan
from cardio_dl.echo.datasets import phantom
from cardio_dl.echo.motion.active_polynomials import ActivePolynomials
from cardio_dl.errors import InputError
from cardio_dl.ultrasound.scans import read_scan

BLUE = (70, 170, 255)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return phantom.load(tmp_path_factory.mktemp("phantom"), patients=2)


@pytest.fixture
def full(cohort):
    return cohort.samples[0]


@pytest.fixture
def sparse(full, tmp_path):
    def sparse(*frames, blank=0.0):
        masks = read_masks(full).astype(np.float32)
        masks[np.setdiff1d(range(len(masks)), frames)] = blank
        np.save(tmp_path / "sparse.npy", masks)
        return replace(full, mask=tmp_path / "sparse.npy")

    return sparse


@pytest.fixture
def flawless(full):
    """A segmenter that finds the phantom's own wall."""
    segmenter = Segmenter(training={})
    segmenter.graphs["network"] = type("Network", (), {"digest": ""})
    walls = WallMaps(masks_in_scan(read_masks(full), read_scan(full.path)), WHOLE_SCAN)
    segmenter.cycle_walls = lambda _: walls
    return segmenter


def blue(picture):
    return (np.abs(picture - np.array(BLUE)).sum(-1) < 90).sum()


@pytest.mark.parametrize("blank", [0.0, np.nan])
def test_only_drawn_frames_are_trained_on(cohort, full, sparse, tmp_path, blank):
    every, some = (
        WallFrames(replace(cohort, samples=(sample,)), training=True)
        for sample in (full, sparse(2, 6, blank=blank))
    )
    np.testing.assert_array_equal([*some], [every[2], every[6]])


def test_only_drawn_frames_are_scored_and_shown(flawless, full, sparse):
    sample = sparse(2, 6)
    scores = flawless.score(sample, Prediction())
    assert scores["iou"] > 0.95
    assert scores == pytest.approx(flawless.score(full, Prediction()), abs=0.02)
    later = replace(full, cycle=(full.cycle[0] + 2, full.cycle[1]), mask=sample.mask.with_stem("b"))
    np.save(later.mask, read_masks(full)[2:])
    shown, walls = flawless.overlay(sample, Prediction()), flawless.cycle_walls(full)
    flawless.cycle_walls = lambda _: replace(walls, maps=walls.maps[2:])
    np.testing.assert_array_equal(shown, flawless.overlay(later, Prediction()))


@pytest.mark.parametrize("frames", [(0, 6), (6,), (3, 4, 5, 6, 7, 8, 9, 10, 11, 12)])
@pytest.mark.parametrize("anchors", ["auto", "mask"])
def test_active_polynomials_use_the_drawn_frames(full, sparse, frames, anchors):
    pipeline, sample = ActivePolynomials(anchors=anchors), sparse(*frames)
    assert pipeline.score(sample, Prediction())["border_error"] < 0.02
    ours, expected = (pipeline.stages(one)[1].anchors[0] for one in (sample, full))
    np.testing.assert_allclose(ours, expected, atol=5)
    diastole, systole = np.hsplit(pipeline.overlay(sample, Prediction()), 2)
    assert (bool(blue(diastole)), bool(blue(systole))) == (0 in frames, True)


def test_drawn_frames_of_a_whole_clip(full, tmp_path):
    masks = np.zeros((len(read_scan(full.path).frames), *read_masks(full).shape[1:]), bool)
    masks[full.cycle[0] + 6] = read_masks(full)[6]
    np.save(tmp_path / "clip.npy", masks)
    sample = replace(full, cycle=None, mask=tmp_path / "clip.npy")
    assert ActivePolynomials(anchors="mask").score(sample, Prediction())["border_error"] < 0.02


@pytest.mark.parametrize("extras", [{}, {"wall_label": 2}])
def test_a_file_with_nothing_drawn_is_named(cohort, sparse, extras):
    with pytest.raises(InputError, match=r"sparse\.npy has nothing drawn"):
        check_recordings(replace(cohort, samples=(replace(sparse(), extras=extras),)))


def test_a_list_of_wall_labels(full, tmp_path):
    np.save(tmp_path / "m.npy", [[[0, 1, 2, 3]]])
    (path := tmp_path / "cohort.csv").write_text(f"patient,file,mask\n1,{full.path},m.npy")
    (sample,) = table.load(path, wall_label=[1, 3])
    assert read_masks(sample).tolist() == [[[False, True, False, True]]]
    for wrong in ("wall", [], [1, "two"]):
        with pytest.raises(InputError, match=r"data\.wall_label=.* must be a number"):
            table.load(path, wall_label=wrong)
