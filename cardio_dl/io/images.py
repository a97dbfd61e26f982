"""Stills, and the image formats that can hold a sequence (TIFF, PNG, WebP), through Pillow."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cardio_dl.errors import InputError
from cardio_dl.io.frames import (
    MAX_FRAME_PIXELS,
    Clip,
    all_as_asked,
    check_size,
    mean_interval,
    to_bytes,
)


def open_image(path: Path, formats: tuple[str, ...] | None = None) -> Image.Image:
    """Its header alone is read, and refused past the limit."""
    try:
        image = Image.open(path, formats=formats)
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{path} is past the limit of {MAX_FRAME_PIXELS:,} pixels a frame. Export it smaller."
        ) from error
    check_size(path, 1, image.height, image.width)
    return image


def read(path: Path, color: bool) -> Clip:
    with open_image(path) as image:
        # A camera's JPEG can carry previews, which are not frames.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        frames, milliseconds = [], []
        for index in range(count):
            image.seek(index)
            check_size(path, count, image.height, image.width)
            frame = ImageOps.exif_transpose(image)
            deep = frame.mode.startswith(("I", "F"))
            frames.append(np.asarray(frame if deep else frame.convert("RGB" if color else "L")))
            milliseconds.append(image.info.get("duration", 0))
    interval = mean_interval(np.array(milliseconds))
    fps = 1000 / interval if count > 1 and interval else None
    return Clip(all_as_asked(to_bytes(np.stack(frames)), color), fps)
