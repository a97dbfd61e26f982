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


def over_beats(tracks: Sequence[Track]) -> dict[str, Any]:
    """The mean of each of the tracks' values, with `beats` and the spread of EF and strain."""
    found = {name: np.mean([t.values[name] for t in tracks], 0) for name in tracks[0].values}
    for name in ("ejection_fraction", "global_strain"):
        each = [track.values[name] for track in tracks]
        found[f"{name}_sd"] = np.std(each, ddof=1) if len(each) > 1 else np.nan
    return found | {"beats": len(tracks)}


def heart_rate(fps: float | None, period: float) -> float:
    """Beats a minute, or NaN. A slow-motion export states a rate that is not the scanner's."""
    rate = 60 * (fps or np.nan) / period
    return rate if 25 <= rate <= 250 else np.nan


def curves(tracks: Sequence[Track], frames: int) -> tuple[np.ndarray, ...]:
    """The points, beats, displacement and strain of `WallMotion`. NaN outside the beats."""
    points = np.full((frames, POINTS, 2), np.nan)
    displacement, strain = np.full((2, frames, 6), np.nan)
    beats = [(t.beat.end_diastole, t.beat.end_systole, t.beat.last) for t in tracks]
    # A beat that the clip cuts short borrows frames, so those that own them are drawn after it.
    for track in reversed(tracks):
        first, last = track.beat.end_diastole, track.beat.last
        own = np.r_[first : last + 1, track.beat.rejoin + 1 : first]
        seen = track.points[: len(own)]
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
    displacement = kinematics.relative_displacement(track)[systole]
    return {
        "wall_emptying": -_change(kinematics.cavity_volume(outlines)),
        "global_strain": _change(along[[0, systole], -1]),
        "strain": kinematics.strain(track)[systole],
        "displacement": displacement,
        "septal_displacement": displacement[:2].mean(),
        "displacement_over_gap": 100 * kinematics.peak_over_gap(track),
        "time_to_peak": 100 * regions.argmin(0) / (len(track) - 1),
        "regional_strain": _change(regions[[0, systole]]),
        "regional_emptying": -_change(_wedges(fused)),
        "excursion": kinematics.relative_displacement(fused)[1],
    }


def clinical(
    track: np.ndarray, volumes: np.ndarray, spacing: float | None
) -> dict[str, np.ndarray]:
    """EF, volumes and mitral annular excursion, from a tracked beat and its two Simpson's volumes.

    `spacing` is a pixel's side in millimetres. Without it, what has a unit is NaN.
    """
    axis = kinematics.long_axis(track[0])
    length, millimetres = np.linalg.norm(axis), spacing or np.nan
    excursion = (track[end_systole(track)] - track[0])[[0, -1]].mean(0) @ axis / length
    return {
        "ejection_fraction": -_change(volumes),
        "edv_ml": volumes[0] * millimetres**3 / 1000,
        "esv_ml": volumes[1] * millimetres**3 / 1000,
        "annular_excursion": 100 * excursion / length,
        "mapse_mm": excursion * millimetres,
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
