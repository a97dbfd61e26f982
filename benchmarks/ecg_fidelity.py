"""How faithfully sheets are read: `python -m benchmarks.ecg_fidelity SHEETS RUN`.

SHEETS holds the Mendeley folders. RUN holds fold0 to fold4 of one `ecg_traces` setting, so that
each altered sheet is judged by a model that never saw it.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from cardio_dl import api
from cardio_dl.ecg.datasets.ecg_phantom import truth
from cardio_dl.ecg.datasets.simulate import draw_sheet
from cardio_dl.ecg.digitiser.digitise import digitise
from cardio_dl.io.tables import read_csv

# Thirty sheets drawn at random, with the rate in each one's footer (model-labelled).
PRINTED_RATES = {
    "HB": {157: 115, 54: 107, 175: 77, 177: 186, 169: 112, 43: 96, 196: 98, 158: 206, 170: 103}
    | {56: 126, 162: 98},
    "Normal": {208: 81, 240: 77, 212: 68, 128: 70, 13: 65, 207: 85, 192: 70, 11: 71, 150: 52}
    | {113: 78, 197: 72},
    "PMI": {161: 65, 127: 80, 141: 77, 112: 74, 116: 72},
    "MI": {116: 53, 1: 81, 101: 57},
}
_GRID_BOX = (68, 283, 2177, 1518)


def decibels(found: np.ndarray, rows: np.ndarray) -> float:
    """Signal over error. A printout has no absolute zero, so each row's mean is left out."""
    return float(10 * np.log10(rows.var(axis=1).sum() / (found - rows).var(axis=1).sum()))


def rate_errors(sheets: Path) -> list[float]:
    printed = {
        next(sheets.glob(f"*/{name}({number}).jpg")): rate
        for name, rates in PRINTED_RATES.items()
        for number, rate in rates.items()
    }
    rows = api.predict(printed, model="ecg-mi")
    return [abs(row["heart_rate"] - rate) for row, rate in zip(rows, printed.values())]


def altered(sheet: Path, folder: Path) -> Iterator[Path]:
    """Write the sheet in each of the ways in which people pass one on."""
    image, turned = Image.open(sheet), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    tilted = image.rotate(3, Image.Resampling.BILINEAR, expand=True, fillcolor="white")
    for name, picture, options in [
        ("half size", image.reduce(2), {}),
        ("grey", image.convert("L"), {}),
        ("JPEG quality 50", image, {"quality": 50}),
        ("tilted by 3 degrees", tilted, {}),
        ("turned by an EXIF tag", image.transpose(Image.Transpose.ROTATE_90), {"exif": turned}),
        ("margins cut off", image.crop(_GRID_BOX), {}),
    ]:
        picture.save(folder / f"{name}.jpg", **options)
        yield folder / f"{name}.jpg"


def main(sheets: Path, run: Path) -> None:
    signals = [truth(number)[1] for number in range(40)]
    pictures = (cv2.cvtColor(draw_sheet(rows), cv2.COLOR_RGB2GRAY) for rows in signals)
    ratios = np.array([decibels(digitise(p).rows, rows) for p, rows in zip(pictures, signals)])
    print(
        f"Simulated sheets: mean {ratios.mean():.1f} dB, worst {ratios.min():.1f} dB, "
        f"{(ratios >= 20).sum()} of {len(ratios)} at 20 dB or better"
    )
    errors = rate_errors(sheets)
    print(f"Rate within 3 of the printed one: {sum(e <= 3 for e in errors)} of {len(errors)}")

    kept: Counter[str] = Counter()
    tested = 0
    with tempfile.TemporaryDirectory() as scratch:
        for fold in sorted(run.glob("fold[0-9]")):
            model = api.load_model(fold)
            for row in read_csv(fold / "predictions.csv"):
                tested += 1
                for file in altered(sheets / row["id"], Path(scratch)):
                    kept[file.stem] += api.predict(file, model=model)[0]["label"] == row["label"]
    for name, count in kept.items():
        print(f"{name}: {count} of {tested} keep their class ({count / tested:.1%})")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
