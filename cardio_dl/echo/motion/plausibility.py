"""Whether an apical clip moves, and is seen well enough to be measured."""

import cv2
import numpy as np

from cardio_dl.echo.anatomy.contour import Wall, trace_wall
from cardio_dl.echo.anatomy.walls import WallMaps
from cardio_dl.echo.motion.cycle import Beat
from cardio_dl.errors import Rejected

_FEWEST_FRAMES = 5
# EF is about three times the shortening. Half of a normal EF away from that is more than scatter.
_CONTRADICTION = 35
# A network can know its training clips by heart, so no outline need be surer than this.
_ALWAYS_SURE = 0.85
_POORLY_SEEN = "The ventricle is poorly seen:"
_REMEDY = "Try a clearer clip."


def check_moving(frames: np.ndarray) -> None:
    if len(frames) == 1:
        raise Rejected("This is a still picture. Wall motion needs a clip of a whole heartbeat.")
    if len(frames) < _FEWEST_FRAMES:
        raise Rejected("The clip holds less than one whole heartbeat.")
    # Compression alone changes a pixel by less than half a grey level.
    others = frames[1 :: len(frames) // 16 + 1]
    if all(cv2.norm(frames[0], frame, cv2.NORM_L1) < 0.5 * frame.size for frame in others):
        raise Rejected("The clip is frozen: its frames are all alike.")


def check_whole(beat: Beat, frames: np.ndarray, fps: float | None) -> None:
    """For a clip that does not repeat itself. Part of a beat would pass for a weak whole one.

    The picture must come back to where it began or, since a probe can slide, the beat must last
    half a second.
    """
    last, first, full, empty = (
        cv2.resize(frames[frame], (16, 16), interpolation=cv2.INTER_AREA)
        for frame in (beat.last, beat.rejoin, beat.end_diastole, beat.end_systole)
    )
    closes = cv2.norm(last, first, cv2.NORM_L1) < 0.6 * cv2.norm(full, empty, cv2.NORM_L1)
    if not closes and not (fps and len(beat.steps) >= 0.5 * fps):
        raise Rejected("The clip holds less than one whole heartbeat.")


def found_wall(walls: WallMaps) -> Wall:
    """The mean wall of some frames, in the scan's pixels, if most of them show one."""
    traced = [wall for wall in map(trace_wall, walls.muscle) if wall]
    if len(traced) <= len(walls.maps) / 2:
        raise Rejected(f"{_POORLY_SEEN} no whole wall was found. {_REMEDY}")
    return Wall(*walls.in_scan(np.mean([(wall.inner, wall.outer) for wall in traced], 0)))


def least_confidence(usual: list[float]) -> float:
    """The limit for a network whose outlines are usually that sure: twice its usual doubt."""
    return min(1 - 2 * (1 - float(np.median(usual))), _ALWAYS_SURE) if usual else 0.0


def check_sure(confidence: float, least: float) -> None:
    if confidence < least:
        raise Rejected(f"{_POORLY_SEEN} its outline is unsure. {_REMEDY}")


def check_consistent(global_strain: float, ejection_fraction: float) -> None:
    """Both are in percent. Strain comes from flow and EF from outlines, so they can disagree."""
    # In a very weak heart one of them can read as nothing, but not both.
    if ejection_fraction < 5 and global_strain > -2:
        raise Rejected(f"{_POORLY_SEEN} the wall that was found does not pump. {_REMEDY}")
    if not abs(ejection_fraction + 3 * global_strain) < _CONTRADICTION:
        raise Rejected(
            f"{_POORLY_SEEN} its outlines give an EF of {ejection_fraction:.0f}%, which a tracked "
            f"strain of {global_strain:.0f}% contradicts. {_REMEDY}"
        )
