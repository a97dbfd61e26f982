"""The one path from an echo file to what models see, in training and in prediction alike."""

from pathlib import Path
from typing import Any

from cardio_dl.core.cache import cached
from cardio_dl.io.clips import read_clip
from cardio_dl.ultrasound.sector import Scan, cut_scan


def read_scan(path: Path, rate: float | None = None) -> Scan:
    """`rate` thins a faster clip, as in `read_clip`. Within a run, each scan is made once."""

    def decode() -> dict[str, Any]:
        clip = read_clip(path, rate=rate)
        scan = cut_scan(clip.frames, clip.fps, clip.aspect)
        return vars(scan) | {"fps": scan.fps or 0.0, "step": clip.step}

    arrays = cached(["scan", path, rate], decode)
    height, width = arrays["source_shape"].tolist()
    fps, step = float(arrays["fps"]) or None, int(arrays["step"])
    return Scan(arrays["frames"], fps, arrays["window"], (height, width), step)
