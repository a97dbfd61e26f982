"""DICOM cine and stills, through pydicom. A clip holds no tag that could name a patient."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import generate_fragments, generate_frames
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels, pixel_array
from pydicom.pixels.utils import get_expected_length

from cardio_dl.errors import InputError
from cardio_dl.io import dicom_tags
from cardio_dl.io.exports import FrameFiles
from cardio_dl.io.frames import Clip, all_as_asked, allocate, as_asked, check_size, to_bytes

for _syntax in uid.JPEGTransferSyntaxes:
    get_decoder(_syntax).add_plugin("cardio_dl", ("cardio_dl.io.jpeg", "decode"))
_READ = {
    *uid.UncompressedTransferSyntaxes,
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
    *uid.RLETransferSyntaxes,
    *uid.MPEGTransferSyntaxes,
} - {uid.JPEG2000MC, uid.JPEG2000MCLossless}
# Transfer syntaxes that pydicom has no name for.
_NAMES = {f"1.2.840.10008.1.2.4.{number}": "JPEG XL" for number in (110, 111, 112)}


def read(path: Path, color: bool) -> Clip:
    cine = path if isinstance(path, FrameFiles) else None
    first, *others = cine.files if cine else [path]
    dataset, values = _values(first, color)
    if others:
        check_size(path, 1 + len(others), *values.shape[1:3])
        values = np.concatenate([values, *(_values(file, color)[1] for file in others)])
    # An interrupted transfer can leave a file of the full length, with zeros for the rest.
    if _is_flat(values[-1]) and not _is_flat(values[0]):
        raise InputError(f"{path} ends in empty frames, so it is not whole. Export it again.")
    frames = all_as_asked(to_bytes(values), color)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        frames = 255 - frames
    fps = cine.fps if cine else dicom_tags.frame_rate(dataset) if len(frames) > 1 else None
    return Clip(frames, fps, *dicom_tags.pixel_shape(dataset), dicom_tags.shown(dataset))


def _is_flat(frame: np.ndarray) -> bool:
    return bool((frame == frame[0, 0]).all())


def _values(path: Path, color: bool) -> tuple[Dataset, np.ndarray]:
    """One file's tags and frames. Frames of over 8 bits keep their values."""
    # Long values, the pixels among them, stay on disk until they are used.
    dataset = pydicom.dcmread(path, defer_size="64 KB", force=True)
    if "PixelData" not in dataset:
        raise InputError(
            f"{path} is DICOM without pictures: an index, a report, or a file that was cut short. "
            "Give the cine file itself."
        )
    syntax = dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
    if syntax not in _READ:
        raise InputError(
            f"{path} is compressed as {_NAMES.get(syntax, syntax.name)}, which cannot be read. "
            "Export it uncompressed, or as JPEG, JPEG-LS or JPEG 2000."
        )
    if not (counted := bool(dataset.get("NumberOfFrames"))):
        dataset.NumberOfFrames = _count_frames(dataset)
    shape = int(dataset.NumberOfFrames), dataset.Rows, dataset.Columns
    check_size(path, *shape)
    plugin = "cardio_dl" if syntax in uid.JPEGTransferSyntaxes else ""
    if syntax in uid.MPEGTransferSyntaxes:
        from cardio_dl.io import video

        _, *fragments = generate_fragments(dataset.PixelData)
        return dataset, video.read(path, color, b"".join(fragments)).frames
    if dataset.BitsAllocated > 8 and dataset.PhotometricInterpretation != "PALETTE COLOR":
        values = pixel_array(dataset, decoding_plugin=plugin)
        return dataset, values if shape[0] > 1 else values[None]
    frames, decoded = (
        allocate(*shape, color),
        _decode(path if counted else None, dataset, color, plugin),
    )
    for target, frame in zip(frames, decoded, strict=True):
        target[...] = as_asked(frame, color)
    return dataset, frames


def _count_frames(dataset: Dataset) -> int:
    """For a file that does not say. A frame can span fragments, but all frames start alike."""
    if not dataset.file_meta.TransferSyntaxUID.is_compressed:
        dataset.NumberOfFrames = 1
        return max(len(dataset.PixelData) // get_expected_length(dataset), 1)
    _, *starts = (fragment[:2] for fragment in generate_fragments(dataset.PixelData))
    return starts.count(starts[0])


def _decode(path: Path | None, dataset: Dataset, color: bool, plugin: str) -> Iterator[np.ndarray]:
    """8-bit frames, grey or RGB, by the quickest way that gives what was asked for."""
    photometric = dataset.PhotometricInterpretation
    syntax = dataset.file_meta.TransferSyntaxUID
    # Read from the file, a frame at a time, uncompressed colour never has to fit in memory.
    plain = not (syntax.is_compressed or syntax.is_deflated)
    source = path if path and dataset.preamble and plain else dataset
    if syntax == uid.JPEGBaseline8Bit and photometric.startswith(("YBR", "MONOCHROME")):
        mode = cv2.IMREAD_COLOR_RGB if color else cv2.IMREAD_GRAYSCALE
        for jpeg in generate_frames(
            dataset.PixelData, number_of_frames=int(dataset.NumberOfFrames)
        ):
            frame = cv2.imdecode(np.frombuffer(jpeg, np.uint8), mode)
            if frame is None:
                raise ValueError("a JPEG frame cannot be decoded")
            yield frame
    elif photometric == "PALETTE COLOR":
        entries = np.arange(2**dataset.BitsAllocated, dtype=f"u{dataset.BitsAllocated // 8}")
        palette = apply_color_lut(entries[None], dataset)[..., :3]
        # Some scanners store 8-bit colours in the low byte of 16-bit entries.
        palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
        table = as_asked(palette, color)[0]
        yield from (table.take(f, axis=0) for f in iter_pixels(source, decoding_plugin=plugin))
    elif photometric.startswith("YBR_FULL") and (syntax == uid.RLELossless or plain):
        for frame in iter_pixels(source, raw=True):
            yield (
                cv2.cvtColor(frame[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB) if color else frame[..., 0]
            )
    else:
        yield from iter_pixels(source, decoding_plugin=plugin)
