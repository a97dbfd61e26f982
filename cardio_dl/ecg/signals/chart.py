"""Any traces drawn in one layout, 3 x 4 over a rhythm strip, as the twin network sees them."""

import cv2
import numpy as np

from cardio_dl.ecg.signals.traces import LEADS, SAMPLES, Traces

# In millimetres, at 25 mm/s and 10 mm/mV.
_WIDTH, _SPACING, _MARGIN = 250, 38, 18
_PX_PER_MM = 8


def chart(traces: Traces, width: int, height: int) -> np.ndarray:
    """Light lines on black, (height, width) uint8. Each lead shows its first 2.5 s.

    Stored twins know this look, with its pen, names and separators, so it must not change.
    """
    bridged, panel = traces.bridged(), SAMPLES // 4
    page = np.zeros(((3 * _SPACING + 2 * _MARGIN) * _PX_PER_MM, _WIDTH * _PX_PER_MM), np.uint8)
    placed = [
        (mv, number % 3, number // 3 * panel, panel) for number, mv in enumerate(bridged.leads)
    ]
    strip = [*bridged.strips, bridged.leads[LEADS.index("II")]][0]
    for mv, row, start, length in (*placed, (strip, 3, 0, SAMPLES)):
        mv = mv[np.isfinite(mv).argmax() :][:length]
        mm = np.c_[
            (start + np.arange(len(mv))) * _WIDTH / SAMPLES, _MARGIN + row * _SPACING - 10 * mv
        ]
        cv2.polylines(page, unbroken(mm * _PX_PER_MM), False, 255, 2, cv2.LINE_AA, 4)
    for number, name in enumerate(LEADS):
        x, y = np.multiply((number // 3 * _WIDTH / 4, _MARGIN + number % 3 * _SPACING), _PX_PER_MM)
        cv2.putText(page, name, (int(x) + 8, int(y) - 12), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255)
        page[(_MARGIN - 5) * _PX_PER_MM : int(y) + 5 * _PX_PER_MM, int(x) - 1 : int(x) + 1] = 255
    return cv2.resize(page, (width, height), interpolation=cv2.INTER_AREA)


def unbroken(points: np.ndarray) -> list[np.ndarray]:
    """The pieces of a line (n, 2) between its NaNs, as `cv2.polylines` takes them with shift 4."""
    known = np.isfinite(points[:, 1])
    pieces = np.split(points, np.flatnonzero(np.diff(known)) + 1)
    return [np.rint(16 * piece).astype(np.int32) for piece in pieces if np.isfinite(piece).all()]
