import cv2
import numpy as np
import pytest
from pydicom import examples

from cardio_dl.doppler.clip import prepare_clip
from cardio_dl.doppler.datasets.simulate import JETS, simulate_doppler
from cardio_dl.doppler.frames import nearest_frames, preprocess
from cardio_dl.doppler.jet import jet_measurements, tissue_velocity
from cardio_dl.doppler.reading import read_doppler
from cardio_dl.echo.anatomy.masks import read_masks
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.errors import Rejected
from cardio_dl.io.clips import read_clip


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def tinted(grey, gammas):
    return (255 * (grey[..., None] / 255) ** np.array(gammas)).astype(np.uint8)


@pytest.mark.parametrize(("patient", "valve"), list(enumerate([*JETS, *JETS])))
def test_the_phantoms_flow_jet_and_systole_are_recovered(patient, valve):
    truth = simulate_doppler(valve, patient)
    clip = prepare_clip(truth.frames)
    assert dice(clip.flow.mask, truth.flow) > 0.9
    assert dice(clip.flow.jet, truth.jet) > 0.6
    assert np.mean((tissue_velocity(clip) > 0) == truth.systole) >= 0.85

    jet = jet_measurements(clip)
    assert (jet["jet_systolic"] > 0.5) == (valve != "aortic")
    assert (jet["jet_toward"] > 0) == (valve == "aortic")
    assert (jet["jet_y"] > 0.6) == (valve != "aortic")
    assert (jet["jet_x"] < 0.5) == (valve == "tricuspid")


def test_smooth_flow_is_no_jet_and_leaves_no_nan():
    measured = jet_measurements(prepare_clip(simulate_doppler(None, 3).frames))
    assert measured["jet_area_peak"] == 0 < measured["flow_area_peak"]
    assert np.isfinite(list(measured.values())).all()


def test_the_phantoms_background_is_the_same_whatever_the_class():
    aortic, mitral = simulate_doppler("aortic", 5), simulate_doppler("mitral", 5)
    elsewhere = ~(aortic.jet | mitral.jet)
    assert (aortic.frames[elsewhere] == mitral.frames[elsewhere]).all()
    assert (aortic.frames != simulate_doppler("aortic", 6).frames).mean() > 0.3


@pytest.mark.parametrize("tissue_moves", [True, False])
def test_a_drawn_stream_has_its_known_area_place_and_axis(tissue_moves):
    rng = np.random.default_rng(0)
    frames = np.zeros((12, 240, 320, 3), np.uint8)
    speckle = rng.integers(30, 120, (12 if tissue_moves else 1, 200, 200, 1))
    frames[:, 20:220, 60:260] = speckle
    for frame in frames[:3]:
        # Long axis 30 degrees to the right of straight down.
        cv2.ellipse(frame, (110, 160), (50, 20), 60, 0, 360, (20, 60, 220), cv2.FILLED)
    measured = jet_measurements(prepare_clip(frames))
    assert measured["flow_area_peak"] == pytest.approx(np.pi * 50 * 20 / 200**2, rel=0.08)
    assert (measured["flow_x"], measured["flow_y"]) == pytest.approx((0.25, 0.7), abs=0.02)
    doubled = np.degrees(np.arctan2(measured["flow_tilt"], measured["flow_axial"]))
    assert doubled / 2 == pytest.approx(30, abs=2)
    assert measured["flow_toward"] == pytest.approx(-1, abs=0.03)
    assert measured["flow_duration"] == 0.25


def test_measurements_do_not_depend_on_size_margins_or_a_black_first_frame():
    frames = simulate_doppler("mitral", 2).frames
    larger = np.stack([cv2.resize(frame, None, fx=3, fy=3) for frame in frames])
    larger = np.pad(larger, [(1, 0), (60, 10), (0, 120), (0, 0)])
    one, other = (jet_measurements(prepare_clip(clip)) for clip in (frames, larger))
    for name in ("jet_x", "jet_y", "flow_x", "flow_y"):
        assert other[name] == pytest.approx(one[name], abs=0.05), name
    assert other["flow_area_peak"] == pytest.approx(one["flow_area_peak"], rel=0.25)


@pytest.mark.parametrize("gammas", [(1, 1, 1), (0.6, 1, 1.9), (1.6, 1, 0.55), (2, 0.7, 0.8)])
def test_real_b_mode_under_any_tint_with_a_colour_bar_is_rejected(gammas):
    grey = read_clip(examples.get_path("ybr_color")).frames[::3]
    frames = tinted(grey, gammas)
    frames[:, 100:130, 150:162], frames[:, 130:160, 150:162] = (230, 30, 20), (20, 60, 230)
    with pytest.raises(Rejected, match="No colour flow"):
        jet_measurements(prepare_clip(frames))


def test_a_still_cannot_be_timed():
    with pytest.raises(Rejected, match="4 frames or more, and this has 1"):
        jet_measurements(prepare_clip(simulate_doppler("mitral", 1, frames=1).frames))


def test_preprocessing_keeps_the_sector_and_removes_specks():
    frame = np.zeros((300, 300, 3), np.uint8)
    frame[50:250, 50:200] = 100
    frame[150, 120] = frame[100:103, 230:233] = frame[:, 280:] = 255
    sector = np.zeros((300, 300), bool)
    sector[38:262, 38:262] = True
    image, region = preprocess(frame, sector)
    assert image.shape == (224, 224)
    assert region.sum() == pytest.approx(200 * 150, rel=0.01)
    assert set(np.unique(image)) == {0, 100}


def test_the_frame_nearest_to_a_noisy_enlarged_copy_is_its_original():
    clip = prepare_clip(simulate_doppler("aortic", 1).frames)
    copy = cv2.resize(clip.frames[11], None, fx=2, fy=2)
    copy = cv2.add(copy, np.random.default_rng(0).integers(0, 6, copy.shape, np.uint8))
    nearest = nearest_frames(clip.frames, copy, clip.sector, 3)
    assert len(nearest) == 3
    assert nearest[0] == 11


def test_the_real_jets_are_outlined_and_the_colour_bar_is_not(real_data):
    clip = read_doppler(real_data("clips") / "dicom" / "US-PAL-8-10x-echo")
    coloured = np.ptp(clip.frames, axis=-1) > 60
    in_box = np.zeros(clip.sector.shape, bool)
    in_box[65:205, 148:280] = True
    assert coloured[:, 15:100, 365:385].mean() > 0.5  # the bar
    assert not clip.flow.mask[:, ~in_box].any()
    flow = coloured & in_box & ~coloured.all(0)
    assert clip.flow.mask[flow].mean() > 0.9
    assert clip.flow.jet[4, 140:190, 180:220].mean() > 0.15  # the mitral jet, in systole
    assert tissue_velocity(clip)[4] > 0


@pytest.mark.parametrize("name", ["effusion.mp4", "ES0001 _4CH_1.gif"])
def test_tinted_and_dithered_b_mode_has_no_flow(real_data, name):
    assert not read_doppler(real_data("clips") / "apical" / name).flow.mask.any()


def test_real_tinted_clips_have_no_flow_and_their_systole_is_found(real_data):
    cohort = hmcqu.load(real_data("hmcqu"))
    agreement = []
    for sample in cohort.where(lambda sample: sample.mask).samples[::5]:
        clip = read_doppler(sample.path)
        assert not clip.flow.mask.any(), sample.id
        hulls = [cv2.convexHull(cv2.findNonZero(m.view(np.uint8))) for m in read_masks(sample)]
        end_systole = np.argmin([cv2.contourArea(hull) for hull in hulls])
        frames = np.setdiff1d(np.arange(1, len(hulls) - 1), end_systole)
        said = tissue_velocity(clip)[sample.cycle[0] + frames] > 0
        agreement.append(np.mean(said == (frames < end_systole)))
    assert np.mean(agreement) > 0.8
