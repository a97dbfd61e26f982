"""The shipped echo model, on real clips."""

import numpy as np
import pytest
from pydicom import examples

from benchmarks.clips import write_video
from benchmarks.echo_fidelity import CHANGES, CUT, changed_rows, timed_well
from cardio_dl import api
from cardio_dl.core.model_folder import SHIPPED
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.echo.motion.cycle import find_beats
from cardio_dl.echo.motion.flow import Tracker
from cardio_dl.echo.motion.plausibility import found_wall
from cardio_dl.io.clips import read_clip
from cardio_dl.ultrasound.scans import read_scan


@pytest.fixture(scope="module")
def model():
    return api.load_model("echo-mi")


@pytest.fixture(scope="module")
def cine():
    """A real A4C clip from a scanner that the model never saw."""
    return examples.get_path("ybr_color")


@pytest.fixture(scope="module")
def samples(real_data):
    return list(hmcqu.load(real_data("hmcqu")))[::8]


def test_it_is_small_and_credits_its_data():
    folder = SHIPPED / "echo-mi"
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 10e6
    card = (folder / "README.md").read_text()
    assert all(word in card for word in ("HMC-QU", "CAMUS", "CC BY-NC-SA", "diagnosis"))


def test_a_dicom_cine_gets_a_verdict_and_a_wall(model, cine):
    (row,) = api.predict(cine, model=model)
    assert row["status"] == "ok"
    assert row["p_mi"] + row["p_non_mi"] == pytest.approx(1)
    assert -30 < row["global_strain"] < -5
    assert 0 < row["mi_apical_septal"] < 1
    (found,) = api.segment(cine, model=model)
    assert found["wall"].shape == read_clip(cine).frames.shape
    assert np.all((found["wall"].mean((1, 2)) > 0.01) & (found["wall"].mean((1, 2)) < 0.15))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda frames: frames[:1], "still"),
        (lambda frames: frames[:10], "less than one whole heartbeat"),
        (lambda frames: frames[[0] * 30], "frozen"),
        (np.zeros_like, "blank"),
        (lambda frames: frames[:, ::-1], "apex on top"),
        (lambda frames: np.rot90(frames, axes=(1, 2)), "apex on top"),
        (lambda frames: np.random.default_rng(0).integers(0, 255, frames.shape, np.uint8), "apex"),
    ],
)
def test_what_cannot_be_judged_gets_a_reason_and_no_verdict(model, cine, tmp_path, spoil, reason):
    path = write_video(tmp_path / "clip.mp4", spoil(read_clip(cine).frames), 30)
    (row,) = api.predict(path, model=model)
    assert (row["status"], row["label"], row["p_mi"]) == ("rejected", None, None)
    assert reason in row["reason"]


def test_a_pause_on_the_last_frame_changes_no_measurement(model, cine, tmp_path):
    frames = read_clip(cine).frames[:29]  # thinning keeps the last of an odd number
    paused = np.concatenate([frames, frames[[-1] * 24]])
    files = [write_video(tmp_path / f"{len(f)}.mp4", f, 30) for f in (frames, paused)]
    plain, held = api.predict(files, model=model)
    assert held["heart_rate"] == pytest.approx(plain["heart_rate"], rel=0.1)
    assert held["global_strain"] == pytest.approx(plain["global_strain"], abs=1)


def test_one_core_or_two_give_the_same_row(model, cine, monkeypatch):
    rows = []
    for cores in ("1", "2"):
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        rows += api.predict(cine, model=model)
    assert rows[0] == rows[1]


def test_flow_finds_every_beat_of_a_long_clip(model, samples):
    """Its sum drifts by far more than one beat's swing."""
    for sample in samples[:4]:
        scan = read_scan(sample.path)
        frames = np.tile(scan.frames[slice(*sample.cycle)], (12, 1, 1))
        finder = model.pipeline.features.wall
        walls = finder.walls(frames[:1], finder.locate(scan))
        tracker = Tracker(frames, walls.around())
        assert len(find_beats(tracker.size(found_wall(walls)), tracker.likeness)) in (11, 12)


def test_other_views_are_rejected(model, real_data):
    rows = api.predict(real_data("clips") / "not-apical", model=model)
    assert [row["status"] for row in rows] == ["rejected"] * 3


def test_the_frame_rate_does_not_move_the_verdict(model, real_data):
    gif = real_data("clips") / "apical" / "ES0001 _4CH_1.gif"
    video = real_data("hmcqu") / "HMC-QU" / "A4C" / "ES0001 _4CH_1.avi"
    full, half = api.predict([gif, video], model=model)
    assert full["p_mi"] == pytest.approx(half["p_mi"], abs=0.1)


@pytest.mark.parametrize("change", CHANGES)
def test_saving_a_clip_another_way_does_not_move_the_verdict(model, samples, change):
    plain = api.predict([sample.path for sample in samples], model=model)
    changed = changed_rows(samples, change, model)
    assert np.mean([abs(a["p_mi"] - b["p_mi"]) for a, b in zip(plain, changed)]) < 0.1
    if change == "started mid-beat":
        assert timed_well(samples, plain) >= 0.9
        assert timed_well(samples, changed, CUT) >= 0.9
