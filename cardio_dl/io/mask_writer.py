"""Masks as arrays, or as labels that lie on their recording in ITK-SNAP and 3D Slicer."""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path

import numpy as np
from PIL import Image

from cardio_dl.io.clips import is_format, read_clip
from cardio_dl.io.frames import CHAMBER_LABELS


def as_stored(frames: np.ndarray, recording: Path) -> np.ndarray:
    """Frames that lie as `read_clip` shows the recording, on the axes that it is stored on."""
    if not is_format(recording, "nifti"):
        return frames
    from cardio_dl.io import nifti

    return nifti.as_stored(frames, recording)


def write(stem: Path, format: str, masks: Mapping[str, np.ndarray], recording: Path) -> list[str]:
    """Write masks that are `as_stored`. Returns what each file adds to `stem`, the masks' first."""
    if format == "npz":
        np.savez_compressed(f"{stem}.npz", **masks)
        return [".npz"]
    from cardio_dl.io import nifti

    values = CHAMBER_LABELS if "cavity" in masks else {"wall": 1}
    labels = reduce(np.maximum, (masks[name] * np.uint8(label) for name, label in values.items()))
    if format == "nifti" and is_format(recording, "nifti"):
        nifti.write_like(Path(f"{stem}.mask.nii.gz"), labels, recording)
        return [".mask.nii.gz"]
    # Viewers open no video, and not every DICOM, so the pictures go beside the labels.
    clip, suffixes = read_clip(recording), []
    for name, frames in {"mask": labels, "image": as_stored(clip.frames, recording)}.items():
        if format == "nifti":
            suffixes.append(f".{name}.nii.gz")
            nifti.write(Path(f"{stem}{suffixes[-1]}"), frames, *_geometry(recording, clip.aspect))
            continue
        Path(f"{stem}.{name}").mkdir()
        for number, frame in enumerate(frames, 1):
            suffixes.append(f".{name}/{number:04}.png")
            Image.fromarray(frame).save(f"{stem}{suffixes[-1]}", compress_level=1)
    return suffixes


def _geometry(recording: Path, aspect: float) -> tuple[list[float], list[float]]:
    """A pixel's width and height, and the origin, as ITK takes them from DICOM: by these tags."""
    if not is_format(recording, "dicom"):
        return [1, aspect], [0, 0, 0]
    import pydicom

    tags = pydicom.dcmread(recording, stop_before_pixels=True, force=True)
    spacing = [abs(size) or 1 for size in np.resize(tags.get("PixelSpacing") or 1, 2)[::-1]]
    return spacing, [*np.resize(tags.get("ImagePositionPatient") or 0, 3)]
