"""NIfTI, through nibabel, with axes (width, height[, time]), turned as a viewer would show it."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel import orientations

from cardio_dl.errors import InputError
from cardio_dl.io.frames import Clip, all_as_asked, check_size, to_bytes

_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
_MILLIMETRES = {"meter": 1e3, "micron": 1e-3}
# A screen's axes run to the patient's left and back, against those of NIfTI's world.
_SCREEN = np.diag([-1.0, -1.0, 1.0, 1.0])


def read(path: Path, color: bool) -> Clip:
    image: Any = nibabel.load(path, mmap=False)
    width, height, *others = image.shape
    count = math.prod(others)
    if count != max(others, default=1):
        raise InputError(f"{path} is a series of volumes, {image.shape}. Export one plane of it.")
    check_size(path, count, height, width)
    frames = to_bytes(np.asanyarray(image.dataobj).T.reshape(count, height, width))
    zooms = [*map(float, image.header.get_zooms())]
    across, down = (zooms[int(axis)] for axis in _turn(path)[:, 0])
    unit = _SECONDS.get(image.header.get_xyzt_units()[1], 0)
    interval = zooms[2 + others.index(count)] * unit if count > 1 else 0
    return Clip(
        all_as_asked(as_shown(frames, path), color),
        # Writers leave a step of exactly 1 where they know none.
        1 / interval if 0 < interval < 1 else None,
        down / across if down > 0 and across > 0 else 1.0,
        across * _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1) if 0 < across != 1 else None,
    )


def placement(path: Path) -> np.ndarray | None:
    """The file's affine, or None if it states none. Scripts give `np.eye(4)` for want of one."""
    image: Any = nibabel.load(path)
    stated = image.header["qform_code"] or image.header["sform_code"]
    plain = np.array_equal(np.sign(image.affine), np.eye(4))
    return image.affine if stated and not plain and np.linalg.det(image.affine) else None


def _turn(path: Path) -> np.ndarray:
    """For the first two stored axes: the screen's axis that each follows, and -1 if backwards."""
    affine = placement(path)
    world, sign = orientations.io_orientation(_SCREEN if affine is None else affine)[:2].T
    return np.c_[world.argsort(), -sign]


def as_shown(frames: np.ndarray, path: Path) -> np.ndarray:
    """Frames that lie on the stored axes of `path`, turned as `read` gives that file's own."""
    return orientations.apply_orientation(frames.T, _turn(path)).T


def as_stored(frames: np.ndarray, path: Path) -> np.ndarray:
    """The inverse of `as_shown`."""
    back = orientations.ornt_transform(np.array([[0, 1], [1, 1]]), _turn(path))
    return orientations.apply_orientation(frames.T, back).T


def write(path: Path, frames: np.ndarray, spacing: list[float], origin: list[float]) -> None:
    """(frames, height, width), upright. `origin` is on a screen's axes, as DICOM's is."""
    affine = _SCREEN @ nibabel.affines.from_matvec(np.diag([*spacing, 1.0]), origin)
    image = nibabel.Nifti1Image(frames.T, affine)
    image.set_qform(affine)
    nibabel.save(image, path)


def write_like(path: Path, frames: np.ndarray, like: Path) -> None:
    """uint8 frames on the stored axes of the file `like`, with its shape and geometry."""
    source: Any = nibabel.load(like)
    image = type(source)(frames.T.reshape(source.shape), None, source.header, dtype=np.uint8)
    # Free text and extensions can name the patient.
    image.header.extensions.clear()
    for name in {"descrip", "aux_file", "db_name"} & {*image.header}:
        image.header[name] = b""
    nibabel.save(image, path)
