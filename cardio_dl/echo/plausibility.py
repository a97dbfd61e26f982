"""Whether a clip is a moving apical view, which is all that the tracker can judge."""

import cv2
import numpy as np

from cardio_dl.echo.contour import Wall, trace_wall
from cardio_dl.echo.walls import WallMaps
from cardio_dl.errors import Rejected

_FEWEST_FRAMES = 5


def check_moving(frames: np.ndarray) -> None:
    if len(frames) == 1:
        raise Rejected("This is a still picture. Wall motion needs a clip of a whole heartbeat.")
    if len(frames) < _FEWEST_FRAMES:
        raise Rejected("The clip holds less than one whole heartbeat.")
    if max(cv2.absdiff(frames[0], frame).mean() for frame in frames[1:16]) < 0.5:
        raise Rejected("The clip is frozen: its frames are all alike.")


def apical_wall(walls: WallMaps) -> Wall:
    """The mean wall of some frames, in the scan's pixels, if most of them show a ventricle."""
    traced = [wall for chance in walls.maps if (wall := trace_wall(chance / 255))]
    if len(traced) <= len(walls.maps) / 2:
        raise Rejected(
            "No left ventricle was found. Only apical views, with the apex on top, can be judged."
        )
    inner, outer = walls.in_scan(np.mean([(wall.inner, wall.outer) for wall in traced], 0))
    return Wall(inner, outer, float(np.mean([wall.cover for wall in traced])))
