"""What one tracked beat says about the ventricle and each of its segments."""

import numpy as np

from cardio_dl.echo import motion
from cardio_dl.echo.contour import SPANS, Wall, lengths, normals

# Wider spans around each segment. Strain over them is steadier than over the segment alone.
_REGIONS = np.transpose([(0, 12), (8, 22), (18, 33), (37, 52), (48, 62), (58, 70)])


def end_systole(track: np.ndarray) -> int:
    """The step of a tracked beat at which the wall is shortest."""
    return int(lengths(track)[:, -1].argmin())


def measure_beat(track: np.ndarray, full: Wall, empty: Wall) -> dict[str, np.ndarray]:
    """Scalars for the ventricle, and (6,) arrays for its segments, all in percent.

    `track` is the tissue, (steps, POINTS, 2), from end-diastole. `full` and `empty` are the walls
    found at end-diastole and end-systole. Flow sees the wall shorten along itself, and the
    outlines see it close in on the cavity. Distances are in end-diastolic ventricle lengths.
    """
    systole = end_systole(track)
    unit = np.linalg.norm(motion.long_axis(track[0])) / 100
    along = lengths(track)
    regions = along[:, _REGIONS[1]] - along[:, _REGIONS[0]]
    moved = track[systole] - track[0]
    outlines = np.stack([full.inner, empty.inner])
    strain = motion.strain(track)
    return {
        "ejection_fraction": _emptied(outlines),
        "tracked_emptying": _emptied(track[[0, systole]]),
        "global_strain": 100 * (along[systole, -1] / along[0, -1] - 1),
        "strain": strain[systole],
        "regional_strain": 100 * (regions[systole] / regions[0] - 1),
        "displacement": motion.displacement(track)[systole] / unit,
        "inward_motion": _by_segment(((moved.mean(0) - moved) * normals(track[0])).sum(1)) / unit,
        "excursion": 100 * motion.peak_over_gap(outlines),
        "time_to_peak": 100 * regions.argmin(0) / (len(track) - 1),
        "thickness": _by_segment(np.linalg.norm(full.outer - full.inner, axis=1)) / unit,
        "cavity_width": _by_segment(np.linalg.norm(empty.inner - empty.inner[::-1], axis=1)) / unit,
    }


def _emptied(borders: np.ndarray) -> np.ndarray:
    before, after = motion.cavity_volume(borders)
    return 100 * (1 - after / before)


def _by_segment(values: np.ndarray) -> np.ndarray:
    return np.array([values[first : last + 1].mean() for first, last in SPANS])
