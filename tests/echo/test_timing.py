"""Time from the pictures, against the phantom's known beat."""

import numpy as np
import pytest

from cardio_dl.echo.datasets import phantom_picture
from cardio_dl.echo.datasets.phantom_heart import Heart
from cardio_dl.echo.motion.measures import heart_rate
from cardio_dl.ultrasound import timing
from cardio_dl.ultrasound.sector import find_sector


@pytest.fixture(scope="module")
def frames():
    return phantom_picture.frames(Heart(3, height=192, fps=20))


@pytest.mark.parametrize("fps", [10, 15, 30, 60])
@pytest.mark.parametrize("seed", range(3))
def test_the_period_is_found_at_any_rate_under_a_sliding_probe(seed, fps):
    heart = Heart(seed, height=128, fps=fps, beats=2.5)
    clip = phantom_picture.frames(heart)
    sliding = np.stack([np.roll(frame, 6 * t // len(clip), 1) for t, frame in enumerate(clip)])
    assert timing.period(sliding) == pytest.approx(heart.period, rel=0.05)


def test_one_beat_has_no_period():
    assert timing.period(phantom_picture.frames(Heart(1, height=128, fps=30, beats=1))) is None


def test_a_looped_clip_has_the_period_of_its_beats(frames):
    assert timing.period(np.concatenate([frames] * 3)) == pytest.approx(
        timing.period(frames), rel=0.05
    )


@pytest.mark.parametrize("level", [0, 255])
def test_blank_frames_are_told_from_the_picture(frames, level):
    clip = np.insert(frames, [0, 0, 9], level, 0)
    assert np.array_equal(clip[timing.lit_frames(clip)], frames)


@pytest.mark.parametrize("times", [1, 1.25, 4])
def test_repeated_frames_are_dropped_and_their_time_is_kept(frames, times):
    shown = (np.arange(int(len(frames) * times)) / times).astype(int)
    shown = np.insert(shown, [len(shown) // 2] * 50, shown[len(shown) // 2])
    noise = np.random.default_rng(0).integers(0, 2, (len(shown), *frames.shape[1:]), np.uint8)
    new = timing.new_frames(frames[shown] | noise * (frames[shown] > 0))
    assert shown[new].tolist() == list(range(len(frames)))
    assert timing.frame_interval(new) == pytest.approx(times, rel=0.03)


@pytest.mark.parametrize("first", [0, 1])
def test_fields_are_taken_apart_in_their_order(first):
    frames = phantom_picture.frames(Heart(3, height=384, fps=20))
    frames = frames[: len(frames) // 2 * 2]
    woven = frames[::2].copy()
    woven[:, 1 - first :: 2] = frames[1::2, 1 - first :: 2]
    found = timing.fields(woven, find_sector(frames))
    assert np.array_equal(found[::2, first::2], frames[::2, first::2])
    assert np.array_equal(found[1::2, 1 - first :: 2], frames[1::2, 1 - first :: 2])


def test_a_progressive_clip_is_left_alone(frames):
    assert timing.fields(frames, find_sector(frames)) is frames


def test_an_impossible_heart_rate_is_left_empty():
    assert heart_rate(30, 24) == 75
    assert np.isnan([heart_rate(None, 24), heart_rate(5, 24), heart_rate(120, 24)]).all()
