"""The one path from an echo file to what models see, in training and in prediction alike."""

from pathlib import Path
from typing import Any

from cardio_dl.data.memo import remember
from cardio_dl.echo.sector import Scan, cut_scan
from cardio_dl.io.clips import read_clip


def read_scan(path: Path) -> Scan:
    """Within a run, each file is decoded once."""

    def decode() -> dict[str, Any]:
        clip = read_clip(path)
        scan = cut_scan(clip.frames, clip.fps, clip.aspect)
        return vars(scan) | {"fps": scan.fps or 0.0}

    arrays = remember(["scan", path], decode)
    height, width = arrays["source_shape"].tolist()
    return Scan(arrays["frames"], float(arrays["fps"]) or None, arrays["window"], (height, width))
