import cv2
import numpy as np
import pytest

from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.echo.anatomy.masks import read_masks
from cardio_dl.echo.datasets import phantom, phantom_picture
from cardio_dl.echo.datasets.phantom_heart import STEPS, Heart
from cardio_dl.errors import InputError
from cardio_dl.io.clips import read_clip
from tests.configs import target

SPEC = {"_target_": target("phantom"), "simulated": True, "patients": 6}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return load_cohort(SPEC, tmp_path_factory.mktemp("cache"))


def test_files_agree_with_the_truth(cohort):
    assert cohort.simulated
    assert len(cohort) == 12
    for sample in cohort:
        heart, clip, masks = phantom.truth(sample), read_clip(sample.path), read_masks(sample)
        assert (sample.view, sample.cycle, clip.fps) == (heart.view, heart.cycle, 20)
        assert np.abs(clip.frames - phantom_picture.frames(heart).astype(float)).mean() < 3
        first, last = sample.cycle
        scale = np.array([224 / heart.width, 224 / heart.height])
        for mask, middle in zip(masks, heart.midwall[first : last + 1], strict=True):
            x, y = ((middle[1:-1] + 0.5) * scale).astype(int).T
            assert mask[y, x].all()


def test_labels_match_the_strain(cohort):
    assert [sample.label for sample in cohort if sample.view == "a4c"] == ["mi", "non_mi"] * 3
    for sample in cohort:
        heart = phantom.truth(sample)
        for key, infarcted in sample.segments.items():
            peak = heart.strain[key][heart.end_systole]
            assert peak > -0.08 if infarcted else -0.21 < peak < -0.08


@pytest.mark.parametrize("seed", range(4))
def test_a_healthy_beat(seed):
    heart = Heart(seed)
    diastole, systole = heart.end_diastole, heart.end_systole
    areas = [cv2.contourArea(line.astype(np.float32)) for line in heart.endocardium]
    assert areas[systole] == min(areas)
    assert areas[diastole] == max(areas) == areas[diastole + heart.period]
    assert 0.5 < areas[systole] / areas[diastole] < 0.7
    across, down = (heart.midwall[systole] - heart.midwall[diastole]).T / heart.length
    assert np.hypot(across[STEPS], down[STEPS]) < 0.01
    assert (down[[0, -1]] < -0.12).all()
    thickness = np.linalg.norm(heart.epicardium - heart.endocardium, axis=2).mean(axis=1)
    assert 1.25 < thickness[systole] / thickness[diastole] < 1.45

    steps = np.linalg.norm(np.diff(heart.endocardium[diastole], axis=0), axis=1)
    sides = [steps[:STEPS].sum()] * 3 + [steps[STEPS:].sum()] * 3
    shares = [steps[s.start : s.stop - 1].sum() / n for s, n in zip(heart.spans.values(), sides)]
    np.testing.assert_allclose(shares, np.array([2, 2, 1, 1, 2, 2]) / 7, atol=0.002)


def test_optical_flow_finds_the_stated_motion(cohort):
    for sample in cohort.samples[:3]:
        heart, frames = phantom.truth(sample), read_clip(sample.path).frames
        start = points = heart.midwall[heart.end_diastole].astype(np.float32)
        for t in range(heart.end_diastole, heart.end_systole):
            points = cv2.calcOpticalFlowPyrLK(*frames[t : t + 2], points, None, winSize=(9, 9))[0]
        end = heart.midwall[heart.end_systole]
        assert np.median(np.linalg.norm(end - start, axis=1)) > 3
        assert np.median(np.linalg.norm(end - points, axis=1)) < 0.5


def test_the_seed_alone_decides(cohort, tmp_path):
    assert load_cohort(SPEC, tmp_path).fingerprint() == cohort.fingerprint()
    options = {"seed": 1, "patients": 1, "height": 101, "fps": 40, "beats": 1}
    [other, _] = load_cohort(SPEC | options, tmp_path)
    assert other.patient not in {sample.patient for sample in cohort}
    assert read_clip(other.path).frames.shape == (other.cycle[1] + 1, 100, 132)
    with pytest.raises(InputError, match=r"data\.patients=0 must be a whole number from 1"):
        load_cohort(SPEC | {"patients": 0}, tmp_path)
