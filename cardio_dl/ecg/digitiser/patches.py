"""The dataset that the ink network trains on: pieces of sheets that are drawn from real signals."""

from dataclasses import replace

import cv2
import numpy as np

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.cache import cache
from cardio_dl.core.parallel import parallel_map
from cardio_dl.ecg.digitiser import camera
from cardio_dl.ecg.digitiser.marks import CELL, NEAR_MM, SIDE_MM, network_input
from cardio_dl.ecg.digitiser.printer import Page, Style, set_page
from cardio_dl.ecg.signals.recorded import read_recorded
from cardio_dl.ecg.signals.traces import RATE_HZ, SAMPLES, resampled, smooth
from cardio_dl.training.randomness import seeded_by_torch

_SIZE, _RATE_HZ, _PROBES = 256, 2 * RATE_HZ, 256


class Patches:
    """A picture, (3, 256, 256) in [0, 1]; the targets of `marks.CHANNELS`; and probes.

    `weight` has no map as its target. It is judged by the heights that it gives along the probes.

    In training, each draw is a new print of the record, in a random style.
    """

    def __init__(self, cohort: Cohort, training: bool) -> None:
        records = parallel_map(cache(read_recorded), [s.path for s in cohort], "Reading signals")
        self.records = [np.nan_to_num(traces.leads).astype(np.float16) for traces in records]
        self.training = training

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int) -> tuple[np.ndarray, ...]:
        rng = seeded_by_torch() if self.training else np.random.default_rng(index)
        style = Style.random(rng)
        style = replace(style, spacing=style.spacing * rng.uniform(0.75, 1))
        page = set_page(_varied(self.records[index], rng), style, rng, _RATE_HZ)
        scale, handheld = (
            np.exp(rng.uniform(np.log(4.6), np.log(8.4))),
            rng.random() * rng.integers(2),
        )
        centre = rng.uniform(0.04, 0.96, 2) * page.size
        if rng.random() < 0.3 and page.junctions:
            centre = page.junctions[rng.integers(len(page.junctions))] + rng.uniform(-15, 15, 2)
        elif rng.random() < 0.2 and page.pulses:
            centre = page.pulses[rng.integers(len(page.pulses))][2] + rng.uniform(-15, 15, 2)
        view = camera.View.of(centre, (_SIZE, _SIZE), scale, rng, handheld)
        turns = int(rng.choice(4, p=[0.76, 0.06, 0.12, 0.06]))
        view = replace(view, places=cv2.rotate(view.places, 3 - turns)) if turns else view
        painted, hidden = camera.handled(page, view.window, rng)

        # The picture may have been saved with fewer pixels, down to 2.1 a millimetre.
        saved = round(_SIZE * (rng.uniform(2.1 / scale, 1) if rng.random() < 0.4 else 1))
        how = cv2.INTER_AREA if rng.random() < 0.8 else cv2.INTER_LINEAR
        picture = cv2.resize(view.see(painted), (saved, saved), interpolation=how)
        picture = camera.exposed(picture, scale * saved / _SIZE, rng, handheld)
        picture = cv2.resize(picture, (_SIZE, _SIZE), interpolation=cv2.INTER_CUBIC)
        maps = _targets(page, view, hidden, turns)
        return network_input(picture), maps, _probes(page, view, hidden, rng)


def _varied(record: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The record at _RATE_HZ, with another speed and size, wander, noise and pacing spikes."""
    leads = resampled(record, _RATE_HZ / RATE_HZ * np.exp(rng.uniform(-0.45, 0.2)))
    leads = leads.take(np.arange(2 * SAMPLES) + rng.integers(500), 1, mode="wrap")
    leads *= rng.lognormal(rng.normal(0.1, 0.25), 0.25, (12, 1))
    if rng.random() < 0.25:  # The broad, tall waves of an acute infarct.
        slow = smooth(cv2.medianBlur(leads.reshape(-1, 1)[::8].copy(), 5).reshape(12, -1), 0.008)
        leads += resampled(slow - np.median(slow, 1, keepdims=True), 8) * rng.uniform(0, 5, (12, 1))
    for cell, size, share in ((500, 0.2, 0.4), (250, 0.6, 0.1), (rng.uniform(2, 8), 0.07, 0.3)):
        if rng.random() < share:
            noise = rng.normal(0, size * rng.random((12, 1)), (12, int(leads.shape[1] / cell)))
            leads += cv2.resize(noise, leads.shape[::-1], interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.3:  # Notches, which records at 100 Hz have lost.
        leads *= 1 + resampled(rng.normal(0, rng.uniform(0, 0.25), (12, 2 * SAMPLES // 4)), 4)
    if rng.random() < 0.05:
        leads[:, :: rng.integers(200, 400)] += rng.normal(0, 0.7, (12, 1))
    return leads


def _probes(
    page: Page, view: camera.View, hidden: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(_PROBES, 6): lines down the paper, each through a random point of a trace that shows.

    A probe is that point's x and y in pixels, the pixels' change for each millimetre down, and
    the millimetres at which it starts and ends. Those reach a little past the stroke.
    """
    window, points = view.window, []
    for line in (line for _, lines in page.rows for line in lines):
        near = (line[:, 1:], np.ones((9, 1)))
        points.append(np.c_[line, np.c_[cv2.erode(*near), cv2.dilate(*near)] - line[:, 1:]])
    found = np.vstack(points)
    pixels = (found[:, :2] - window.corner) * window.scale
    inside = ((pixels > 0) & (pixels < np.subtract(window.shape[::-1], 1))).all(1)
    found, pixels = found[inside], pixels[inside]
    if not len(found):
        return np.zeros((_PROBES, 6), np.float32)
    at, step = view.find(pixels)
    shows = hidden[*pixels.T[::-1].astype(int)] == 0
    shows &= ((at > 12) & (at < _SIZE - 12)).all(1)
    if not shows.any():
        return np.zeros((_PROBES, 6), np.float32)
    # Most of a reading's error lies in its steep strokes.
    chances = shows * np.sqrt(0.3 + found[:, 3] - found[:, 2])
    chosen = rng.choice(len(found), _PROBES, p=chances / chances.sum())
    reach = found[chosen, 2:].clip(-9, 9) + rng.uniform(0.6, 2, (_PROBES, 2)) * (-1, 1)
    return np.c_[at[chosen], np.tile(step, (_PROBES, 1)), reach].astype(np.float32)


def _targets(page: Page, view: camera.View, hidden: np.ndarray, turns: int) -> np.ndarray:
    window, mm = view.window, view.millimetres(CELL)

    def drawn(lines: list[np.ndarray], pixels: float) -> np.ndarray:
        return cv2.subtract(window.draw(window.blank(), lines, pixels / window.scale), hidden)

    def coarse(layer: np.ndarray) -> np.ndarray:
        return view.see(layer, CELL) > 10

    trace, owner = window.blank(), np.zeros((3, *mm.shape[:2]), bool)
    for zero, lines in page.rows:
        if (own := drawn(lines, 3)).any():
            trace, above = cv2.max(trace, own), zero - mm[..., 1]
            owner |= coarse(own) & [above > SIDE_MM, abs(above) < NEAR_MM, above < -SIDE_MM]
    side = _SIZE // CELL
    fine = view.see(trace).reshape(side, CELL, side, CELL).transpose(1, 3, 0, 2) / np.float32(255)

    junction = np.zeros(mm.shape[:2])
    for place in page.junctions:
        junction = np.maximum(junction, np.exp(-(((mm - place) / (0.9, 4)) ** 2).sum(-1)))
    left, top, right, bottom = page.gridded
    gridded = ((mm > (left, top)) & (mm < (right, bottom))).all(-1) & ~coarse(hidden)
    # The phase rises to the picture's right and downwards, however the page lies.
    across, down = np.moveaxis(2 * np.pi / 5 * (mm - page.style.grid_offset), -1, 0)
    angles = [(across, down), (down, -across), (-across, -down), (-down, across)][turns]
    phases = [wave(angle) for angle in angles for wave in (np.cos, np.sin)]
    return np.concatenate(
        [
            fine.reshape(-1, side, side),
            [coarse(drawn(page.pulses, 3)), junction],
            owner,
            np.full((2, side, side), np.reshape([turns % 2, turns // 2], (2, 1, 1))),
            np.multiply(phases, gridded & (page.style.lines[1][0] > 0)),
        ],
        dtype=np.float32,
    )
