"""The one path from an echo file to what models see, in training and in prediction alike."""

from pathlib import Path

from cardio_dl.core.cache import cache
from cardio_dl.io.clips import read_clip
from cardio_dl.ultrasound.sector import Scan, cut_scan


@cache
def read_scan(path: Path) -> Scan:
    clip = read_clip(path)
    return cut_scan(clip.frames, clip.fps, clip.aspect, spacing=clip.spacing)
