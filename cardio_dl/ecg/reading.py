"""The one path from an ECG's file, printed or recorded, to what models see."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.core.cache import cache
from cardio_dl.ecg.digitiser.digitise import Sheet, digitise
from cardio_dl.ecg.signals.faults import likeliest_fault
from cardio_dl.ecg.signals.features import Summary
from cardio_dl.ecg.signals.limbs import MOST_RESIDUAL, limb_residual
from cardio_dl.ecg.signals.recorded import read_recorded
from cardio_dl.ecg.signals.traces import Traces
from cardio_dl.errors import Rejected
from cardio_dl.io.sheets import read_sheet
from cardio_dl.io.waveforms import is_waveform

_MOST_MISSING = 2
# A crease or a label can spoil this share of a lead, and leave its typical beat sound.
_MISREAD = 0.1
_SWAPPED = {"arm_cables": "The arm cables seem", "leg_cables": "An arm's and a leg's cable seem"}


@dataclass(frozen=True)
class Reading:
    """An ECG's traces, the sheet if they were printed, and what a model found in them.

    Costly explanations are functions, so that a verdict alone does not pay for them. `drivers`
    gives, for each lead and for `rhythm`, how far the verdict's log-odds fall without that part.
    `heat` gives a Grad-CAM map over the `chart`, and `neighbours` are the class and similarity,
    from 0 to 1, of a twin's nearest support examples.
    """

    traces: Traces
    sheet: Sheet | None = None
    drivers: Callable[[], dict[str, float]] | None = None
    heat: Callable[[], np.ndarray] | None = None
    neighbours: Sequence[tuple[str, float]] = ()

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.traces)

    def picture(self) -> np.ndarray | None:
        """RGB: the lines that were read, over their sheet."""
        return self.sheet and self.sheet.picture()


def read_ecg(sample: Sample) -> Reading:
    """A reading that can be judged. `Rejected.detail` holds one that cannot, if there is any.

    `extras` may give a file's `page`, from 1, and a sheet's `speed` and `gain`.
    """
    reading = _read(sample.path, *(sample.extras.get(name) for name in ("page", "speed", "gain")))
    try:
        _check(reading)
    except Rejected as reason:
        raise Rejected(str(reason), detail=reading) from None
    return reading


def read_traces(path: Path) -> Traces:
    """For what must read a file before anything is trained. Nothing is checked."""
    return _read(path, None, None, None).traces


@cache
def _read(path: Path, page: int | None, speed: int | None, gain: int | None) -> Reading:
    if is_waveform(path):
        return Reading(read_recorded(path))
    sheet = digitise(read_sheet(path, page)).at(speed, gain)
    reading = Reading(sheet.traces, sheet)
    with suppress(Rejected):
        if not speed and likeliest_fault(reading.summary) == "fast_paper":
            return replace(reading, sheet=(fast := sheet.at(speed=50)), traces=fast.traces)
    return reading


def _check(reading: Reading) -> None:
    summary, traces = reading.summary, reading.traces
    if len(summary.missing) > _MOST_MISSING:
        raise Rejected(
            "This does not show twelve leads: no heartbeat was found in "
            f"{', '.join(summary.missing)}."
        )
    if limb_residual(traces, slice(6, None)) < MOST_RESIDUAL / 4:
        raise Rejected(
            "This does not show twelve leads: it has limb leads in place of the chest's."
        )
    if limb_residual(traces, forgiven=_MISREAD) > MOST_RESIDUAL:
        raise Rejected(
            "The limb leads do not add up as they must, so they are in another order, misread, or "
            "not all there. Give a whole and clear 12-lead ECG, in the standard or Cabrera's order."
        )
    if (fault := likeliest_fault(summary)) in _SWAPPED:
        raise Rejected(
            f"{_SWAPPED[fault]} to be swapped, which can mimic an infarct. Check the limb cables, "
            "and record the ECG again."
        )
