"""What the limb leads must obey, since three electrodes make all six."""

import numpy as np

from cardio_dl.ecg.signals.traces import Traces, smooth

# A sheet that is read rightly stays far below this, and unrelated leads give about 0.58.
MOST_RESIDUAL = 0.3
# I - II + III, aVR + aVL + aVF, and the two sums that Cabrera's columns hold.
_SUMS = np.array(
    [(1, -1, 1, 0, 0, 0), (0, 0, 0, 1, 1, 1), (-1.5, 0, 0, -1, 1, 0), (0, 1, 1, 0, 0, -2)]
)
_NOISE_MV, _FEWEST_SAMPLES = 0.01, 100


def limb_residual(traces: Traces, leads: slice = slice(6), forgiven: float = 0) -> float:
    """The worst of the sums that should vanish, among leads that show the same stretch of time.

    It is the sum's mean size over the total of its terms' own, and 1 if no sum can be formed. The
    share `forgiven` of samples, where the sum is largest, is left out.
    """
    waves = smooth(traces.leads[leads], 0.015) - smooth(traces.leads[leads], 0.3)
    ratios = []
    for weights in _SUMS:
        terms = (weights[:, None] * waves)[weights != 0]
        terms = terms[:, np.isfinite(terms).all(0)]
        if terms.shape[1] >= _FEWEST_SAMPLES:
            terms = terms[:, abs(terms.sum(0)) <= np.quantile(abs(terms.sum(0)), 1 - forgiven)]
            ratios.append(abs(terms.sum(0)).mean() / (abs(terms).sum(0).mean() + _NOISE_MV))
    return float(max(ratios, default=1))
