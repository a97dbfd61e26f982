"""An ECG sheet from file to verdict, beside decoding its JPEG."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.harness import Timing, compare
from cardio_dl import api


def cases(data: Path) -> Iterator[Timing]:
    sheets = sorted((data / "ecg-sheets").glob("*/*.jpg"))[::20]
    model = api.load_model("ecg-mi")
    yield compare(
        f"{len(sheets)} ECG sheets, file to verdict, warm, one at a time",
        "decoding their JPEGs with OpenCV",
        lambda: api.predict(sheets, model=model, jobs=1),
        lambda: [cv2.imread(str(sheet)).shape for sheet in sheets],
        target=1 / 5,
    )
