"""The head of an adapted ECG model. Its evidence is a network's logits, and then the FEATURES."""

from collections.abc import Sequence

import numpy as np

from cardio_dl.ecg.signals.features import FEATURES, RHYTHM_FEATURES
from cardio_dl.heads.head import Head, Scaling
from cardio_dl.heads.scorers import Logistic

_WAVES = FEATURES - RHYTHM_FEATURES
# A network is overconfident in another hospital, so the head starts from this share of its logits.
_TRUST = 0.5
# Rhythm's features are few, so they weigh so much more than the other inputs.
_RHYTHM_WEIGHT = 4


def starting_head(evidence: np.ndarray, classes: Sequence[str]) -> Head:
    """The network's own verdict, as a head whose inputs are standardised on `evidence`."""
    inputs = _with_oddness(evidence, np.median(evidence, 0))
    centre, spread = np.median(inputs, 0), _RHYTHM_WEIGHT * (inputs.std(0) + 0.01)
    spread[-_WAVES - FEATURES : -2 * _WAVES] /= _RHYTHM_WEIGHT
    weights = _TRUST * np.eye(len(classes), len(centre))
    scorer = Logistic(weights * spread, weights @ centre)
    return Head(tuple(classes), Scaling(centre, centre, spread), scorer, None, {}, np.nan)


def head_inputs(head: Head, evidence: np.ndarray) -> np.ndarray:
    """The evidence, and each wave's distance from its median in the head's training cohort."""
    return _with_oddness(evidence, head.scaling.centre[:-_WAVES])


def _with_oddness(evidence: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return np.c_[evidence, np.abs(evidence - usual)[:, -_WAVES:]]
