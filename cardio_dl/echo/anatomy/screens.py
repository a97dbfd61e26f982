"""The dataset that the heart finder trains on: real frames, redrawn as any scanner's screen."""

from collections import defaultdict

import cv2
import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.core.cache import cache
from cardio_dl.core.parallel import parallel_map
from cardio_dl.echo.anatomy import contour, drawing
from cardio_dl.echo.anatomy.augmentation import another_scanner, random_affine
from cardio_dl.echo.anatomy.masks import drawn_masks
from cardio_dl.echo.anatomy.sighting import (
    CLASSES,
    FLIPS,
    MAP_SIZE,
    SIZE,
    flipped,
    framed,
    network_input,
)
from cardio_dl.io.clips import read_clip
from cardio_dl.io.frames import spread
from cardio_dl.training.randomness import seeded_by_torch
from cardio_dl.ultrasound.sector import find_sector, warp, window_map

_STORED_SIZE, _STORED_FRAMES = 160, 12
# Each class's share of the training examples.
_SHARES = {
    "a4c": 0.3,
    "a2c": 0.24,
    "other": 0.2,
    "not_heart": 0.1,
    "colour": 0.09,
    "m_mode": 0.02,
    "spectral": 0.02,
    "split": 0.03,
}
# A frame and its ventricle, if that is known. Both are uint8 squares.
Pair = tuple[np.ndarray, np.ndarray | None]


@cache
def _pairs(sample: Sample) -> list[Pair]:
    clip = read_clip(sample.path)
    chosen, ventricles = spread(len(clip.frames), _STORED_FRAMES), None
    if sample.mask:
        drawn, walls = drawn_masks(sample)
        some = spread(len(drawn), _STORED_FRAMES)
        chosen, ventricles = drawn[some] + (sample.cycle or (0, 0))[0], walls[some]
    squares, to_frame = framed(
        clip.frames[chosen], find_sector(clip.frames), clip.aspect, _STORED_SIZE
    )
    if ventricles is None:
        return [(square, None) for square in squares]
    stretch = np.divide(ventricles.shape[1:], clip.frames.shape[1:])
    to_mask = window_map(0, 0, stretch[1], stretch[0], 1) @ to_frame
    filled = [
        cv2.fillConvexPoly(0 * wall, cv2.convexHull(cv2.findNonZero(wall)), 255)
        for wall in ventricles.astype(np.uint8)
    ]
    return [(s, warp(one, to_mask, s.shape)) for s, one in zip(squares, filled)]


class Screens:
    """(picture, class, the ventricle's flattened map), as `FinderModule` takes them.

    A sample's `extras["shows"]`, or else its label, is its class. Apical samples must be upright.
    In training, each draw is a random frame of a random class, whatever its index.
    """

    def __init__(self, cohort: Cohort, training: bool) -> None:
        self.training = training
        self.frames: dict[str, list[Pair]] = defaultdict(list)
        # Frames of clips without masks. They are few, and come from the most scanners.
        self.bare: dict[str, list[Pair]] = defaultdict(list)
        self.listed: list[tuple[str, Pair]] = []
        for pairs, sample in zip(parallel_map(_pairs, cohort.samples, "Preparing frames"), cohort):
            self.frames[name := sample.extras.get("shows", sample.label)] += pairs
            self.bare[name] += [] if sample.mask else pairs
            self.listed += [(name, pair) for pair in pairs]

    def __len__(self) -> int:
        return len(self.listed)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int, np.ndarray]:
        if self.training:
            rng = seeded_by_torch()
            name = str(rng.choice(list(_SHARES), p=list(_SHARES.values())))
            name, picture, ventricle = self._drawn(name, rng)
            turn = int(rng.integers(len(FLIPS)))
        else:
            (name, (frame, ventricle)), turn = self.listed[index], index % len(FLIPS)
            picture = cv2.resize(frame, (SIZE, SIZE), interpolation=cv2.INTER_AREA)[
                ..., None
            ].repeat(3, -1)
        target = np.full((MAP_SIZE, MAP_SIZE), -1, np.float32)
        if ventricle is not None and name in tuple(View):
            target = cv2.resize(ventricle, target.shape, interpolation=cv2.INTER_AREA) / np.float32(
                255
            )
        label = CLASSES.index(name) + turn * (name in tuple(View))
        return (
            network_input(flipped(picture, FLIPS[turn])),
            label,
            np.flip(target, FLIPS[turn]).flatten(),
        )

    def _pick(self, rng: np.random.Generator, *names: str) -> tuple[str, Pair]:
        """A frame of one of these classes, or of any if the cohort has none of them."""
        name = str(rng.choice([n for n in names if n in self.frames] or list(self.frames)))
        among = (rng.random() < 0.2 and self.bare[name]) or self.frames[name]
        return name, among[rng.integers(len(among))]

    def _drawn(
        self, name: str, rng: np.random.Generator
    ) -> tuple[str, np.ndarray, np.ndarray | None]:
        """The class that was drawn, its RGB picture and its ventricle."""
        # Apical frames are made into other views too, so that the scanner does not give one away.
        remade = name in ("other", "not_heart") and (name not in self.frames or rng.random() < 0.4)
        wanted = [name] if name in ("other", "not_heart", *View) else ["other", *View]
        source, (frame, ventricle) = self._pick(rng, *(View if remade else wanted))
        if ventricle is not None and rng.random() < 0.1:
            frame = drawing.with_effusion(frame, ventricle, rng)
        if remade:
            frame = drawing.as_another_view(frame, ventricle, rng, heart=name == "other")
        elif name in tuple(View):
            name = source
        grey, ventricle = _scanned(frame, ventricle, rng)
        if name == "split":
            others = [_scanned(self._pick(rng, *wanted)[1][0], None, rng)[0] for _ in range(3)]
            grey = drawing.split_screen([grey, *others], rng)
        elif name in ("m_mode", "spectral"):
            grey = drawing.sweep(grey, rng, spectral=name == "spectral")
        picture = drawing.tinted(grey, rng)
        if name == "colour" or (name == "spectral" and rng.random() < 0.3):
            drawing.add_flow(picture, rng, small=name != "colour")
        # Which way round the furniture lies must say nothing of the heart.
        flip = FLIPS[rng.integers(len(FLIPS))]
        picture = flipped(picture, flip)
        drawing.add_furniture(picture, rng)
        return name, flipped(picture, flip), ventricle


def _scanned(
    frame: np.ndarray, ventricle: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """Both moved, and the frame with another scanner's look and sector, at SIZE."""
    if rng.random() < 0.5:
        # Hearts differ: a large right ventricle, a small left one, an apex far from the probe.
        places = drawing.bent_grid(_STORED_SIZE, rng)
        frame, ventricle = (
            contour.sample(frame, places),
            None if ventricle is None else contour.sample(ventricle, places),
        )
    zoom = np.exp(rng.uniform(-0.35, 0.25))
    side = zoom * _STORED_SIZE
    # A shallow depth loses the atria first.
    left, top = (_STORED_SIZE - side) * np.array([0.5, 0.2])
    moved = (
        window_map(left, top, side, side, SIZE)
        @ random_affine(rng, SIZE)
        @ random_affine(rng, SIZE)
    )
    grey = (warp(frame, moved, (SIZE, SIZE)) / np.float32(255)) ** float(rng.lognormal(0, 0.3))
    if rng.random() < 0.6:
        grey *= drawing.fan(SIZE, rng)
    if rng.random() < 0.85:
        grey = another_scanner(grey, rng)
    return grey, None if ventricle is None else warp(ventricle, moved, (SIZE, SIZE))
