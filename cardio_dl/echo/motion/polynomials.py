"""Active Polynomials (Degerli et al. 2024): the endocardium of a beat, without training.

In each frame, two ridge polynomials are laid along the middle of the wall, a Chan-Vese contour
grows inside them, and a quartic is fitted to each side of that contour. Frames are those of a
`Scan`. Lines are (POINTS, 2) as x, y, and offsets are in ventricle lengths.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from cardio_dl.echo.anatomy.contour import APEX, POINTS, lengths, normals, sample, smoothed
from cardio_dl.echo.motion.anchors import follow_anchors, outline
from cardio_dl.echo.motion.kinematics import long_axis

# Each side runs from its base to the apex.
_SIDES = (slice(0, APEX + 1), slice(POINTS - 1, APEX - 1, -1))
_QUARTIC = legvander(np.linspace(-1, 1, APEX + 1), 4)
_NINE = np.linspace(0, 1, 9)
_THROUGH_NINE = _QUARTIC @ np.linalg.pinv(legvander(2 * _NINE - 1, 4))
_NEAR_APEX = np.exp(-(((np.arange(POINTS) - APEX) / 7.5) ** 2))
# Where the ridge is sought, outwards from the outline through the anchors, and where it usually is.
_OFFSETS = np.linspace(-0.12, 0.24, 37)
_HALF_WALL = 0.065
# The contour starts this far inside the ridge, and may come this near it.
_START, _NEAREST = 0.14, 0.04


@dataclass(frozen=True)
class Stages:
    """The anchors, (frames, 3, 2), and the ridges and final borders, (frames, POINTS, 2)."""

    anchors: np.ndarray
    ridges: np.ndarray
    borders: np.ndarray


def trace(frames: np.ndarray, anchors: np.ndarray) -> Stages:
    """Run the method on one beat, (frames, height, width), from the first frame's anchors."""
    path = follow_anchors(frames, anchors)
    # A beat ends where it began, so what is left over is drift.
    path -= np.linspace(0, 1, len(path))[:, None, None] * (path[-1] - anchors)
    length = float(np.linalg.norm(long_axis(anchors)))
    soft = np.stack([cv2.GaussianBlur(frame, (0, 0), 1.5) for frame in frames]).astype(np.float32)
    ridges = ridge_polynomials(soft, path, length)
    contours = (constrained_contour(frame, ridge, length) for frame, ridge in zip(soft, ridges))
    return Stages(path, ridges, np.stack([quartics(line) for line in contours]))


def ridge_polynomials(frames: np.ndarray, anchors: np.ndarray, length: float) -> np.ndarray:
    """The brightest line near the anchors' outline in each frame, (frames, POINTS, 2).

    It is fitted first to the whole beat and then to each frame, so a wall that drops out for a few
    frames keeps its place. The apex is often lost in near-field haze: there the anchor decides.
    """
    guide = outline(anchors)
    outward = length * normals(guide)
    places = guide[:, :, None] + outward[:, :, None] * _OFFSETS[:, None]
    profiles = np.stack([sample(frame, at) for frame, at in zip(frames, places)])
    profiles = profiles / (smoothed(profiles.mean(0).max(-1), 3)[:, None] + 20)
    usual = _climb(profiles.mean(0), np.full(POINTS, _HALF_WALL), penalty=0.02)
    offsets = _climb(profiles, usual, penalty=0.3)
    offsets += (_NEAREST + 0.01 - offsets) * _NEAR_APEX
    return guide + outward * offsets[..., None]


def _climb(profiles: np.ndarray, start: np.ndarray, penalty: float) -> np.ndarray:
    """`start` plus a regularised quartic a side, drawn to the nearest peak of each profile."""
    gram = _QUARTIC.T @ _QUARTIC + penalty * len(_QUARTIC) * np.diag(2.0 ** np.arange(5))
    fit = _QUARTIC @ np.linalg.solve(gram, _QUARTIC.T)
    offsets = start
    for reach in (0.06, 0.04, 0.03):
        weights = np.exp(6 * profiles - ((_OFFSETS - offsets[..., None]) / reach) ** 2 / 2)
        offsets = start + _by_side(weights @ _OFFSETS / weights.sum(-1) - start, fit)
    return offsets


def _by_side(values: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """Apply the matrix `fit` to each side of (..., POINTS) values; the two meet at their mean."""
    left, right = (values[..., side] @ fit.T for side in _SIDES)
    apex = (left[..., -1:] + right[..., -1:]) / 2
    return np.concatenate([left[..., :-1], apex, right[..., -2::-1]], axis=-1)


def constrained_contour(frame: np.ndarray, ridge: np.ndarray, length: float) -> np.ndarray:
    """The Chan-Vese contour that grows from a small copy of `ridge` and cannot cross it."""
    corner = np.floor(ridge.min(0)) - 4
    size = np.ceil(ridge.max(0) - corner).astype(int) + 4
    image = cv2.getRectSubPix(frame, size.tolist(), (corner + (size - 1) / 2).tolist())
    ridge = ridge - corner
    inward = -length * normals(smoothed(ridge, 2))
    limit = ridge + _NEAREST * inward
    start = limit + (_START - _NEAREST) * (1 - 0.6 * _NEAR_APEX[:, None]) * inward
    # Regions close a little below the line's ends, so that the ends are measured like the rest.
    below = 1.5 * (ridge[[0, -1]] - ridge[[1, -2]])

    def region(line: np.ndarray) -> np.ndarray:
        corners = (16 * np.vstack([line[0] + below[0], line, line[-1] + below[1]])).round()
        return cv2.fillPoly(np.zeros(image.shape, np.uint8), [corners.astype(np.int32)], 1, shift=4)

    cavity = chan_vese(_levelled(image, start, ridge), region(start), region(limit), region(ridge))
    rays = start[:, None] + (limit - start)[:, None] * np.linspace(0, 1, 24)[:, None]
    return corner + start + (limit - start) * sample(cavity, rays).mean(1, keepdims=True)


def _levelled(image: np.ndarray, blood: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """Rescale so that the nearby blood is 0 and the nearby wall 1; gain varies around the wall."""
    rows, columns = np.mgrid[0 : image.shape[0] : 12j, 0 : image.shape[1] : 12j]
    squares = ((np.stack([columns, rows], -1)[:, :, None] - (blood + wall) / 2) ** 2).sum(-1)
    nearness = (squares + 100) ** -3
    nearness /= nearness.sum(-1, keepdims=True)
    dark, bright = (
        cv2.resize(
            np.float32(nearness @ smoothed(sample(image, line[None])[0], 4)), image.shape[::-1]
        )
        for line in (blood, wall)
    )
    return np.clip((image - dark) / (np.maximum(bright - dark, 0) + 10), 0, 1)


def chan_vese(
    image: np.ndarray, seed: np.ndarray, allowed: np.ndarray, domain: np.ndarray
) -> np.ndarray:
    """Grow the region `seed` within `allowed`; regions are uint8 of 0 and 1. Returns float32.

    It descends  mu length - nu area + sum_in (I - c1)^2 + sum_out (I - c2)^2,  where c1 and c2 are
    the means inside the contour and in the rest of `domain`. Blurring the region and thresholding
    it again moves the front by its curvature, which replaces the level set's small time steps.
    """
    inside = seed
    for _ in range(25):
        c1, c2 = (cv2.mean(image, part)[0] for part in (inside, cv2.subtract(domain, inside)))
        fit = ((image - c2) ** 2 - (image - c1) ** 2) / ((c2 - c1) ** 2 + 1e-6)
        curvature = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 2.5) - 0.5
        grown = ((4 * curvature + 0.3 + fit > 0) & cv2.dilate(inside, None) & allowed) | seed
        if np.array_equal(grown, inside):
            break
        inside = grown
    return inside.astype(np.float32)


def quartics(contour: np.ndarray) -> np.ndarray:
    """On each side, x and y as quartics of arc length through nine equally spaced points."""
    contour = smoothed(contour, 1.5)
    border = np.empty_like(contour)
    for side in _SIDES:
        along = lengths(contour[side])
        nine = [np.interp(_NINE * along[-1], along, column) for column in contour[side].T]
        border[side] = _THROUGH_NINE @ np.transpose(nine)
    border[APEX] = contour[APEX]
    return border


def border_distance(borders: np.ndarray, references: np.ndarray) -> float:
    """The mean distance from each line's points to the other line, both ways, over the frames."""

    def one_way(points: np.ndarray, lines: np.ndarray) -> float:
        steps = np.diff(lines, axis=1)[:, None]
        offsets = points[:, :, None] - lines[:, None, :-1]
        along = ((offsets * steps).sum(-1) / ((steps**2).sum(-1) + 1e-12)).clip(0, 1)
        return np.linalg.norm(offsets - along[..., None] * steps, axis=-1).min(-1).mean()

    return float(one_way(borders, references) + one_way(references, borders)) / 2
