"""The three anchors of Active Polynomials: finding them, and following them through a beat.

Anchors are (3, 2) as x, y: the mitral hinge on the image's left, the apex, and the hinge on its
right, all on the endocardium. Frames are those of a `Scan`.
"""

from itertools import pairwise

import cv2
import numpy as np

from cardio_dl.echo.anatomy.contour import APEX, normals, sample
from cardio_dl.echo.motion.kinematics import long_axis
from cardio_dl.errors import Rejected

# Where a ventricle usually lies in a scan, and by how much that varies, in sector depths: the
# middle of the base (x, y), half the base (x, y), and the apex (x, y). Then each side's bulge.
_USUAL = np.array([0.56, 0.64, 0.14, 0.0, 0.48, 0.15, -0.2, 0.15])
_SPREAD = np.array([0.045, 0.08, 0.025, 0.018, 0.03, 0.03, 0.15, 0.12])


def outline(anchors: np.ndarray, bulges: np.ndarray = _USUAL[6:], steps: int = APEX) -> np.ndarray:
    """A typical endocardium through anchors (..., 3, 2), as (..., 2 steps + 1, 2).

    At the share t of the way from a hinge to the apex, it lies outside that chord by
    t (0.42 sqrt(1 - t) + bulge (1 - t)) chord lengths.
    """
    share = 1 - np.linspace(1, 0, steps + 1)[:, None] ** 1.2
    sides = []
    for hinge, bulge, outward in ((0, bulges[..., 0], (1, -1)), (2, bulges[..., 1], (-1, 1))):
        start = anchors[..., hinge, None, :]
        chord = anchors[..., 1, None, :] - start
        offset = share * (0.42 * np.sqrt(1 - share) + bulge[..., None, None] * (1 - share))
        sides.append(start + share * chord + offset * chord[..., ::-1] * outward)
    return np.concatenate([sides[0], sides[1][..., -2::-1, :]], axis=-2)


def _anchors(poses: np.ndarray) -> np.ndarray:
    middle, half, apex = poses[..., 0:2], poses[..., 2:4], poses[..., 4:6]
    return np.stack([middle - half, apex, middle + half], axis=-2)


def _brightness(poses: np.ndarray, image: np.ndarray) -> dict[str, np.ndarray]:
    """The mean of `image` in each part of a ventricle, for poses (n, 8)."""
    anchors = _anchors(poses) * len(image)
    border = outline(anchors, poses[:, 6:], steps=12)
    middle = (border + border[:, ::-1]) / 2
    axis = long_axis(anchors)[:, None]
    # Offsets from the border and from the base are in ventricle lengths.
    outward = normals(border) * np.linalg.norm(axis, axis=-1, keepdims=True)
    across = np.array([[0.08], [0.15], [0.85], [0.92]])
    corners = anchors[:, :1] + across * (anchors[:, 2:] - anchors[:, :1])
    wall = np.stack([border + 0.05 * outward, border + 0.095 * outward], axis=2)
    parts = {
        "cavity": np.stack([middle, (middle + border) / 2], axis=2)[:, 2:-2],
        "near wall": np.stack([border - 0.04 * outward, border - 0.09 * outward], axis=2),
        "wall": wall,
        "septum": wall[:, :10],
        "past septum": (border + 0.2 * outward)[:, :10],
        "annulus": corners - 0.1 * axis,
        "above annulus": corners + 0.05 * axis,
    }
    return {name: sample(image, at.reshape(len(at), -1, 2)).mean(1) for name, at in parts.items()}


def _likeness(poses: np.ndarray, image: np.ndarray) -> np.ndarray:
    """How well each pose fits a ventricle in `image`."""
    seen = _brightness(poses, image)
    return (
        (seen["wall"] - seen["near wall"])
        + 0.45 * (seen["annulus"] - seen["above annulus"])
        + 0.15 * (seen["septum"] - seen["past septum"])
        - 0.3 * seen["cavity"]
        - 0.009 * (((poses - _USUAL) / _SPREAD) ** 2).sum(1)
    )


def find_anchors(frames: np.ndarray) -> np.ndarray:
    """The anchors in the first frame of a beat, which starts and ends at end-diastole.

    They are those of the `outline` with the darkest inside against the brightest wall, whose ends
    stand on the bright mitral annulus. The search keeps the best tenth of 500 poses and draws the
    next 500 around them, from a fixed seed.
    """
    image = cv2.GaussianBlur((2 / 3 * frames[0] + 1 / 3 * frames[-1]).astype(np.float32), (0, 0), 3)
    image **= 0.8
    image /= 4 * image[image >= min(image.max(), 1e-3)].std() + 1e-6
    centre, spread = _USUAL, np.diag(1.2 * _SPREAD)
    for draws in np.random.default_rng(0).standard_normal((6, 500, len(_USUAL))):
        poses = centre + draws @ spread.T
        best = poses[np.argsort(-_likeness(poses, image))[:50]]
        centre, spread = best.mean(0), np.linalg.cholesky(np.cov(best.T))
    seen = _brightness(centre[None], image)
    if seen["cavity"][0] >= 0.85 * seen["wall"][0]:
        raise Rejected(
            "No dark cavity inside a brighter wall was found. If this is an apical view with the "
            "apex on top, give its anchors in a cohort table."
        )
    return _anchors(centre) * len(image)


def follow_anchors(frames: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Carry the first frame's anchors through the frames, (frames, 3, 2).

    Each moves with the median optical flow of a patch of wall just outside it, since blood has no
    speckle to follow.
    """
    length = np.linalg.norm(long_axis(anchors))
    outward = normals(outline(anchors))[[0, APEX, -1]]
    grid = np.mgrid[-1:1:7j, -1:1:7j].reshape(2, -1).T
    patches = length * (0.04 * outward[:, None] + 0.06 * grid)
    estimator = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    path = [anchors]
    for before, after in pairwise(frames):
        flow = estimator.calc(before, after, None)
        path.append(path[-1] + np.median(sample(flow, path[-1][:, None] + patches), axis=1))
    return np.stack(path)
