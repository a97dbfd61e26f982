"""All that a model found on one sheet, for the report and for export."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from cardio_dl.ecg.digitiser.digitise import PANEL_SAMPLES, RATE_HZ, Sheet, panels
from cardio_dl.ecg.digitiser.layout import LEADS, PANELS
from cardio_dl.ecg.signals.features import Summary

_ROW_COLOURS = ((0, 114, 178), (213, 94, 0), (0, 158, 115), (170, 60, 160))


@dataclass(frozen=True)
class Reading:
    """Costly explanations are functions, so that a verdict alone does not pay for them.

    `drivers` gives, for each lead and for `rhythm`, how far the verdict's log-odds fall when that
    part is replaced by an ordinary one. `heat` gives a Grad-CAM map over `sheet.thumbnail`, and
    `neighbours` are the class and similarity, from 0 to 1, of a twin's nearest support examples.
    """

    sheet: Sheet
    summary: Summary
    drivers: Callable[[], dict[str, float]] | None = None
    heat: Callable[[], np.ndarray] | None = None
    neighbours: Sequence[tuple[str, float]] = ()

    def trace_rows(self) -> list[dict[str, Any]]:
        """`seconds`, then each lead and `rhythm` in mV. A lead is None where it is not printed."""
        rows: list[dict[str, Any]] = [
            {"seconds": index / RATE_HZ, **dict.fromkeys(LEADS), "rhythm": mv}
            for index, mv in enumerate(_rounded(self.sheet.rows[-1]))
        ]
        for number, (lead, trace) in enumerate(panels(self.sheet.rows).items()):
            for row, mv in zip(rows[number // len(PANELS) * PANEL_SAMPLES :], _rounded(trace)):
                row[lead] = mv
        return rows

    def picture(self) -> np.ndarray:
        """RGB, at half size: the traces over the paled grid, with a dot under each beat."""
        half = cv2.resize(self.sheet.grid, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        picture = cv2.cvtColor(half // 2 + 127, cv2.COLOR_GRAY2RGB)
        points = self.sheet.overlay() / 2 - 0.25
        for line, colour in zip(points, _ROW_COLOURS):
            fixed_point = np.rint(line * 16).astype(np.int32)
            cv2.polylines(picture, [fixed_point], False, colour, 1, cv2.LINE_AA, 4)
        for x in points[-1, self.summary.beats, 0]:
            cv2.circle(picture, (round(x), len(picture) - 12), 4, _ROW_COLOURS[-1], -1, cv2.LINE_AA)
        return picture


def _rounded(mv: np.ndarray) -> list[float]:
    return mv.astype(float).round(3).tolist()
