"""PR, QRS and QT, from the typical beats of all leads together."""

import numpy as np

from cardio_dl.ecg.signals.beats import qrs_bounds
from cardio_dl.ecg.signals.traces import RATE_HZ, smooth

# A P wave is no smaller than this, in mV over all leads.
_LEAST_P = 0.08


def intervals(typical: np.ndarray, rate: float) -> dict[str, float]:
    """In ms. A wave ends where the tangent at its steepest meets the baseline. QTc is Fridericia's.

    PR is NaN where no P wave keeps its place before the QRS, as in atrial fibrillation.
    """
    (onset, j_point), period = qrs_bounds(typical), 60 * RATE_HZ / rate
    waves = smooth(typical, 0.01)
    after = np.linalg.norm(
        waves[:, j_point + 10 : onset + max(int(0.72 * period), j_point - onset + 16)], axis=0
    )
    before = waves[:, max(onset - int(0.42 * period), 0) : max(onset - 4, 4)][:, ::-1]
    before = np.linalg.norm(
        before - np.linspace(before[:, 0], before[:, -1], before.shape[1], axis=1), axis=0
    )
    qt = j_point + 10 + _end(after) - onset
    pr = 5 + _end(before) if before.max() > _LEAST_P else np.nan
    samples = {
        "pr_ms": pr,
        "qrs_ms": j_point - onset,
        "qt_ms": qt,
        "qtc_ms": qt * np.cbrt(rate / 60),
    }
    return {name: float(np.round(1000 * count / RATE_HZ)) for name, count in samples.items()}


def _end(wave: np.ndarray) -> float:
    peak = int(wave.argmax())
    slopes = np.diff(wave[peak:])
    if not len(slopes) or slopes.min() >= 0:
        return np.nan
    steepest = peak + int(slopes.argmin())
    return steepest + float((wave[steepest] - wave[peak:].min()) / -slopes.min())
