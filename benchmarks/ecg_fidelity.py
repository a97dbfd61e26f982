"""How faithfully ECG sheets are read: `python -m benchmarks.ecg_fidelity DATA RUN [RECORDS]`.

DATA holds printouts/, ptbxl/ and ecg-sheets/. RUN is one fold of `ecg_diagnosis` on PTB-XL, whose
test records are drawn as sheets, so that each is judged by a model that never saw it.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image
from sklearn.metrics import roc_auc_score

from cardio_dl import api
from cardio_dl.core.parallel import parallel_map
from cardio_dl.ecg.datasets import ptbxl
from cardio_dl.ecg.digitiser.fidelity import decibels, drawn_sheet, printed, shown
from cardio_dl.ecg.digitiser.layout import Layout
from cardio_dl.ecg.digitiser.printer import Style
from cardio_dl.ecg.reading import read_traces
from cardio_dl.ecg.signals.faults import with_fault
from cardio_dl.ecg.signals.traces import RATE_HZ, Traces, resampled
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


def _covered(leads: np.ndarray, box: tuple[slice, slice], level: int) -> np.ndarray:
    (page := printed(leads))[box] = level
    return page


def _shaded(leads: np.ndarray) -> np.ndarray:
    page = printed(leads)
    page[:, 1000:] = 0.7 * page[:, 1000:]
    return page


# Boxes are in the pixels of a plain print, at 8 to the millimetre.
DAMAGE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "none": printed,
    "a 1 mm gap in V2": lambda leads: _covered(leads, np.s_[520:820, 1400:1408], 255),
    "a 0.5 mm crease": lambda leads: _covered(leads, np.s_[:, 1350:1354], 60),
    "a label over half a lead": lambda leads: _covered(leads, np.s_[540:800, 1200:1450], 245),
    "50 mm/s": lambda leads: printed(leads, Style(Layout(speed=50))),
    "arm cables swapped": lambda leads: printed(
        with_fault(Traces(leads), "arm_cables", np.random.default_rng(0)).leads
    ),
    "stretched by 0.7%": lambda leads: cv2.resize(printed(leads), None, fx=1.007, fy=1),
    "a 30% shadow": _shaded,
    "simultaneous columns": lambda leads: printed(leads, Style(Layout(simultaneous=True))),
}


def drawn_decibels(folder: Path) -> list[float]:
    """Each sheet against its CSV, which is at 500 Hz, over the stretch that each lead shows."""
    found = []
    for table in sorted(folder.glob("*.csv")):
        signals = resampled(np.loadtxt(table, delimiter=",", skiprows=1).T, RATE_HZ / 500)
        read = read_traces(table.with_suffix(".png")).bridged().leads
        found.append(decibels(read, shown(signals, Style())))
    return found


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


def _printed_rows(
    records: list[Path], draw: Callable[[np.ndarray, int], np.ndarray], run: Path
) -> list[dict]:
    def save(number: int) -> Path:
        picture = draw(read_traces(records[number]).leads, number)
        Image.fromarray(picture).save(path := Path(scratch, f"{number}.bmp"))
        return path

    with tempfile.TemporaryDirectory() as scratch:
        return api.predict([*parallel_map(save, range(len(records)))], model=run)


def _as_sheets(rows: list[dict], paths: dict[str, Path], run: Path) -> None:
    def draw(leads: np.ndarray, number: int) -> np.ndarray:
        return drawn_sheet(leads, np.random.default_rng([1, number]))[0]

    sheets = _printed_rows([paths[row["id"]] for row in rows], draw, run)
    pairs = [(row, sheet) for row, sheet in zip(rows, sheets) if sheet["status"] == "ok"]
    print(f"Drawn sheets of every layout: {len(pairs)} of {len(rows)} read")
    for name in (name for name in rows[0] if name.startswith("finding_")):
        truth = [int(row[f"truth_{name}"]) for row, _ in pairs]
        signals, read = (roc_auc_score(truth, [float(p[k][name]) for p in pairs]) for k in (0, 1))
        print(f"  {name}: AUC {signals:.3f} as signals, {read:.3f} as sheets")


def main(data: Path, run: Path, records: int = 200) -> None:
    print("Another program's sheets, dB:", np.round(drawn_decibels(data / "printouts/drawn"), 1))
    for kind in ("scans", "photos", "partial"):
        rows = api.predict(data / "printouts" / kind, model="ecg-mi")
        print(
            f"Real {kind} with a verdict: {sum(r['status'] == 'ok' for r in rows)} of {len(rows)}"
        )
    errors = rate_errors(data / "ecg-sheets")
    print(f"Rate within 3 of the printed one: {sum(e <= 3 for e in errors)} of {len(errors)}")

    paths = {sample.id: sample.path for sample in ptbxl.load(data / "ptbxl")}
    tested = [row for row in read_csv(run / "predictions.csv") if row["status"] == "ok"]
    _as_sheets(tested[:records], paths, run)
    normal = [paths[row["id"]] for row in tested if row["truth"] == row["label"] == "normal"][:20]
    for name, damage in DAMAGE.items():
        rows = _printed_rows(normal, lambda leads, _, damage=damage: damage(leads), run)
        labels = [row["label"] for row in rows]
        print(
            f"{name}: of {len(rows)} normal, {labels.count('mi')} mi, {labels.count(None)} refused"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
