"""Reference wall masks, from MATLAB, NumPy, NIfTI and image files."""

import math
import re
from pathlib import Path

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.errors import InputError, decoding
from cardio_dl.io.clips import is_format, read_clip
from cardio_dl.io.exports import FrameFiles
from cardio_dl.io.frames import check_size
from cardio_dl.io.images import open_image
from cardio_dl.ultrasound.scans import read_scan


def read_masks(sample: Sample) -> np.ndarray:
    """The wall, bool (frames, height, width), on the mask's own grid.

    That grid covers the whole frame, and may be stretched. Where a file marks several structures,
    `sample.extras["wall_label"]` is the wall's value, or a list of its values. A frame without
    wall is one that nobody drew: see `drawn_masks`.
    """
    if sample.mask is None:
        raise InputError(f"{sample.path} has no reference mask. Give it one, or leave it out.")
    values = _reference(sample, sample.mask)
    if (label := sample.extras.get("wall_label")) is not None:
        wall = np.isin(values, label)
    else:
        values = np.nan_to_num(values)
        if (top := values.max()) > 1 and ((values != 0) & (values != top)).any():
            raise InputError(
                f"{sample.mask} has {len(np.unique(values))} different values. "
                "Save the wall alone, give its value as data.wall_label, or use `chamber_mask`."
            )
        wall = values > min(top, 1) / 2
    if not wall.any():
        if label is not None and values.any():
            raise InputError(f"{sample.mask} has no pixel of {label}. Check data.wall_label.")
        raise InputError(
            f"{sample.mask} has nothing drawn in it. Draw the wall in at least one frame, or leave "
            "this mask out."
        )
    return wall


def drawn_masks(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The places in the file of the masks that are drawn, and those. The rest are unlabelled."""
    masks = read_masks(sample)
    drawn = np.flatnonzero(masks.any((1, 2)))
    return drawn, masks[drawn]


def read_structures(sample: Sample) -> dict[str, np.ndarray]:
    """A mask for each of `sample.extras["structures"]`, which gives their names and values."""
    assert sample.mask
    values = _reference(sample, sample.mask)
    return {name: values == label for name, label in sample.extras["structures"].items()}


def _reference(sample: Sample, mask: Path) -> np.ndarray:
    """The mask's values as they lie on the clip, with 0 in the frames that were not corrected."""
    first, last = sample.cycle or (0, None)
    with decoding(mask, "a mask file", "Copy or save it again."):
        values = _numbered(sample, mask) if isinstance(mask, FrameFiles) else _values(mask)
    values = _aligned(values, mask, sample.path)
    if last is not None and len(values) != last - first + 1:
        raise InputError(
            f"{mask} has {len(values)} masks, but the cycle (frames {first + 1} to {last + 1}) "
            f"has {last - first + 1}. Correct the cycle, or save one mask for each of its frames, "
            "as (frames, height, width)."
        )
    if not (corrected := sample.extras.get("corrected")):
        return values
    frames = np.arange(len(values)) + first
    if wrong := set(corrected) - set(frames[values.any((1, 2))]):
        raise InputError(
            f"{mask} has nothing drawn in frame {min(wrong) + 1}. "
            "Check `corrected_frames`, which counts from 1."
        )
    return values * np.isin(frames, corrected)[:, None, None]


def _numbered(sample: Sample, mask: FrameFiles) -> np.ndarray:
    """Pictures whose names end in their frame's number, from 1. Other frames are not drawn."""
    first, last = sample.cycle or (0, len(read_scan(sample.path).frames) - 1)
    values = np.zeros((last - first + 1, *_values(mask.files[0]).shape[1:]), np.uint8)
    for file in mask.files:
        if not (match := re.search(r"\d+$", file.stem)) or not first < int(match[0]) <= last + 1:
            raise InputError(
                f"{file} is not numbered {first + 1} to {last + 1}. Rename or move it."
            )
        values[int(match[0]) - 1 - first] = _values(file)[0]
    return values


def _aligned(values: np.ndarray, mask: Path, recording: Path) -> np.ndarray:
    """A mask that states no orientation of its own lies on its NIfTI recording's stored axes."""
    if not is_format(recording, "nifti"):
        return values
    from cardio_dl.io import nifti

    own = nifti.placement(mask) if is_format(mask, "nifti") else None
    with decoding(recording, "a NIfTI file", "Copy it again."):
        if own is None:
            return nifti.as_shown(values, recording)
        # A viewer can save the frames in the opposite order, and say so in the affine.
        theirs = nifti.placement(recording)
    return values[::-1] if theirs is not None and own[:3, 2] @ theirs[:3, 2] < 0 else values


def _pick(path: Path, names: list[str]) -> str:
    for name in ("predicted", "wall"):
        if name in names:
            return name
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} arrays. Name the masks `wall`.")
    return names[0]


def _values(path: Path) -> np.ndarray:
    def check(shape: tuple[int, ...]) -> None:
        if len(shape) not in (2, 3) or 0 in shape:
            raise InputError(f"{path} has the shape {shape}. Save it as (frames, height, width).")
        check_size(path, math.prod(shape[:-2]), *shape[-2:])

    match path.suffix.lower():
        case ".mat":
            from scipy.io import loadmat, whosmat

            shapes = {name: shape for name, shape, _ in whosmat(path)}
            name = _pick(path, list(shapes))
            check(shapes[name])
            values = loadmat(path, variable_names=[name])[name]
        case ".npz":
            with np.load(path) as archive:
                name = _pick(path, archive.files)
                with archive.zip.open(f"{name}.npy") as file:
                    np.lib.format.read_magic(file)
                    check(np.lib.format.read_array_header_1_0(file)[0])
                values = archive[name]
        case ".npy":
            values = np.load(path, mmap_mode="r")
            check(values.shape)
        case ".png" if (indices := _palette_indices(path)) is not None:
            values = indices
        case _:
            values = read_clip(path).frames
    return np.ascontiguousarray(values).reshape(-1, *values.shape[-2:])


def _palette_indices(path: Path) -> np.ndarray | None:
    """Labelling tools keep labels as palette indices, whose colours mean nothing."""
    with open_image(path) as image:
        still = not getattr(image, "is_animated", False)
        return np.asarray(image) if image.mode == "P" and still else None
