"""Displacement and strain curves of the six segments, and the two papers' features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.segments import View
from cardio_dl.echo.anatomy.contour import POINTS, SPANS, interpolated, lengths, trace_wall
from cardio_dl.errors import Rejected

# Both papers average over a few evenly spaced points of a segment: (6 segments, 5 points).
_PLACES = np.array([np.linspace(first, last, 5) for first, last in SPANS])


@dataclass(frozen=True)
class WallMotion:
    """One view's wall through a clip, as reports draw it. Curves follow `SEGMENTS[view]`."""

    view: View
    # The sector alone, (frames, height, width), uint8, with square pixels.
    frames: np.ndarray
    fps: float | None
    # The wall in each frame, (frames, contour.POINTS, 2) as x, y. `contour.SPANS` divides it.
    points: np.ndarray
    # (beats, 3): the frames of end-diastole, end-systole and the next end-diastole.
    beats: np.ndarray
    # (frames, 6), in percent of the ventricle's end-diastolic length.
    displacement: np.ndarray
    # Longitudinal strain, (frames, 6), in percent. Only tracked tissue has one.
    strain: np.ndarray | None = None


def inner_borders(masks: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """The endocardium in each mask, (frames, POINTS, 2).

    A frame without a usable wall takes its border from its neighbours in time.
    """
    walls = [trace_wall(mask) for mask in masks]
    found = {index: wall.inner for index, wall in enumerate(walls) if wall}
    if len(found) < max(2, 0.6 * len(walls)):
        raise Rejected(
            f"The wall was found in only {len(found)} of {len(walls)} frames. "
            "Is this an apical view, with the apex on top?"
        )
    rows = np.reshape([*found.values()], (len(found), -1))
    return interpolated(np.arange(len(walls)), np.array([*found]), rows).reshape(-1, POINTS, 2)


def long_axis(border: np.ndarray) -> np.ndarray:
    """The vector from the middle of the base to the apex, for borders (..., POINTS, 2)."""
    return border[..., border.shape[-2] // 2, :] - (border[..., 0, :] + border[..., -1, :]) / 2


def segment_points(borders: np.ndarray) -> np.ndarray:
    """Five points on each segment, (frames, 6, 5, 2)."""
    below, above = np.floor(_PLACES).astype(int), np.ceil(_PLACES).astype(int)
    share = (_PLACES - below)[..., None]
    return borders[:, below] * (1 - share) + borders[:, above] * share


def displacement(borders: np.ndarray, norm: int = 2) -> np.ndarray:
    """D_s(t) = mean_i |p_i(t) - p_i(0)|, (frames, 6), in the borders' own unit."""
    points = segment_points(borders)
    return np.linalg.norm(points - points[0], ord=norm, axis=-1).mean(-1)


def relative_displacement(borders: np.ndarray) -> np.ndarray:
    """`displacement` in percent of the ventricle's length in the first frame."""
    return 100 * displacement(borders) / np.linalg.norm(long_axis(borders[0]))


def strain(borders: np.ndarray) -> np.ndarray:
    """100 (L_s(t) / L_s(0) - 1), (frames, 6), for borders that follow the tissue."""
    first, last = np.transpose(SPANS)
    along = lengths(borders)
    length = along[:, last] - along[:, first]
    return 100 * (length / length[0] - 1)


def peak_l1(borders: np.ndarray) -> np.ndarray:
    """Nguyen et al.: each segment's largest Manhattan displacement over one beat, (6,).

    It is in the borders' own pixels, as in the paper.
    """
    return displacement(borders, norm=1).max(0)


def peak_over_gap(borders: np.ndarray) -> np.ndarray:
    """Degerli et al.: max_t D_s(t) / min_t I_s(t) over one beat, (6,).

    I_s is the mean Manhattan distance between the segment's points and those that face them.
    """
    points = segment_points(borders)
    gap = np.abs(points - points[:, ::-1, ::-1]).sum(-1).mean(-1).min(0)
    if gap.min() < 0.02 * np.linalg.norm(long_axis(borders[0])):
        raise Rejected("The walls that were found touch each other, so no cavity can be measured.")
    return displacement(borders).max(0) / gap


FEATURES = {"peak_l1": peak_l1, "peak_over_gap": peak_over_gap}


def cavity_volume(borders: np.ndarray) -> np.ndarray:
    """The area-length volume 8 A^2 / (3 pi L) of each border, in its unit cubed."""
    x, y = borders[..., 0], borders[..., 1]
    area = (x * np.roll(y, -1, -1) - y * np.roll(x, -1, -1)).sum(-1) / 2
    return 8 * area**2 / (3 * np.pi * np.linalg.norm(long_axis(borders), axis=-1))
