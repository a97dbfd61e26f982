"""Masks to borders to displacements, against the phantom's known motion."""

import cv2
import numpy as np
import pytest

from cardio_dl.cohorts.segments import SEGMENTS, View
from cardio_dl.echo.anatomy.contour import APEX, POINTS, lengths, respaced, trace_wall
from cardio_dl.echo.anatomy.walls import masks_in_scan, overlap
from cardio_dl.echo.datasets import phantom_picture
from cardio_dl.echo.datasets.phantom_heart import Heart
from cardio_dl.echo.motion import kinematics
from cardio_dl.errors import Rejected
from cardio_dl.ultrasound.sector import Scan


def beat_of(heart, shape=None):
    """One beat's masks, and its true borders."""
    cycle = slice(heart.cycle[0], heart.cycle[1] + 1)
    truth = np.stack([respaced(border, border).inner for border in heart.endocardium[cycle]])
    return phantom_picture.masks(heart, shape)[cycle].astype(float), truth


def relative_l1(borders):
    return kinematics.peak_l1(borders) / np.linalg.norm(kinematics.long_axis(borders[0]))


def whole_frame(heart):
    """A scan whose window is the square in the middle of the frame."""
    share = heart.height / heart.width
    window = np.array([(1 - share) / 2, 0, share, 1])
    return Scan(np.zeros((1, 256, 256), np.uint8), None, window, (heart.height, heart.width))


@pytest.fixture(scope="module")
def healthy():
    return beat_of(Heart(1, height=384))


@pytest.mark.parametrize("seed", range(4))
def test_displacements_match_the_known_motion(seed):
    weak = {"apical_septal": 0.1, "mid_inferoseptal": 0.2} if seed % 2 else {}
    masks, truth = beat_of(Heart(seed, weak=weak, height=384))
    found = kinematics.inner_borders(masks)
    length = np.linalg.norm(kinematics.long_axis(truth[0]))
    assert np.linalg.norm(found - truth, axis=-1).mean() < 0.01 * length
    assert kinematics.displacement(found) == pytest.approx(
        kinematics.displacement(truth), abs=0.015 * length
    )
    assert kinematics.peak_l1(found) == pytest.approx(kinematics.peak_l1(truth), abs=0.025 * length)
    assert kinematics.peak_over_gap(found) == pytest.approx(
        kinematics.peak_over_gap(truth), abs=0.025
    )


def test_stretched_masks_give_the_features_of_the_true_shape():
    heart = Heart(2, height=384)
    masks, truth = beat_of(heart, (224, 224))
    found = kinematics.inner_borders(masks_in_scan(masks > 0, whole_frame(heart)) / 255)
    assert relative_l1(found) == pytest.approx(relative_l1(truth), abs=0.02)


def test_features_of_a_hand_worked_shift():
    down = np.linspace(100, 0, APEX + 1)
    border = np.r_[np.c_[-20 + 0 * down, down], np.c_[20 + 0 * down, down[::-1]][1:]]
    border[APEX] = 0
    borders = np.stack([border, border + np.array([3, 4])])
    assert kinematics.peak_l1(borders) == pytest.approx([7] * 6)
    assert kinematics.peak_over_gap(borders) == pytest.approx([5 / 40] * 6)
    assert kinematics.strain(np.stack([border, 0.8 * border]))[1] == pytest.approx([-20] * 6)


def test_each_side_of_a_border_is_evenly_spaced(healthy):
    steps = np.diff(lengths(trace_wall(healthy[0][0]).inner))
    assert len(steps) == POINTS - 1
    for side in (steps[:APEX], steps[APEX:]):
        assert side == pytest.approx(side.mean(), rel=0.05)


def with_gap(masks):
    rows = np.flatnonzero(masks[0].any(1))
    masks[:, rows[100] : rows[120], masks.shape[2] // 2 :] = 0


def with_islands(masks):
    for mask in masks:
        cv2.circle(mask, (40, 340), 25, 1, -1)
        cv2.circle(mask, (masks.shape[2] // 2, 200), 6, 1, -1)


def with_a_missing_frame(masks):
    masks[3] = 0


@pytest.mark.parametrize("damage", [with_gap, with_islands, with_a_missing_frame])
def test_a_damaged_mask_gives_nearly_the_same_features(healthy, damage):
    masks = healthy[0].copy()
    damage(masks)
    expected = relative_l1(kinematics.inner_borders(healthy[0]))
    assert relative_l1(kinematics.inner_borders(masks)) == pytest.approx(expected, abs=0.015)


def test_what_is_no_horseshoe_is_refused(healthy):
    mask = healthy[0][0]
    ring, disc, half = np.zeros_like(mask), np.zeros_like(mask), mask.copy()
    cv2.circle(ring, (200, 200), 80, 1, 20)
    cv2.circle(disc, (200, 200), 80, 1, -1)
    half[:, mask.shape[1] // 2 :] = 0
    for shape in (ring, disc, half, mask[::-1], np.zeros_like(mask), np.ones_like(mask)):
        with pytest.raises(Rejected, match="only 0 of 3"):
            kinematics.inner_borders([shape] * 3)


def test_random_masks_never_give_a_border_that_is_not_finite():
    random = np.random.default_rng(0)
    for _ in range(200):
        blobs = cv2.resize(random.random((5, 5)), (64, 64), interpolation=cv2.INTER_CUBIC)
        wall = trace_wall(blobs > random.uniform(0.3, 0.9))
        assert wall is None or np.isfinite([wall.inner, wall.outer]).all()


def test_overlap_names_the_segment_that_was_missed():
    heart = Heart(1, height=384)
    reference = phantom_picture.masks(heart, (224, 224))[[heart.end_diastole]] > 0
    found = reference.copy()
    found[:, np.flatnonzero(reference[0].any(1))[-20] :, :112] = False
    scores = overlap(found, reference, whole_frame(heart), View.A4C)
    assert scores["iou"] == pytest.approx(found.sum() / reference.sum())
    assert scores["dice"] == pytest.approx(2 * found.sum() / (found.sum() + reference.sum()))
    assert scores["iou_basal_inferoseptal"] < 0.6
    assert [scores[f"iou_{segment.key}"] for segment in SEGMENTS[View.A4C][1:]] == [1] * 5
