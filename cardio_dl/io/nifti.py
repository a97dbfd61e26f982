"""NIfTI, through nibabel, with axes (width, height[, time]) as CAMUS stores them."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from cardio_dl.errors import InputError
from cardio_dl.io.frames import Clip, all_as_asked, check_size, to_bytes

_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
_MILLIMETRES = {"meter": 1e3, "micron": 1e-3}


def read(path: Path, color: bool) -> Clip:
    image: Any = nibabel.load(path, mmap=False)
    width, height, *others = image.shape
    count = math.prod(others)
    if count != max(others, default=1):
        raise InputError(f"{path} is a series of volumes, {image.shape}. Export one plane of it.")
    check_size(path, count, height, width)
    frames = to_bytes(np.asanyarray(image.dataobj).T.reshape(count, height, width))
    across, down, *steps = map(float, image.header.get_zooms())
    unit = _SECONDS.get(image.header.get_xyzt_units()[1], 0)
    interval = steps[others.index(count)] * unit if count > 1 else 0
    return Clip(
        all_as_asked(frames, color),
        # Writers leave a step of exactly 1 where they know none.
        1 / interval if 0 < interval < 1 else None,
        down / across if down > 0 and across > 0 else 1.0,
        across * _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1) if 0 < across != 1 else None,
    )
