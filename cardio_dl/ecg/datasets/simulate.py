"""Simulated 12-lead signals, for trying things out and for tests."""

import numpy as np

from cardio_dl.ecg.signals.traces import LEADS, RATE_HZ, SAMPLES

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


def simulate_leads(condition: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The (12, SAMPLES) leads in mV, and the beats' samples."""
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
    inside = beats[(beats >= 0) & (beats < seconds[-1])]
    leads = np.array([_LEAD_VECTORS[name] for name in LEADS]) @ dipole
    return leads.astype(np.float32), np.rint(inside * RATE_HZ).astype(int)
