"""Named measurements of rhythm and morphology, from which a head classifies a sheet."""

import numpy as np

from cardio_dl.ecg.beats import BEFORE, heart_rate, qrs_bounds, smooth, windows
from cardio_dl.ecg.digitise import RATE_HZ
from cardio_dl.ecg.layout import LEADS

TERRITORIES = {
    "inferior": ("II", "III", "aVF"),
    "septal": ("V1", "V2"),
    "anterior": ("V2", "V3", "V4"),
    "lateral": ("I", "aVL", "V5", "V6"),
}


def _ramp(value: float, edge: float, width: float) -> float:
    return float(np.tanh((value - edge) / width))


def rhythm_features(rows: np.ndarray, beats: np.ndarray) -> dict[str, float]:
    """Rate, regularity, and how alike the strip's beats are. None depends on the strip's lead."""
    rate = heart_rate(beats)
    intervals = np.diff(beats) / np.median(np.diff(beats))
    steps = np.abs(np.diff(intervals))
    strip = smooth(rows[-1:], 0.008)[0]

    def likeness(before: int, after: int) -> np.ndarray:
        cut = windows(strip, beats[1:-1], before, after)
        cut = cut - cut.mean(axis=1, keepdims=True)
        usual = np.median(cut, axis=0)
        return cut @ usual / (np.linalg.norm(cut, axis=1) * np.linalg.norm(usual) + 1e-6)

    qrs, p_wave = likeness(16, 24), likeness(48, -14)
    return {
        "log_rate": float(np.log(rate)),
        "tachycardia": _ramp(rate, 100, 4),
        "bradycardia": _ramp(-rate, -60, 4),
        "rr_spread": float(np.log(intervals.std() + 0.02)),
        "rr_usual_step": float(np.log(np.median(steps) + 0.02)),
        "rr_largest_step": float(np.log(steps.max() + 0.05)),
        "premature": _ramp(-intervals.min(), -0.85, 0.06),
        "qrs_least_alike": float(np.log(1.05 - qrs.min())),
        "p_alike": float(np.log(1.05 - np.median(p_wave))),
    }


def wave_sizes(typical: np.ndarray, interval: float) -> dict[str, np.ndarray]:
    """Each lead's waves in mV, (12,) each, from its typical beat and the RR interval in seconds."""
    onset, end = qrs_bounds(typical)
    qrs = typical[:, onset : end + 1]
    r_at = qrs.argmax(axis=1)[:, None]
    order = np.arange(qrs.shape[1])
    t_end = max(onset + round(0.42 * np.sqrt(min(interval, 1.3)) * RATE_HZ), end + 24)
    t_wave = typical[:, (2 * end + t_end) // 3 : t_end]
    return {
        "q": np.where(order <= r_at, qrs, 0).min(axis=1),
        "r": qrs.max(axis=1),
        "s": np.where(order >= r_at, qrs, 0).min(axis=1),
        "first_30ms": qrs[:, 1:7].mean(axis=1),
        "qrs_mean": qrs.mean(axis=1),
        "st_j": typical[:, end + 1 : end + 5].mean(axis=1),
        "st_60ms": typical[:, end + 9 : end + 15].mean(axis=1),
        "t_high": t_wave.max(axis=1),
        "t_low": t_wave.min(axis=1),
    }


def morphology_features(typical: np.ndarray, interval: float) -> dict[str, float]:
    """Wave sizes as `<lead>.<wave>`, their extremes over the territories, and the QRS duration."""
    onset, end = qrs_bounds(typical)
    features = {"qrs_seconds": (end - onset) / RATE_HZ}
    members = [[LEADS.index(lead) for lead in leads] for leads in TERRITORIES.values()]
    for wave, mv in wave_sizes(typical, interval).items():
        size = np.arcsinh(mv / 0.1)
        features |= {f"{lead}.{wave}": float(value) for lead, value in zip(LEADS, size)}
        regional = [size[leads].mean() for leads in members]
        features |= {f"least.{wave}": float(min(regional)), f"most.{wave}": float(max(regional))}
    return features
