"""Whole sheets that are drawn from known signals, and how closely a reading matches those."""

import numpy as np

from cardio_dl.ecg.digitiser import camera
from cardio_dl.ecg.digitiser.printer import Style, paint, set_page
from cardio_dl.ecg.signals.traces import RATE_HZ, resampled

# Shifts in time are tried in steps of this share of a sample.
_FINER = 4


def printed(leads: np.ndarray, style: Style | None = None, scale: float = 8) -> np.ndarray:
    """A clean RGB export of (12, samples) in mV, at `scale` pixels a millimetre."""
    page = set_page(resampled(leads, 2), style or Style(), np.random.default_rng(0), 2 * RATE_HZ)
    view = camera.whole(page, scale)
    return view.see(paint(page, view.window))


def drawn_sheet(
    leads: np.ndarray, rng: np.random.Generator, style: Style | None = None
) -> tuple[np.ndarray, Style, np.ndarray]:
    """A handled print, scanned or photographed; its style; and what it shows of `leads`."""
    style, handheld = style or Style.random(rng), rng.uniform(0.3, 1) * rng.integers(2)
    page = set_page(resampled(leads, 2), style, rng, 2 * RATE_HZ)
    view = camera.whole(page, scale := rng.uniform(3.5, 7), rng, handheld)
    picture = view.see(camera.handled(page, view.window, rng)[0])
    return camera.exposed(picture, scale, rng, handheld), style, shown(leads, style)


def shown(leads: np.ndarray, style: Style) -> np.ndarray:
    """`leads` with NaN wherever that style does not print them."""
    layout = style.layout
    samples = round(style.length / layout.speed * RATE_HZ)
    result, panels = np.full_like(leads, np.nan), np.array_split(np.arange(samples), layout.columns)
    for row in layout.rows:
        for (lead, _), at in zip(row, panels):
            at = at - at[0] * layout.simultaneous
            result[lead, at] = leads[lead, at]
    return result


def decibels(found: np.ndarray, truth: np.ndarray) -> float:
    """Signal over error, as the mean over leads, at the best single shift in time of up to 50 ms.

    Paper has no zero, so each lead's mean is left out. A sample that was not read counts as 0.
    """
    reach, samples = RATE_HZ // 20, truth.shape[1]
    found = np.pad(found, ((0, 0), (reach, reach + samples)), constant_values=np.nan)
    fine = resampled(found, _FINER)
    fine = np.where(np.isnan(fine), np.roll(found.repeat(_FINER, 1), -_FINER // 2, 1), fine)
    truth = truth - np.nanmean(truth, 1, keepdims=True)

    def at(shift: int) -> float:
        errors = fine[:, shift::_FINER][:, :samples] - truth
        errors -= np.nansum(errors, 1, keepdims=True) / np.isfinite(errors).sum(
            1, keepdims=True
        ).clip(1)
        errors = np.where(np.isnan(errors), truth, errors)
        return float(np.mean(10 * np.log10(np.nansum(truth**2, 1) / np.nansum(errors**2, 1))))

    return max(map(at, range(2 * reach * _FINER + 1)))
