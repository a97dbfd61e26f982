import math

import mahotas
import numpy as np
import pytest
from skimage.feature import graycomatrix, graycoprops

from cardio_dl.doppler.datasets.simulate import simulate_doppler
from cardio_dl.doppler.texture import texture_features
from cardio_dl.errors import Rejected

MAHOTAS = [
    "energy",
    "contrast",
    "correlation",
    "variance",
    "homogeneity",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
]
SKIMAGE = {
    "contrast": "contrast",
    "dissimilarity": "dissimilarity",
    "homogeneity": "homogeneity",
    "energy": "ASM",
    "correlation": "correlation",
    "variance": "variance",
}


@pytest.fixture(params=["echo", "noise", "four levels", "extremes"])
def image(request):
    rng = np.random.default_rng(0)
    if request.param == "echo":
        return simulate_doppler("mitral", 1, frames=1).frames[0, ..., 1]
    levels = {"noise": range(256), "four levels": range(4), "extremes": [0, 1, 254, 255]}
    return rng.choice(levels[request.param], (37, 61)).astype(np.uint8)


def test_agrees_with_mahotas(image):
    ours = texture_features(image)
    theirs = mahotas.features.haralick(image, return_mean=True, use_x_minus_y_variance=True)
    assert [ours[name] for name in MAHOTAS] == pytest.approx(theirs, rel=1e-4, abs=1e-5)


def test_agrees_with_scikit_image(image):
    ours = texture_features(image)
    # Distance 1 rounds to the diagonal neighbours at 45 and 135 degrees.
    matrix = graycomatrix(image, [1], np.arange(4) * np.pi / 4, symmetric=True, normed=True)
    for name, theirs in SKIMAGE.items():
        assert ours[name] == pytest.approx(graycoprops(matrix, theirs).mean(), rel=1e-5), name
    assert ours["entropy"] * math.log(2) == pytest.approx(
        graycoprops(matrix, "entropy").mean(), 1e-5
    )


def test_the_rest_agree_with_a_matrix_worked_on_paper():
    """The row 0 0 1 3 has pairs 00, 01 and 13, so 6 P is

    2 1 . .      Each pair has probability 1/3. i + j is 0, 1 or 4, which is
    1 . . 1      -5/3, -2/3 or 7/3 from its mean, and |i - j| is 0, 1 or 2.
    . . . .
    . 1 . .
    """
    features = texture_features(np.array([[0, 0, 1, 3]], np.uint8))
    assert len(features) == 19
    expected = {
        "autocorrelation": 2 * (1 * 3) / 6,
        "cluster_shade": (-125 - 8 + 343) / 27 / 3,
        "cluster_prominence": (625 + 16 + 2401) / 81 / 3,
        "inverse_difference_normalised": (1 + 256 / 257 + 256 / 258) / 3,
        "inverse_difference_moment_normalised": (1 + 65536 / 65537 + 65536 / 65540) / 3,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=1e-12)
    assert features.keys() == {*expected, *MAHOTAS, *SKIMAGE}


def test_pixels_outside_the_mask_do_not_count(image):
    mask = np.zeros(image.shape, bool)
    mask[5:30, 20:60] = True
    assert texture_features(image, mask) == pytest.approx(texture_features(image[5:30, 20:60]))


@pytest.mark.parametrize("level", [0, 77, 255])
def test_a_flat_image_has_defined_features(level):
    features = texture_features(np.full((23, 49), level, np.uint8))
    assert np.isfinite(list(features.values())).all()
    assert (features["energy"], features["correlation"]) == pytest.approx((1, 1))
    assert features["entropy"] == features["information_correlation_2"] == 0


def test_an_empty_mask_is_refused():
    with pytest.raises(Rejected, match="no texture"):
        texture_features(np.ones((9, 9), np.uint8), np.zeros((9, 9), bool))
