"""Faults in how an ECG was taken or read, which its waves give away."""

from functools import cache

import numpy as np

from cardio_dl.core.model_folder import load_model
from cardio_dl.core.network import Network, softmax
from cardio_dl.ecg.signals.features import Summary
from cardio_dl.ecg.signals.traces import LIMBS, SAMPLES, Traces, resampled

SHIPPED = "ecg-faults"
# For each fault of the cables, the limbs that those of the right arm, left arm and left leg can
# be on. The right leg's potential is the left's. The left arm for the left leg leaves no sign.
_CABLES = {"arm_cables": [(1, 0, 2)], "leg_cables": [(2, 1, 0), (1, 2, 0), (2, 0, 1), (2, 1, 2)]}
FAULTS = ("none", "fast_paper", *_CABLES)
# It trains on all FAULTS alike, but most ECGs have none.
_LIKELIER = (30, 3, 1, 1)


def with_fault(traces: Traces, fault: str, rng: np.random.Generator) -> Traces:
    """A whole recording as it reads with that fault. `fast_paper` is 50 mm/s taken for 25."""
    leads = traces.leads
    if fault == "fast_paper":
        return Traces(resampled(leads, 2)[:, :SAMPLES])
    if fault in _CABLES:
        right, left, leg = np.stack([0 * leads[0], leads[0], leads[1]])[rng.choice(_CABLES[fault])]
        return Traces(np.vstack([LIMBS @ [left - right, leg - right], leads[6:]]))
    return traces


def likeliest_fault(summary: Summary, network: Network | None = None) -> str:
    logits = (network or _shipped())(summary.row()[None])[0].mean(0)
    return FAULTS[int(np.argmax(softmax(logits) * _LIKELIER))]


@cache
def _shipped() -> Network:
    return load_model(SHIPPED).pipeline.graphs["network"]  # type: ignore[attr-defined]
