"""Whether a clip is a moving apical view, which is all that the tracker can judge."""

import numpy as np

from cardio_dl.echo.anatomy.contour import Wall, trace_wall
from cardio_dl.echo.anatomy.walls import WallMaps
from cardio_dl.echo.motion.cycle import unchanged
from cardio_dl.echo.motion.kinematics import long_axis
from cardio_dl.errors import Rejected
from cardio_dl.ultrasound.sector import SCAN_SIZE

FAINT = 0.88
_FEWEST_FRAMES = 5
_APICAL_ONLY = "Only apical views, with the apex on top, can be judged."


def check_moving(frames: np.ndarray) -> None:
    if len(frames) == 1:
        raise Rejected("This is a still picture. Wall motion needs a clip of a whole heartbeat.")
    if len(frames) < _FEWEST_FRAMES:
        raise Rejected("The clip holds less than one whole heartbeat.")
    if all(unchanged(frames[0], frame) for frame in frames[1 :: len(frames) // 16 + 1]):
        raise Rejected("The clip is frozen: its frames are all alike.")


def found_wall(walls: WallMaps) -> Wall:
    """The mean wall of some frames, in the scan's pixels, if most of them show one."""
    traced = [wall for wall in map(trace_wall, walls.maps / np.float32(255)) if wall]
    if len(traced) <= len(walls.maps) / 2:
        raise Rejected(f"No left ventricle was found. {_APICAL_ONLY}")
    return Wall(*walls.in_scan(np.mean([(wall.inner, wall.outer) for wall in traced], 0)))


def apical_wall(walls: WallMaps, frames: np.ndarray) -> Wall:
    """`found_wall` of frames from all over a clip, if it looks like a ventricle seen from its apex.

    A network draws some horseshoe on almost any view. An odd heart can raise one of these doubts;
    two mean another view.
    """
    lit = frames[:: len(frames) // 4].max(0) > 8
    taper = lit[10:50].sum() / (lit[150:190].sum() + 1)
    if taper > 1.1:
        raise Rejected(f"The sector is widest at the top. {_APICAL_ONLY}")
    wall = found_wall(walls)
    across, down = long_axis(wall.inner)
    length = np.hypot(across, down)
    doubts = {
        "faint": walls.confidence < FAINT,
        "not under the tip of a sector": taper > 0.7,
        "unsteady": walls.maps.min(0).sum() < 0.2 * walls.maps.max(0).sum(),
        "slanted": np.degrees(np.arctan2(abs(across), -down)) > 27,
        "wider than long": np.linalg.norm(wall.inner - wall.inner[::-1], axis=1).max() > length,
        "small": length < 0.28 * SCAN_SIZE,
    }
    if len(raised := [doubt for doubt, holds in doubts.items() if holds]) > 1:
        raise Rejected(f"The wall that was found is {' and '.join(raised)}. {_APICAL_ONLY}")
    return wall


def check_unmirrored(walls: WallMaps, mirrored: WallMaps) -> None:
    """`mirrored` are the walls found with the scan flipped left to right."""
    if mirrored.confidence > max(FAINT, walls.confidence + 0.03):
        raise Rejected(
            "The clip seems to be mirrored. Flip it, so that the left ventricle is on the right."
        )


def check_pumping(global_strain: float, ejection_fraction: float) -> None:
    """Both are in percent. In a very weak heart one of them can read as nothing, but not both."""
    if ejection_fraction < (5 if global_strain > -2 else -10):
        raise Rejected(f"The wall that was found does not pump as a ventricle. {_APICAL_ONLY}")
