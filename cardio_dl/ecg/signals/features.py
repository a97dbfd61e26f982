"""Named measurements of rhythm and morphology, from which a sheet is classified."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from cardio_dl.ecg.signals.beats import (
    find_beats,
    heart_rate,
    qrs_bounds,
    typical_beats,
    windows,
)
from cardio_dl.ecg.signals.traces import LEADS, RATE_HZ, Traces, smooth

TERRITORIES = {
    "inferior": ("II", "III", "aVF"),
    "septal": ("V1", "V2"),
    "anterior": ("V2", "V3", "V4"),
    "lateral": ("I", "aVL", "V5", "V6"),
}
RHYTHM_FEATURES, FEATURES = 12, 247

_TERRITORY_MEANS = np.array([[(n in t) / len(t) for n in LEADS] for t in TERRITORIES.values()])
# aVR and V1 look into the cavity, so their normal waves resemble an infarct's.
_FACING = np.array([lead not in ("aVR", "V1") for lead in LEADS])
_CHEST = np.array([lead.startswith("V") for lead in LEADS])
_HALVES = {"limb": ~_CHEST, "chest": _CHEST}


@dataclass(frozen=True)
class Summary:
    """A record's beats (sample numbers), rate a minute, `typical_beats` and `rhythm_features`."""

    beats: np.ndarray
    rate: float
    typical: np.ndarray
    rhythm: dict[str, float]

    @classmethod
    def of(cls, traces: Traces) -> Self:
        beats, strip = find_beats(traces), [*traces.strips, traces.leads[LEADS.index("II")]][0]
        typical = typical_beats(traces.leads, beats)
        return cls(beats, heart_rate(beats), typical, rhythm_features(strip, beats))

    @property
    def missing(self) -> list[str]:
        """The leads that show no QRS complex."""
        return [lead for lead, beat in zip(LEADS, self.typical) if not beat.any()]

    def features(self) -> dict[str, float]:
        """The `RHYTHM_FEATURES` of rhythm first, then those of morphology."""
        return self.rhythm | morphology_features(self.typical, self.rate)

    def row(self) -> np.ndarray:
        """A network's input: the flattened typical beats, and then the FEATURES."""
        return np.concatenate([self.typical.ravel(), [*self.features().values()]], dtype=np.float32)

    @staticmethod
    def rhythm_of(row: np.ndarray) -> np.ndarray:
        return row[-FEATURES:][:RHYTHM_FEATURES].astype(float)


def rhythm_features(strip: np.ndarray, beats: np.ndarray) -> dict[str, float]:
    """Rate, regularity, and how alike the beats are. None uses the strip's size or polarity."""
    rate = heart_rate(beats)
    intervals = np.diff(beats) / np.median(np.diff(beats))
    steps = np.abs(np.diff(intervals)) if len(intervals) > 1 else np.zeros(1)
    strip = smooth(strip[None], 0.008)

    def likeness(before: int, after: int) -> np.ndarray:
        cut = windows(strip, beats[1:-1], before, after)[0]
        cut = (cut - cut.mean(axis=1, keepdims=True))[np.isfinite(cut).all(1)]
        return _cosine(cut, np.median(cut, axis=0)) if len(cut) else np.ones(1)

    features = {
        "log_rate": np.log(rate),
        **{f"over_{edge}": np.tanh((rate - edge) / 5) for edge in (80, 90, 95, 100)},
        "under_60": np.tanh((60 - rate) / 4),
        "rr_spread": np.log(intervals.std() + 0.02),
        "rr_usual_step": np.log(np.median(steps) + 0.02),
        "rr_largest_step": np.log(steps.max() + 0.05),
        "premature": np.tanh((0.85 - intervals.min()) / 0.06),
        "odd_qrs": np.log(1.05 - likeness(16, 24).min()),
        "unsteady_p": np.log(1.05 - np.median(likeness(48, -14))),
    }
    return {f"rhythm.{name}": float(value) for name, value in features.items()}


def _cosine(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one @ other / (np.linalg.norm(one, axis=-1) * np.linalg.norm(other) + 1e-6)


def wave_bounds(typical: np.ndarray, rate: float) -> tuple[int, int, int]:
    """QRS onset, J point, and the end of a T wave whose corrected QT is 420 ms."""
    onset, j_point = qrs_bounds(typical)
    qt = round(0.42 * np.sqrt(min(60 / rate, 1.3)) * RATE_HZ)
    return onset, j_point, max(onset + qt, j_point + 24)


def wave_sizes(typical: np.ndarray, bounds: tuple[int, int, int]) -> dict[str, np.ndarray]:
    """Each lead's waves in mV, (12,) each."""
    onset, j_point, t_end = bounds
    qrs = typical[:, onset : j_point + 1]
    from_r = np.arange(qrs.shape[1]) - qrs.argmax(axis=1)[:, None]
    t_wave = typical[:, (2 * j_point + t_end) // 3 : t_end]
    return {
        "q": np.where(from_r <= 0, qrs, 0).min(axis=1),
        "r": qrs.max(axis=1),
        "s": np.where(from_r >= 0, qrs, 0).min(axis=1),
        "first_30ms": qrs[:, 1:7].mean(axis=1),
        "qrs_mean": qrs.mean(axis=1),
        "st_j": typical[:, j_point + 1 : j_point + 5].mean(axis=1),
        "st_60ms": typical[:, j_point + 9 : j_point + 15].mean(axis=1),
        "t_high": t_wave.max(axis=1),
        "t_low": t_wave.min(axis=1),
        "st_t_mean": typical[:, j_point + 6 : t_end].mean(axis=1),
    }


def morphology_features(typical: np.ndarray, rate: float) -> dict[str, float]:
    """Waves by lead and by territory, as `<where>.<wave>`, and the shape of the whole beat.

    Sizes are compressed as asinh(mV / 0.1). A `_share` is a wave over its own lead's QRS height,
    since a small ST rise matters more beside a small QRS.
    """
    bounds = wave_bounds(typical, rate)
    waves = wave_sizes(typical, bounds)
    height = waves["r"] - np.minimum(waves["q"], waves["s"]) + 0.15
    features: dict[str, float] = {}

    def add(wave: str, places: Iterable[str], values: Iterable[float]) -> None:
        features.update({f"{place}.{wave}": float(value) for place, value in zip(places, values)})

    for wave, mv in waves.items():
        size = np.arcsinh(mv / 0.1)
        regional = _TERRITORY_MEANS @ size
        add(wave, LEADS, size)
        add(wave, ("least", "most"), (regional.min(), regional.max()))
    for wave in ("q", "r", "first_30ms", "st_j", "st_60ms", "t_high", "t_low"):
        share = waves[wave] / height
        ordered = np.sort(share[_FACING])
        add(f"{wave}_share", TERRITORIES, _TERRITORY_MEANS @ share)
        add(f"{wave}_share", ("least", "most"), (ordered[:2].mean(), ordered[-2:].mean()))
    add("r_share", LEADS, waves["r"] / height)
    for wave in ("st_60ms", "st_t_mean"):
        add(f"{wave}_share", LEADS, np.arcsinh(waves[wave] / height / 0.1))
    for half, leads in _HALVES.items():
        st_shift = np.abs(waves["st_60ms"] / height)[leads].mean()
        qrs, t_wave = waves["qrs_mean"][leads], waves["st_t_mean"][leads]
        features[f"{half}.voltage"] = float(np.log(height[leads].mean()))
        features[f"{half}.st_shift"] = float(np.log(st_shift + 0.02))
        features[f"{half}.qrs_t_cosine"] = float(_cosine(qrs, t_wave))
    return features | _whole_beat(typical, rate, bounds, waves)


def _whole_beat(
    typical: np.ndarray, rate: float, bounds: tuple[int, int, int], waves: dict[str, np.ndarray]
) -> dict[str, float]:
    onset, j_point, t_end = bounds
    qrs_seconds = (j_point - onset) / RATE_HZ
    p_wave = typical[:, max(onset - 44, 0) : onset - 3]
    p_wave = p_wave - np.linspace(p_wave[:, 0], p_wave[:, -1], p_wave.shape[1], axis=1)
    t_length = np.linalg.norm(typical[:, j_point + 6 : t_end + 10], axis=0) + 1e-3
    features = {
        "qrs_seconds": qrs_seconds,
        "qrs_over_110ms": max(qrs_seconds - 0.11, 0),
        "st_over_150uv": max(np.sort(waves["st_60ms"][_FACING])[-2:].mean() - 0.15, 0),
        "qrs_st_cosine": _cosine(waves["qrs_mean"], waves["st_60ms"]),
        "st_over_t": np.log((np.linalg.norm(waves["st_j"]) + 1e-3) / t_length.max()),
        "t_size": np.log(t_length.max()),
        "t_peak_time": (t_length.argmax() / RATE_HZ + qrs_seconds) * np.sqrt(rate / 60),
        "p_in_ii": np.arcsinh(p_wave[LEADS.index("II")].mean() / 0.03),
        "p_in_v1": np.arcsinh(p_wave[LEADS.index("V1")].min() / 0.03),
        "p_size": np.log(p_wave.std(axis=1).mean() + 1e-3),
        "p_peak_time": (np.linalg.norm(p_wave, axis=0).argmax() - p_wave.shape[1]) / RATE_HZ,
    }
    return {f"beat.{name}": float(value) for name, value in features.items()}
