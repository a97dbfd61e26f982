"""Whether a clip is a moving apical view, which is all that the tracker can judge."""

import cv2
import numpy as np

from cardio_dl.echo.contour import Wall, trace_wall
from cardio_dl.echo.motion import long_axis
from cardio_dl.echo.sector import SCAN_SIZE
from cardio_dl.echo.walls import WallMaps
from cardio_dl.errors import Rejected

_FEWEST_FRAMES = 5
_APICAL_ONLY = "Only apical views, with the apex on top, can be judged."


def check_moving(frames: np.ndarray) -> None:
    if len(frames) == 1:
        raise Rejected("This is a still picture. Wall motion needs a clip of a whole heartbeat.")
    if len(frames) < _FEWEST_FRAMES:
        raise Rejected("The clip holds less than one whole heartbeat.")
    if max(cv2.absdiff(frames[0], frame).mean() for frame in frames[1:16]) < 0.5:
        raise Rejected("The clip is frozen: its frames are all alike.")


def found_wall(walls: WallMaps) -> Wall:
    """The mean wall of some frames, in the scan's pixels, if most of them show one."""
    traced = [wall for chance in walls.maps if (wall := trace_wall(chance / 255))]
    if len(traced) <= len(walls.maps) / 2:
        raise Rejected(f"No left ventricle was found. {_APICAL_ONLY}")
    return Wall(*walls.in_scan(np.mean([(wall.inner, wall.outer) for wall in traced], 0)))


def apical_wall(walls: WallMaps) -> Wall:
    """`found_wall` of frames from all over a clip, if it looks like a ventricle seen from its apex.

    A network draws some horseshoe on almost any view. An odd heart can raise one of these doubts;
    two mean another view.
    """
    wall, chances = found_wall(walls), walls.maps / np.float32(255)
    across, down = long_axis(wall.inner)
    length = np.hypot(across, down)
    doubts = {
        "faint": (chances**2).sum() < 0.88 * chances.sum(),
        "unsteady": chances.min(0).sum() < 0.2 * chances.max(0).sum(),
        "slanted": np.degrees(np.arctan2(abs(across), -down)) > 27,
        "wider than long": np.linalg.norm(wall.inner - wall.inner[::-1], axis=1).max() > length,
        "small": length < 0.28 * SCAN_SIZE,
    }
    if len(raised := [doubt for doubt, holds in doubts.items() if holds]) > 1:
        raise Rejected(f"The wall that was found is {' and '.join(raised)}. {_APICAL_ONLY}")
    return wall


def check_emptying(ejection_fraction: float) -> None:
    if ejection_fraction < -10:
        raise Rejected(f"The outline grows while the tissue contracts. {_APICAL_ONLY}")
