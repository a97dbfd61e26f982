"""A recorded ECG as a digitiser might read it from some print, without drawing the print."""

import numpy as np

from cardio_dl.ecg.signals.traces import LEADS, RATE_HZ, Traces, resampled, smooth


def reprinted(traces: Traces, rng: np.random.Generator) -> Traces:
    """The stretches that a random layout shows, with the errors of reading paper.

    Traces that were read from paper already keep their layout, and get only the errors.
    """
    leads, strips = traces.leads.copy(), traces.strips
    samples = leads.shape[1]
    if np.isfinite(leads).mean() > 0.9:
        # At 50 mm/s a sheet holds half the time.
        shown = samples // 2 if rng.random() < 0.1 else samples
        leads = leads[:, (start := rng.integers(samples - shown + 1)) : start + shown]
        strips = leads[[rng.choice([1, 1, 1, 6])] * (rng.random() < 0.7)]
        columns, samples = rng.choice([4, 4, 4, 2, 1]), shown
        # Any column may show any stretch, which gives each lead's other beats a turn.
        places = rng.permutation(columns) * (rng.random() > 0.12)
        due = places[np.arange(len(LEADS)) * columns // len(LEADS), None]
        leads[np.arange(samples) * columns // samples != due] = np.nan

    def noise(seconds: float, size: float) -> np.ndarray:
        knots = rng.normal(0, size, (len(LEADS), int(samples / seconds / RATE_HZ) + 3))
        return resampled(knots, seconds * RATE_HZ)[:, :samples]

    leads = smooth(leads, rng.uniform(0.001, 0.006))
    leads += noise(0.01, rng.uniform(0, 0.015)) + noise(1, rng.uniform(0, 0.06))
    for lead in leads:
        lead[:] = np.roll(lead, round(rng.normal(0, 0.6)))
        for start in rng.integers(samples, size=rng.poisson(0.6)):
            lead[start : start + int(np.exp(rng.uniform(1, 5.5)))] = np.nan
        if rng.random() < 0.15:  # a separator or a crease that is taken for a spike
            lead[(start := rng.integers(samples)) : start + 3] += rng.normal(0, 0.4)
    leads[rng.random(len(LEADS)) < 0.02] = np.nan
    return Traces(leads, strips)
