"""Simulated 12-lead signals, and printouts of them, for trying things out and for tests."""

import cv2
import numpy as np

from cardio_dl.ecg.digitiser.digitise import PANEL_SAMPLES, RATE_HZ, SAMPLES
from cardio_dl.ecg.digitiser.layout import COLUMNS, MM_PER_SECOND, PANELS

CONDITIONS = ("mi", "history_of_mi", "abnormal", "normal")

# Lead vectors in (left, down, forward). The other limb leads follow from I and II.
_I, _II = np.array([1.0, 0, 0]), np.array([0.5, 0.87, 0])
_LEAD_VECTORS = {
    "I": _I,
    "II": _II,
    "III": _II - _I,
    "aVR": -(_I + _II) / 2,
    "aVL": _I - _II / 2,
    "aVF": _II - _I / 2,
} | {
    f"V{number}": 1.3 * np.array([np.cos(angle), 0.1, np.sin(angle)])
    for number, angle in enumerate(np.radians([115, 90, 65, 40, 20, 0]), start=1)
}
# The heart's dipole is a sum of Gaussian waves: time and width in seconds, vector in mV.
_NORMAL_WAVES = {
    "P": (-0.16, 0.022, (0.08, 0.11, 0.02)),
    "Q": (-0.028, 0.008, (-0.10, -0.04, 0.20)),
    "R": (0.0, 0.012, (0.90, 0.70, -0.15)),
    "S": (0.026, 0.011, (-0.15, -0.15, -0.70)),
    "ST": (0.12, 0.060, (0.0, 0.0, 0.02)),
    "T": (0.26, 0.042, (0.22, 0.16, 0.15)),
}
_CHANGES: dict[str, dict[str, tuple[float, float, tuple[float, float, float]]]] = {
    "mi": {"ST": (0.13, 0.075, (-0.05, 0.22, 0.25))},
    "history_of_mi": {
        "Q": (-0.022, 0.013, (-0.05, -0.45, -0.40)),
        "T": (0.26, 0.042, (0.10, -0.18, -0.18)),
    },
    "abnormal": {"P": (-0.16, 0.022, (0.0, 0.0, 0.0))},
    "normal": {},
}
_PAGE_MM = (280, 195)
_GRID_MM = (8, 30, 273, 185)
_START_MM = 19
_BASELINES_MM = (53, 91, 129, 167)


def simulate_rows(condition: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The (4, SAMPLES) rows of a sheet in mV, with lead II as the strip, and the beats' samples."""
    irregular = condition == "abnormal"
    interval = 60 / (rng.uniform(105, 140) if irregular else rng.uniform(60, 92))
    spread = 0.2 if irregular else 0.02
    beats = np.cumsum(interval * rng.uniform(1 - spread, 1 + spread, 40)) - rng.uniform(1, 2)
    seconds = np.arange(SAMPLES) / RATE_HZ
    dipole = np.outer(rng.normal(0, 0.02, 3), np.sin(2 * np.pi * rng.uniform(0.1, 0.3) * seconds))
    for time, width, vector in (_NORMAL_WAVES | _CHANGES[condition]).values():
        delay = time * np.sqrt(interval / 0.8) if time > 0.1 else time
        wave = np.exp(-0.5 * ((seconds - beats[:, None] - delay) / width) ** 2).sum(axis=0)
        dipole += np.outer(vector * rng.uniform(0.75, 1.25, 3), wave)
    column = np.arange(SAMPLES) // PANEL_SAMPLES
    rows = [(np.array([_LEAD_VECTORS[n] for n in row])[column] * dipole.T).sum(1) for row in PANELS]
    inside = beats[(beats >= 0) & (beats < seconds[-1])]
    return np.array([*rows, _II @ dipole]), np.rint(inside * RATE_HZ).astype(int)


def draw_sheet(rows: np.ndarray, px_per_mm: float = 8, mm_per_mv: float = 10) -> np.ndarray:
    """Print (4, SAMPLES) rows in mV on pink grid paper: RGB (height, width, 3) uint8."""
    fine = 2 * px_per_mm
    page = np.full((round(_PAGE_MM[1] * fine), round(_PAGE_MM[0] * fine), 3), 255, np.uint8)

    def line(points_mm: object, mm: float = 0.3, colour: tuple[int, ...] = (0, 0, 0)) -> None:
        points = np.rint(np.asarray(points_mm) * fine * 16).astype(np.int32)
        cv2.polylines(page, [points], False, colour, max(1, round(mm * fine)), cv2.LINE_8, 4)

    def text(words: str, x_mm: float, y_mm: float) -> None:
        origin = round(x_mm * fine), round(y_mm * fine)
        cv2.putText(page, words, origin, cv2.FONT_HERSHEY_SIMPLEX, fine / 11, (0, 0, 0), 1)

    left, top, right, bottom = _GRID_MM
    for every, mm, colour in ((1, 0.06, (250, 205, 205)), (5, 0.12, (240, 150, 150))):
        for x in range(left, right + 1, every):
            line([(x, top), (x, bottom)], mm, colour)
        for y in range(top, bottom + 1, every):
            line([(left, y), (right, y)], mm, colour)
    text("SIMULATED ECG: not from a patient", left, top - 10)
    text(f"{MM_PER_SECOND} mm/s  {mm_per_mv:g} mm/mV", left, bottom + 6)

    along = _START_MM + np.arange(SAMPLES) * MM_PER_SECOND / RATE_HZ
    for mv, zero, names in zip(rows, _BASELINES_MM, (*PANELS, ("II",))):
        pulse = np.array([(11, 0), (12, 0), (12, 1), (15, 1), (15, 0), (16, 0)])
        line(pulse * (1, -mm_per_mv) + (0, zero))
        trace = np.column_stack([along, zero - mv * mm_per_mv])
        for name, panel in zip(names, np.split(trace, len(names))):
            line(panel)
            text(name, panel[0, 0] + 0.7, zero - 1.5)
    for column in range(1, COLUMNS):
        x_mm = along[column * PANEL_SAMPLES]
        line([(x_mm, _BASELINES_MM[0] - 5), (x_mm, _BASELINES_MM[2] + 5)])
    return cv2.resize(page, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
