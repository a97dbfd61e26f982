"""What tracked beats say about the ventricle and each of its segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardio_dl.echo.anatomy.contour import POINTS, Wall, lengths
from cardio_dl.echo.motion import kinematics
from cardio_dl.echo.motion.cycle import Beat

# The first and last points of a wider region around each segment, where measures are steadier.
_FIRST, _LAST = np.transpose([(0, 12), (8, 22), (18, 34), (36, 52), (48, 62), (58, 70)])


@dataclass(frozen=True)
class Track:
    """A beat, its tissue from end-diastole on, (steps + 1, POINTS, 2), and what was measured."""

    beat: Beat
    points: np.ndarray
    values: dict[str, np.ndarray]


def mean_over_beats(tracks: Sequence[Track], fps: float | None) -> dict[str, Any]:
    """The mean of each of the tracks' values, with `beats` and `heart_rate`."""
    means = {name: np.mean([t.values[name] for t in tracks], 0) for name in tracks[0].values}
    rate = 60 * (fps or np.nan) / np.median([len(track.beat.steps) for track in tracks])
    # A slow-motion export states a frame rate that is not the scanner's.
    return means | {"beats": len(tracks), "heart_rate": rate if 25 <= rate <= 250 else np.nan}


def curves(tracks: Sequence[Track], frames: int) -> tuple[np.ndarray, ...]:
    """The points, beats, displacement and strain of `WallMotion`. NaN outside the beats."""
    points = np.full((frames, POINTS, 2), np.nan)
    displacement, strain = np.full((2, frames, 6), np.nan)
    beats = [(t.beat.end_diastole, t.beat.end_systole, t.beat.last) for t in tracks]
    for track, (first, _, last) in zip(tracks, beats):
        own, seen = slice(first, last + 1), track.points[: last + 1 - first]
        points[own], strain[own] = seen, kinematics.strain(seen)
        displacement[own] = kinematics.relative_displacement(seen)
    return points, np.array(beats), displacement, strain


def end_systole(track: np.ndarray) -> int:
    """The step of a tracked beat at which the wall is shortest."""
    return int(lengths(track)[:, -1].argmin())


def measure_beat(track: np.ndarray, full: Wall, empty: Wall) -> dict[str, np.ndarray]:
    """Scalars for the ventricle, and (6,) arrays for its segments, all in percent.

    `track` is the tissue, (steps, POINTS, 2), from end-diastole. `full` and `empty` are the walls
    found at end-diastole and end-systole. Flow sees the wall shorten along itself, and outlines
    see it close in on the cavity. Their errors differ, so some measures take the mean of the two.
    """
    systole = end_systole(track)
    along = lengths(track)
    regions = along[:, _LAST] - along[:, _FIRST]
    outlines = np.stack([full.inner, empty.inner])
    fused = (outlines + track[[0, systole]]) / 2
    return {
        "ejection_fraction": -_change(kinematics.cavity_volume(outlines)),
        "global_strain": _change(along[[0, systole], -1]),
        "strain": kinematics.strain(track)[systole],
        "displacement": kinematics.relative_displacement(track)[systole],
        "time_to_peak": 100 * regions.argmin(0) / (len(track) - 1),
        "regional_strain": _change(regions[[0, systole]]),
        "regional_emptying": -_change(_wedges(fused)),
        "excursion": kinematics.relative_displacement(fused)[1],
    }


def _change(pair: np.ndarray) -> np.ndarray:
    return 100 * (pair[1] / pair[0] - 1)


def _wedges(borders: np.ndarray) -> np.ndarray:
    """The area between each region and the middle of its border, (borders, 6).

    The middle moves with the heart, so a region that is only dragged along does not empty.
    """
    x, y = np.moveaxis(borders - borders.mean(1, keepdims=True), -1, 0)
    swept = np.cumsum(np.abs(x * np.roll(y, 1, 1) - y * np.roll(x, 1, 1)), 1) / 2
    return swept[:, _LAST] - swept[:, _FIRST]
