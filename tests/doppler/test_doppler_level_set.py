import numpy as np
import pytest

from cardio_dl.doppler.level_set import fuzzy_memberships, segment

Y, X = np.mgrid[:224, :224] - 112
RADIUS = np.hypot(X, Y)
EVERYWHERE = np.ones((224, 224), bool)
SHAPES = {
    "disc": RADIUS < 50,
    "ring": abs(RADIUS - 60) < 10,
    "star": 55 + 25 * np.cos(5 * np.arctan2(Y, X)) > RADIUS,
    "two discs": (np.hypot(X - 50, Y) < 25) | (np.hypot(X + 50, Y - 30) < 18),
    "wedge": (abs(X) < (Y + 60) / 6) & (Y < 60),
}


def noisy(shape, noise):
    rng, clean = np.random.default_rng(0), np.where(shape, 160.0, 70.0)
    if noise == "speckle":
        image = clean * rng.gamma(6, 1 / 6, clean.shape)
    else:
        image = clean + rng.normal(0, 35, clean.shape)
    return image.clip(0, 255).astype(np.uint8)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


@pytest.mark.parametrize("noise", ["gaussian", "speckle"])
@pytest.mark.parametrize("name", SHAPES)
def test_noisy_shapes_are_recovered_and_the_level_set_improves_on_clustering(name, noise):
    shape = SHAPES[name]
    image = noisy(shape, noise)
    found = dice(segment(image), shape)
    assert found >= 0.9
    assert found > dice(fuzzy_memberships(image, EVERYWHERE, 2)[-1] > 0.5, shape)


def test_three_clusters_pick_the_brightest_of_three_tissues():
    image = np.select([RADIUS < 30, RADIUS < 80], [220, 120], 20).astype(np.uint8)
    assert dice(segment(image, clusters=3), RADIUS < 30) > 0.98


def test_nothing_outside_the_region_is_segmented_or_sways_the_clusters():
    region = RADIUS < 90
    image = np.where(region, noisy(SHAPES["disc"], "speckle") // 2, 255).astype(np.uint8)
    assert dice(segment(image, region), SHAPES["disc"]) > 0.9


def test_a_flat_image_or_empty_region_gives_an_empty_mask():
    assert not segment(np.full((224, 224), 90, np.uint8)).any()
    assert not segment(noisy(SHAPES["disc"], "speckle"), ~EVERYWHERE).any()
