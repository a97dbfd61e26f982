"""Shapes, volumes and scores of the chambers, against geometry."""

import numpy as np
import pytest

from cardio_dl.cli.train import main as train
from cardio_dl.core.storage import read_json
from cardio_dl.echo.anatomy import chambers
from cardio_dl.echo.anatomy.contour import respaced
from cardio_dl.echo.motion.measures import clinical


def half_ellipse(width, length, tilt=0.0):
    """The outline of half a spheroid with these semi-axes."""
    turn = np.linspace(np.pi, 0, 200)
    points = np.c_[width * np.cos(turn), -length * np.sin(turn)]
    points = points @ [[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]]
    return respaced(points + np.array([80, 130]), points + np.array([80, 130]))


@pytest.mark.parametrize("tilt", [0, 0.3, -0.5])
@pytest.mark.parametrize(("width", "length"), [(25, 100), (15, 70)])
def test_discs_give_a_half_spheroids_volume(width, length, tilt):
    wall = half_ellipse(width, length, tilt)
    volume = chambers.disc_volume(chambers.inside(wall, 160), wall)
    assert volume == pytest.approx(2 / 3 * np.pi * width**2 * length, rel=0.03)


@pytest.mark.parametrize(("spacing", "known"), [(0.5, True), (None, False)])
def test_measurements_have_units_only_where_the_pixel_size_is_known(spacing, known):
    full = half_ellipse(25, 100).inner
    empty = full[35] + 0.85 * (full - full[35])
    found = clinical(np.stack([full, empty, full]), np.array([800_000, 320_000]), spacing)
    assert found["ejection_fraction"] == pytest.approx(60)
    assert found["annular_excursion"] == pytest.approx(15)
    expected = [100, 40, 7.5] if known else [np.nan] * 3
    assert [found[name] for name in ("edv_ml", "esv_ml", "mapse_mm")] == pytest.approx(
        expected, rel=0.01, nan_ok=True
    )


def rectangles():
    maps = dict(zip(chambers.STRUCTURES, np.zeros((3, 80, 80), np.uint8)))
    maps["myocardium"][10:50, 10:50] = 255
    maps["myocardium"][20:50, 20:40], maps["cavity"][20:50, 20:40] = 0, 255
    maps["atrium"][50:70, 20:40] = 255
    return maps


def test_holes_are_filled_and_islands_dropped():
    clean, spoiled = rectangles(), rectangles()
    spoiled["cavity"][30:33, 25:28] = spoiled["atrium"][60:62, 30:32] = 0
    spoiled["cavity"][70:74, 70:74] = spoiled["atrium"][2:5, 2:5] = 255
    for name, shape in chambers.closed(spoiled).items():
        assert np.array_equal(shape, clean[name] > 0), name


def test_a_flicker_is_removed_and_steady_motion_kept():
    assert chambers.steadied(np.array([0, 1, 2, 9, 4, 5, 6])).tolist() == [0, 1, 2, 4, 5, 5, 6]


def test_dice_and_hausdorff_distance_of_a_shift():
    reference = {name: one > 0 for name, one in rectangles().items()}
    shifted = {name: np.roll(one, 4, 1) for name, one in reference.items()}
    scores = chambers.agreement(shifted, reference, np.array([0.5, 2.0]))
    assert (scores["dice_cavity"], scores["dice_epicardium"]) == pytest.approx((0.8, 0.9))
    assert scores["hausdorff_cavity"] == scores["hausdorff_atrium"] == 2


def test_an_outliner_learns_the_phantoms_chambers_and_their_ejection_fraction(tmp_path):
    train(
        [
            "experiment=seg_heart",
            "data.patients=10",
            "inputs.size=96",
            "datamodule.epoch_size=96",
            f"output={tmp_path}",
        ]
    )
    scores = read_json(*tmp_path.glob("seg_heart/*/fold0/metrics.json"))
    assert min(scores["dice_cavity"], scores["dice_epicardium"]) > 0.85
    assert scores["ef_error"] < 15
