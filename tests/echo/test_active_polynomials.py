from dataclasses import replace

import cv2
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import cardio_dl
from cardio_dl.cli import train
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.core.cache import caching
from cardio_dl.core.storage import read_json
from cardio_dl.echo.anatomy.contour import respaced
from cardio_dl.echo.datasets import hmcqu, phantom
from cardio_dl.echo.motion import kinematics
from cardio_dl.echo.motion.active_polynomials import ActivePolynomials
from cardio_dl.echo.motion.anchors import find_anchors, outline
from cardio_dl.echo.motion.polynomials import border_distance, chan_vese, quartics
from cardio_dl.errors import InputError, Rejected
from cardio_dl.ultrasound.scans import read_scan
from tests.configs import target


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("active_polynomials")


@pytest.fixture(scope="module")
def cohort(output):
    return load_cohort(
        {"_target_": target("phantom"), "simulated": True, "patients": 10}, output / ".cache"
    )


@pytest.fixture(scope="module")
def two_view_run(output):
    train.main(
        ["experiment=mi_active_polynomials", "view=both", "data.patients=10", f"output={output}"]
    )
    return next(output.glob("mi_active_polynomials/*/fold0"))


def true_borders(sample):
    """The phantom's endocardium through its cycle, in the scan's pixels."""
    scan, (first, last) = read_scan(sample.path), sample.cycle
    to_scan = np.linalg.inv(scan.to_grid(scan.source_shape))[:2]
    lines = cv2.transform(phantom.truth(sample).endocardium[first : last + 1], to_scan)
    return np.stack([respaced(line, line).inner for line in lines])


def disc(radius):
    return cv2.circle(np.zeros((80, 80), np.uint8), (40, 40), radius, 1, cv2.FILLED)


def test_chan_vese_finds_a_noisy_edge_and_cannot_leak_past_its_limit():
    noise = np.random.default_rng(0).normal(0, 0.25, (80, 80))
    image = (1 - disc(20) + noise).astype(np.float32)
    found = chan_vese(image, disc(10), disc(28), disc(38))
    assert np.abs(found - disc(20)).sum() < 0.04 * disc(20).sum()

    image[28:52, 40:] = 0  # A gap in the wall.
    assert chan_vese(image, disc(10), disc(38), disc(38))[40, 72]
    held = chan_vese(image, disc(10), disc(24), disc(38))
    assert held[40, 62] and not held[disc(24) == 0].any()


def test_quartics_smooth_a_rough_contour():
    clean = outline(np.array([[100.0, 170], [120, 40], [180, 170]]))
    rough = clean + np.random.default_rng(0).normal(0, 2, clean.shape)
    error = border_distance(quartics(rough)[None], clean[None])
    assert error < min(0.8, 0.6 * border_distance(rough[None], clean[None]))


def test_the_distance_between_parallel_lines_is_their_gap():
    line = np.column_stack([np.linspace(0, 1, 9) ** 2 * 50, np.zeros(9)])
    other = np.column_stack([np.linspace(0, 50, 5), np.full(5, 3.0)])
    assert border_distance(line[None], other[None]) == pytest.approx(3)


@pytest.mark.parametrize("anchors", ["auto", "mask"])
def test_borders_and_features_match_the_phantom(cohort, anchors):
    pipeline = ActivePolynomials(anchors=anchors)
    for sample in [s for s in cohort if s.patient <= cohort.samples[2].patient]:
        truth, prediction = true_borders(sample), pipeline.predict(sample)
        length = np.linalg.norm(kinematics.long_axis(truth[0]))
        assert border_distance(prediction.detail.points, truth) < 0.015 * length
        features = list(prediction.measurements.values())
        np.testing.assert_allclose(features, kinematics.peak_over_gap(truth), atol=0.07)


def test_a_beat_is_found_when_none_is_given(cohort):
    for sample in cohort.samples[:4]:
        cycle, _ = ActivePolynomials().stages(replace(sample, cycle=None))
        np.testing.assert_allclose(cycle, sample.cycle, atol=1)


def test_typed_anchors_hold_in_any_order(cohort):
    sample = cohort.samples[0]
    line = phantom.truth(sample).endocardium[sample.cycle[0]]
    text = "; ".join(f"({x:.1f}, {y:.1f})" for x, y in line[[-1, 0, len(line) // 2]])
    _, stages = ActivePolynomials().stages(replace(sample, extras={"anchors": text}))
    np.testing.assert_allclose(stages.anchors[0, ::2], true_borders(sample)[0, [0, -1]], atol=0.2)


@pytest.mark.parametrize("text", ["90 120 100 30", "9 9 9 9 9 9", "90 120 100 30 900 120", "apex"])
def test_impossible_anchors_are_named_before_training(cohort, text):
    wrong = replace(cohort, samples=(replace(cohort.samples[0], extras={"anchors": text}),))
    with pytest.raises(InputError, match="do not mark a ventricle"):
        ActivePolynomials().check(wrong)


@pytest.mark.parametrize("spread", [0, 255])
def test_a_picture_without_a_cavity_is_rejected(spread):
    frames = np.random.default_rng(0).integers(0, spread + 1, (2, 256, 256), np.uint8)
    with pytest.raises(Rejected, match="No dark cavity"):
        find_anchors(frames)


def test_a_still_is_rejected(cohort, tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), read_scan(cohort.samples[0].path).frames[0])
    with pytest.raises(Rejected, match="heartbeat"):
        ActivePolynomials().predict(Sample.of(tmp_path / "still.png"))


def test_two_views_run_end_to_end_on_the_phantom(two_view_run):
    metrics = read_json(two_view_run / "metrics.json")
    assert (metrics["patients"], metrics["failed"], metrics["auc"]) == (2, 0, 1)


def test_two_views_run_on_real_gifs(two_view_run, real_data, tmp_path):
    clips, table = real_data("clips") / "apical", tmp_path / "study.csv"
    table.write_text(
        f"patient,view,file\n1,A4C,{clips}/ES0001 _4CH_1.gif\n1,A2C,{clips}/ES0001_CH2_1.gif\n"
    )
    (row,) = cardio_dl.predict([table], out=tmp_path / "out", model=two_view_run)
    assert (row["status"], row["label"]) == ("ok", "mi")
    assert sum(name.startswith("peak_over_gap_") for name in row) == 12


def test_real_walls_are_traced_and_infarcts_move_less(real_data, tmp_path):
    pipeline, samples = ActivePolynomials(), hmcqu.load(real_data("hmcqu")).samples[1::4]
    with caching(tmp_path):
        found = [pipeline.predict(sample) for sample in samples]
        errors = [pipeline.score(s, p)["border_error"] for s, p in zip(samples, found) if s.mask]
    assert np.mean(errors) < 0.03
    moved = [np.mean(list(prediction.measurements.values())) for prediction in found]
    assert roc_auc_score([sample.label == "non_mi" for sample in samples], moved) >= 0.8
