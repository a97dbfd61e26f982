"""DICOM cine and stills, through pydicom. No tag that could name a patient leaves this module."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import generate_fragments, generate_frames
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels, pixel_array

from cardio_dl.errors import InputError
from cardio_dl.io import dicom_tags
from cardio_dl.io.frames import Clip, all_as_asked, allocate, as_asked, check_size, to_bytes

for _syntax in uid.JPEGTransferSyntaxes:
    get_decoder(_syntax).add_plugin("cardio_dl", ("cardio_dl.io.jpeg", "decode"))


def read(path: Path, color: bool) -> Clip:
    # Long values, the pixels among them, stay on disk until they are used.
    dataset = pydicom.dcmread(path, defer_size="64 KB", force=True)
    if "PixelData" not in dataset:
        raise InputError(
            f"{path} is DICOM without pictures: an index, a report, or a file that was cut short. "
            "Give the cine file itself."
        )
    shape = int(dataset.get("NumberOfFrames") or 1), dataset.Rows, dataset.Columns
    check_size(path, *shape)
    syntax = dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
    plugin = "cardio_dl" if syntax in uid.JPEGTransferSyntaxes else ""
    if syntax in uid.MPEGTransferSyntaxes:
        from cardio_dl.io import video

        _, *fragments = generate_fragments(dataset.PixelData)
        frames = video.read(path, color, b"".join(fragments)).frames
    elif dataset.BitsAllocated > 8 and dataset.PhotometricInterpretation != "PALETTE COLOR":
        values = pixel_array(dataset, decoding_plugin=plugin)
        frames = all_as_asked(to_bytes(values if shape[0] > 1 else values[None]), color)
    else:
        frames = allocate(*shape, color)
        for target, frame in zip(frames, _decode(path, dataset, color, plugin), strict=True):
            target[...] = as_asked(frame, color)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        frames = 255 - frames
    fps = dicom_tags.frame_rate(dataset) if len(frames) > 1 else None
    return Clip(frames, fps, *dicom_tags.pixel_shape(dataset), dicom_tags.shown(dataset))


def _decode(path: Path, dataset: Dataset, color: bool, plugin: str) -> Iterator[np.ndarray]:
    """8-bit frames, grey or RGB, by the quickest way that gives what was asked for."""
    photometric = dataset.PhotometricInterpretation
    syntax = dataset.file_meta.TransferSyntaxUID
    # Read from the file, a frame at a time, uncompressed colour never has to fit in memory.
    plain = not (syntax.is_compressed or syntax.is_deflated)
    source = path if dataset.preamble and plain else dataset
    if syntax == uid.JPEGBaseline8Bit and photometric.startswith(("YBR", "MONOCHROME")):
        count = int(dataset.get("NumberOfFrames") or 1)
        mode = cv2.IMREAD_COLOR_RGB if color else cv2.IMREAD_GRAYSCALE
        for jpeg in generate_frames(dataset.PixelData, number_of_frames=count):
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
