"""The shipped echo model, on real clips."""

import cv2
import numpy as np
import pydicom
import pytest
from pydicom import examples

from benchmarks.clips import write_video
from benchmarks.echo_fidelity import CHANGES, CUT, changed_rows, timed_well, write_dicom
from cardio_dl import api
from cardio_dl.cli.train import main as train
from cardio_dl.core.model_folder import SHIPPED
from cardio_dl.echo.datasets import hmcqu, phantom
from cardio_dl.echo.motion.cycle import find_beats
from cardio_dl.echo.motion.flow import Tracker
from cardio_dl.echo.motion.plausibility import check_consistent, found_wall
from cardio_dl.errors import Rejected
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
    return list(hmcqu.load(real_data("hmcqu")))[::12]


@pytest.mark.parametrize(
    ("name", "data"),
    [("echo-mi", "HMC-QU"), ("echo-views", "POCUS Atlas"), ("echo-chambers", "CAMUS")],
)
def test_it_is_small_and_credits_its_data(name, data):
    assert sum(path.stat().st_size for path in (SHIPPED / name).rglob("*")) < 10e6
    card = (SHIPPED / name / "README.md").read_text()
    assert all(word in card for word in (data, "CAMUS", "CC BY-NC-SA", "diagnosis"))


def test_a_dicom_cine_gets_a_verdict_and_a_wall(model, cine):
    (row,) = api.predict(cine, model=model)
    assert row["status"] == "ok"
    assert row["p_mi"] + row["p_non_mi"] == pytest.approx(1)
    assert -30 < row["global_strain"] < -5
    assert 0 < row["mi_apical_septal"] < 1
    (found,) = api.segment(cine, model=model)
    assert found["view"] == row["view"] == "a4c"
    chambers = np.stack([found[name] for name in ("cavity", "myocardium", "atrium")])
    assert found["wall"].shape == chambers.shape[1:] == read_clip(cine).frames.shape
    assert chambers.any((2, 3)).all() and chambers.sum(0).max() == 1
    assert np.all((found["wall"].mean((1, 2)) > 0.01) & (found["wall"].mean((1, 2)) < 0.15))


def with_flow(frames):
    coloured = frames[..., None].repeat(3, -1)
    for frame in coloured[::3]:
        cv2.ellipse(frame, (175, 130), (8, 22), 0, 0, 360, (210, 40, 0), -1)
        cv2.ellipse(frame, (160, 120), (5, 14), 0, 0, 360, (0, 70, 220), -1)
    return coloured


def m_mode(frames):
    trace = cv2.resize(np.tile(frames[:, :, 150].T, 4), frames.shape[:0:-1])
    return np.stack([np.roll(trace, -5 * step, 1) for step in range(len(frames))])


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda frames: frames[:1], "still"),
        (lambda frames: frames[:10], "less than one whole heartbeat"),
        (lambda frames: frames[[0] * 30], "frozen"),
        (np.zeros_like, "blank"),
        (lambda frames: frames[14:25], "less than one whole heartbeat"),
        (lambda frames: np.rot90(frames, axes=(1, 2)), "apical view"),
        (lambda frames: np.concatenate([frames[..., 60:260]] * 2, 2), "split screen"),
        (with_flow, "colour Doppler"),
        (m_mode, "M-mode"),
        (lambda f: np.random.default_rng(0).integers(0, 255, f.shape, np.uint8), "apical view"),
    ],
)
def test_what_cannot_be_judged_gets_a_reason_and_no_verdict(model, cine, tmp_path, spoil, reason):
    path = write_video(tmp_path / "clip.mp4", spoil(read_clip(cine).frames), 30)
    (row,) = api.predict(path, model=model)
    assert (row["status"], row["label"], row["p_mi"]) == ("rejected", None, None)
    assert reason in row["reason"]


def test_a_pause_on_the_last_frame_changes_no_measurement(model, cine, tmp_path):
    frames = read_clip(cine).frames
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
    np.testing.assert_equal(*rows)


def test_flow_finds_every_beat_of_a_long_clip(model, samples):
    """Its sum drifts by far more than one beat's swing."""
    for sample in samples[:4]:
        scan = read_scan(sample.path)
        frames = np.tile(scan.frames[slice(*sample.cycle)], (12, 1, 1))
        finder = model.pipeline.features.outliner
        walls = finder.walls(frames[:1], finder.locate(scan))
        tracker = Tracker(frames, walls.around())
        assert len(find_beats(tracker.size(found_wall(walls)), tracker.likeness)) in (11, 12)


def test_other_views_are_rejected(model, real_data):
    """The heart finder was trained on none of these."""
    rows = api.predict([real_data("clips") / name for name in ("not-apical", "dicom")], model=model)
    assert [(row["status"], row["view"]) for row in rows] == [("rejected", "other")] * 7
    assert "colour Doppler" in next(row["reason"] for row in rows if "US-PAL" in row["file"])


def test_a2c_is_measured_and_gets_no_verdict(model, real_data):
    (row,) = api.predict(real_data("clips") / "apical" / "ES0001_CH2_1.gif", model=model)
    assert (row["status"], row["view"], row["label"]) == ("rejected", "a2c", None)
    assert 20 < row["ejection_fraction"] < 70
    assert row["strain_mid_inferior"] < 0


@pytest.mark.parametrize("axes", [(2,), (1,), (1, 2)])
def test_a_clip_is_judged_and_outlined_whichever_way_round_it_lies(model, cine, tmp_path, axes):
    frames = read_clip(cine).frames
    files = [
        write_dicom(tmp_path / "a", frames),
        write_dicom(tmp_path / "b", np.flip(frames, axes)),
    ]
    plain, turned = api.predict(files, model=model)
    assert turned["p_mi"] == pytest.approx(plain["p_mi"], abs=0.05)
    plain, turned = (row["cavity"] for row in api.segment(files, model=model))
    assert (np.flip(turned, axes) != plain).sum() < 0.1 * plain.sum()


def test_dicom_tags_give_millilitres_and_overrule_the_picture(model, cine, tmp_path):
    dataset = pydicom.dcmread(write_dicom(path := tmp_path / "a", read_clip(cine).frames))
    rows = []
    for tags in ({}, {"PixelSpacing": [1, 1]}, {"PixelSpacing": [2, 2]}, {"ViewName": "PLAX"}):
        dataset.update(tags)
        dataset.save_as(path)
        rows += api.predict(path, model=model)
    bare, small, large, other = rows
    assert np.isnan([bare["edv_ml"], bare["mapse_mm"]]).all()
    assert 100 - 100 * small["esv_ml"] / small["edv_ml"] == pytest.approx(bare["ejection_fraction"])
    assert large["edv_ml"] == pytest.approx(8 * small["edv_ml"])
    assert large["mapse_mm"] == pytest.approx(2 * small["mapse_mm"])
    assert (other["status"], other["view"]) == ("rejected", "other")


def test_a_patient_has_mi_exactly_if_a_segment_has(model, samples):
    rows = api.predict([sample.path for sample in samples], model=model)
    assert {row["label"] for row in rows} == {"mi", "non_mi"}
    for row in rows:
        marked = [value >= 0.5 for name, value in row.items() if name.startswith("mi_")]
        assert any(marked) == (row["label"] == "mi")


@pytest.mark.parametrize(("strain", "ejection"), [(-18, 6), (-4, 60), (-1, 2), (-18, np.nan)])
def test_ef_and_strain_that_contradict_each_other_give_no_verdict(strain, ejection):
    with pytest.raises(Rejected, match="poorly seen"):
        check_consistent(strain, ejection)


def test_without_masks_the_shipped_outliner_measures_and_segments(cine, tmp_path):
    root = phantom.load(tmp_path, patients=8, fps=12).samples[0].path.parents[2]
    data = ["data=hmcqu", f"data.root={root}", "data.masks=false", "head.grid=null"]
    train(["experiment=mi_tracking", "fold=all", *data, f"output={tmp_path}"])
    (run,) = tmp_path.glob("mi_tracking/*/foldall")
    assert not any(run.rglob("*.ckpt"))
    (own,), (shipped,) = (api.segment(cine, model=name) for name in (run, "echo-mi"))
    assert np.array_equal(own["cavity"], shipped["cavity"])
    assert np.array_equal(own["wall"], own["myocardium"])


def test_the_frame_rate_does_not_move_the_verdict(model, real_data):
    gif = real_data("clips") / "apical" / "ES0001 _4CH_1.gif"
    video = real_data("hmcqu") / "HMC-QU" / "A4C" / "ES0001 _4CH_1.avi"
    full, half = api.predict([gif, video], model=model)
    assert full["p_mi"] == pytest.approx(half["p_mi"], abs=0.1)


@pytest.fixture(scope="module")
def plain(model, samples):
    return api.predict([sample.path for sample in samples], model=model)


@pytest.mark.parametrize("change", CHANGES)
def test_saving_a_clip_another_way_does_not_move_the_verdict(model, samples, plain, change):
    changed = changed_rows(samples, change, model)
    assert np.mean([abs(a["p_mi"] - b["p_mi"]) for a, b in zip(plain, changed)]) < 0.1
    if change == "started mid-beat":
        assert timed_well(samples, plain) >= 0.9
        assert timed_well(samples, changed, CUT) >= 0.9
