"""Sector, beats and tracked strain, against the phantom's known motion."""

import contextlib

import cv2
import numpy as np
import pytest

from cardio_dl.echo.anatomy.contour import lengths, trace_wall
from cardio_dl.echo.anatomy.framing import box_around
from cardio_dl.echo.anatomy.walls import masks_in_scan
from cardio_dl.echo.datasets import phantom_picture
from cardio_dl.echo.datasets.phantom_heart import Heart
from cardio_dl.echo.motion.cycle import find_beats
from cardio_dl.echo.motion.flow import Tracker
from cardio_dl.echo.motion.measures import measure_beat
from cardio_dl.errors import Rejected
from cardio_dl.ultrasound.sector import cut_scan, warp


def tracked(heart):
    """The first beat and its measures, starting from the true wall."""
    scan = cut_scan(phantom_picture.frames(heart), heart.fps)
    masks = masks_in_scan(phantom_picture.masks(heart) > 0, scan) / 255
    tracker = Tracker(scan.frames, box_around(masks.max(0) > 0.5))
    beat = find_beats(tracker.size(trace_wall(masks[0])), tracker.likeness)[0]
    full, empty = trace_wall(masks[beat.end_diastole]), trace_wall(masks[beat.end_systole])
    return beat, measure_beat(tracker.follow(full, beat)[0], full, empty)


@pytest.mark.parametrize("view", ["a4c", "a2c"])
@pytest.mark.parametrize("seed", range(4))
def test_strain_is_within_two_points_of_the_truth(seed, view):
    weak = dict.fromkeys(["apical_septal", "apical_lateral", "apical_inferior"], 0.2)
    heart = Heart(seed, view, weak if seed % 2 else {}, height=384, fps=15)
    beat, measures = tracked(heart)
    assert abs(beat.end_diastole - heart.end_diastole) <= 1
    assert abs(beat.end_systole - heart.end_systole) <= 1
    length = lengths(heart.midwall)[:, -1]
    truth = 100 * (length[heart.end_systole] / length[heart.end_diastole] - 1)
    assert measures["global_strain"] == pytest.approx(truth, abs=2)
    segments = [100 * curve[heart.end_systole] for curve in heart.strain.values()]
    assert np.abs(measures["strain"] - segments).mean() < 2


def size_curve(beats, start=0.0, period=20, drift=0.0):
    phase = start + np.arange(round(beats * period)) / period
    phases, sizes = [0, 0.05, 0.4, 0.65, 0.85, 1], [1, 0.95, 0, 0.75, 0.8, 1]
    return np.interp(phase % 1, phases, sizes) + drift * phase


@pytest.mark.parametrize("drift", [-0.15, 0, 0.15])
@pytest.mark.parametrize("start", [0, 0.1, 0.2, 0.5, 0.8])
def test_beats_are_found_from_any_phase_and_despite_drift(start, drift):
    beats = find_beats(size_curve(4, start, drift=drift))
    assert len(beats) >= 3
    for beat in beats:
        assert (beat.end_diastole + round(20 * start)) % 20 == 0
        assert beat.end_systole - beat.end_diastole == 8
        assert abs(len(beat.steps) - 20) <= 5  # the pause in diastole can be cut or repeated


@pytest.mark.parametrize("start", [0, 0.5, 0.7])
def test_one_beat_is_enough_wherever_it_starts(start):
    (beat,) = find_beats(size_curve(1.1, start))
    assert abs(len(beat.steps) - 20) <= 1


@pytest.mark.parametrize(("beats", "start"), [(0.45, 0), (0.55, 0), (0.6, 0.4), (0.6, 0.8)])
def test_less_than_a_beat_is_rejected(beats, start):
    with pytest.raises(Rejected, match="less than one whole"):
        find_beats(size_curve(beats, start))


def test_no_curve_gives_a_beat_out_of_order():
    random = np.random.default_rng(0)
    for _ in range(2000):
        with contextlib.suppress(Rejected):
            for beat in find_beats(random.normal(size=random.integers(5, 40)).cumsum()):
                assert beat.rejoin <= beat.end_diastole < beat.end_systole <= beat.last


@pytest.fixture(scope="module")
def clip():
    return phantom_picture.frames(Heart(3, height=384))


def test_tracking_is_lost_when_the_probe_slides_away():
    heart = Heart(3, height=384)
    scan = cut_scan(phantom_picture.frames(heart), heart.fps)
    mask = masks_in_scan(phantom_picture.masks(heart)[:1] > 0, scan)[0] / 255
    beat = find_beats(Tracker(scan.frames, box_around(mask > 0.5)).size(trace_wall(mask)))[0]
    sliding = np.stack([np.roll(frame, 3 * t, 1) for t, frame in enumerate(scan.frames)])
    with pytest.raises(Rejected, match="Tracking was lost"):
        Tracker(sliding, box_around(mask > 0.5)).follow(trace_wall(mask), beat)


def padded_with_text(frames):
    frames = np.pad(frames, ((0, 0), (90, 10), (20, 200)), constant_values=40)
    for frame in frames:
        cv2.putText(frame, "DOE, JANE 1970-01-01", (30, 50), 0, 1.2, 255, 3)
    return frames, 1.0


def enlarged(frames):
    return np.stack([cv2.resize(frame, None, fx=2.5, fy=2.5) for frame in frames]), 1.0


def with_tall_pixels(frames):
    return np.stack([cv2.resize(frame, None, fx=1.5, fy=1) for frame in frames]), 1.5


def dimmed(frames):
    return (frames * 0.6 + 16).astype(np.uint8), 1.0


@pytest.mark.parametrize("change", [padded_with_text, enlarged, with_tall_pixels, dimmed])
def test_the_scan_does_not_depend_on_how_the_sector_is_framed(clip, change):
    frames, aspect = change(clip)
    plain, changed = (
        cv2.blur(scan.frames[0], (9, 9)).astype(np.float32)
        for scan in (cut_scan(clip, None), cut_scan(frames, None, aspect))
    )
    # The sector's faint tip is placed only to a few percent; networks train on more than that.
    _, to_changed = cv2.findTransformECC(plain, changed, np.eye(2, 3, dtype=np.float32))
    assert to_changed[:, :2] == pytest.approx(np.eye(2), abs=0.03)
    assert np.abs(to_changed[:, 2]).max() < 0.04 * len(plain)
    assert np.abs(plain - warp(changed, to_changed, plain.shape)).mean() < 0.1 * plain.mean()


def test_a_blank_clip_is_rejected():
    with pytest.raises(Rejected, match="blank"):
        cut_scan(np.full((10, 100, 120), 30, np.uint8), 30)
