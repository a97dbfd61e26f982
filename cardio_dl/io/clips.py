"""Any echo file to frames. The format is told by content, since DICOM often has no extension."""

import importlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cardio_dl.errors import InputError, decoding
from cardio_dl.io.exports import Header, read_header
from cardio_dl.io.frames import Clip, all_as_asked, spread

STILL_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
_SUFFIXES = (
    *(".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".gif"),
    *(".dcm", ".dicom", ".nii", ".nii.gz", ".pdf"),
    *STILL_SUFFIXES,
)
_NOT_RECORDINGS = {"dicomdir", "readme", "license", "licence", "lockfile", "version"}
# How each format starts. The first match wins, and the rest is video.
_SIGNATURES = {
    "dicom": rb".{128}DICM|[\x02\x08]\0.\0(?:UL|CS|UI|OB|.\0\0\0)",
    "nifti": rb"\x1f\x8b|.{344}n\+1\0|.{4}n\+2\0",
    "images": rb"\x89PNG|\xff\xd8\xff|BM|II\*\0|MM\0\*|RIFF.{4}WEBP",
    "pdf": rb"%PDF-",
}


def file_format(path: Path) -> str:
    """`pdf`, or the module that reads the file: `dicom`, `nifti`, `images` or `video`."""
    with decoding(path, "a file", "Copy it again."), path.open("rb") as file:
        start = file.read(348)
    if not start:
        raise InputError(f"{path} is empty. Copy or export it again.")
    return next((k for k, mark in _SIGNATURES.items() if re.match(mark, start, re.S)), "video")


def is_format(path: Path, kind: str) -> bool:
    with suppress(InputError):
        return file_format(path) == kind
    return False


def header_of(path: Path, keywords: Sequence[str] = ()) -> Header:
    """An empty one, unless the file is DICOM."""
    return read_header(path, keywords) if is_format(path, "dicom") else Header()


def is_recording(path: Path) -> bool:
    """Notes, tables and results lie beside recordings. DICOM goes by any name, often a number."""
    if path.name.lower() in _NOT_RECORDINGS or not (path.is_file() or path.is_symlink()):
        return False
    if is_format(path, "dicom"):
        return not read_header(path).is_note
    return path.name.lower().endswith(_SUFFIXES) or not re.search("[a-zA-Z]", path.suffix)


def read_clip(path: Path | str, color: bool = False, previews: int = 0) -> Clip:
    """Read video, GIF, DICOM, NIfTI or a still, as luma or, with `color`, as RGB.

    With `previews`, that many frames are kept in colour beside the luma.
    Raises `InputError` if the file is missing, damaged, of another kind or past the limits.
    """
    path = Path(path) if isinstance(path, str) else path
    if (kind := file_format(path)) == "pdf":
        raise InputError(f"{path} is a PDF. Export the recording as video or DICOM.")
    reader = importlib.import_module(f"cardio_dl.io.{kind}")
    with decoding(path, "a video, DICOM, NIfTI or image file", "Copy or export it again."):
        if kind == "video":
            return reader.read(path, color, previews=previews)
        clip = reader.read(path, color or previews > 0)
        if not previews:
            return clip
        kept = clip.frames[spread(len(clip.frames), previews)]
        return replace(clip, frames=all_as_asked(clip.frames, color), previews=kept)
