"""Reading clips."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pydicom
from pydicom import examples

from benchmarks.harness import Timing, compare
from cardio_dl.io.clips import read_clip


def _opencv(path: Path) -> np.ndarray:
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
    return np.stack(frames)


def _pydicom(path: Path) -> np.ndarray:
    frames = pydicom.dcmread(path).pixel_array
    return np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])


def cases(data: Path) -> Iterator[Timing]:
    videos = sorted((data / "hmcqu" / "HMC-QU" / "A4C").glob("*.avi"))[:40]
    yield compare(
        f"Decode {len(videos)} HMC-QU clips to grey",
        "OpenCV's VideoCapture",
        lambda: [read_clip(path).frames.shape for path in videos],
        lambda: [_opencv(path).shape for path in videos],
        target=2,
    )
    cine = examples.get_path("ybr_color")
    yield compare(
        "Decode a JPEG DICOM cine to grey",
        "pydicom's pixel_array",
        lambda: read_clip(cine),
        lambda: _pydicom(cine),
        target=2,
    )
