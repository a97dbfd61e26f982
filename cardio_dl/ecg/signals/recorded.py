"""A recorded ECG as `Traces`."""

from pathlib import Path

import numpy as np

from cardio_dl.ecg.signals.traces import LEADS, LIMBS, RATE_HZ, SAMPLES, STRIPS, Traces, resampled
from cardio_dl.errors import Rejected
from cardio_dl.io.waveforms import read_waveform

# No heart gives a usual deflection of more millivolts than this.
_MOST_MV = 10


def read_recorded(path: Path) -> Traces:
    """Its first ten seconds.

    Machines measure I and II and compute the other limb leads, and some store only those eight.
    """
    waveform = read_waveform(path)
    channels, names = dict(waveform.channels), [lead.lower() for lead in LEADS]
    if "i" in channels and "ii" in channels and not channels.keys() & names[2:6]:
        channels |= zip(names, LIMBS @ [channels["i"], channels["ii"]])
    if missing := [lead for lead in LEADS if lead.lower() not in channels]:
        raise Rejected(f"This is no 12-lead ECG: it lacks {', '.join(missing)}.")
    strips = [name for name in STRIPS if np.isfinite(channels.get(name, np.nan)).any()]
    values = np.array([channels[name] for name in (*names, *strips)])
    if np.nanpercentile(np.abs(np.diff(np.nan_to_num(values))), 90) > _MOST_MV / 5:
        raise Rejected("Its values are too large to be millivolts. Convert them to mV.")
    values = resampled(values, RATE_HZ / waveform.rate_hz)[:, :SAMPLES]
    return Traces(values[: len(LEADS)], values[len(LEADS) :])
