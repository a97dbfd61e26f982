"""A pydicom plug-in for JPEG, through libjpeg-turbo. For 12 bits, pydicom has only a GPL one."""

from imagecodecs import jpeg8_decode
from pydicom.pixels.decoders.base import DecodeRunner


def is_available(syntax: str) -> bool:
    return True


def decode(jpeg: bytes, runner: DecodeRunner) -> bytes:
    """One frame's samples as stored. Their colour space and sign are left to pydicom."""
    space = "RGB" if runner.samples_per_pixel == 3 else None
    frame = jpeg8_decode(jpeg, colorspace=space, outcolorspace=space)
    return frame.astype(runner.pixel_dtype).tobytes()
