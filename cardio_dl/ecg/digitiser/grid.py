"""Millimetres on the paper from the grid's phase, whatever its perspective and bends."""

from dataclasses import dataclass

import cv2
import numpy as np

from cardio_dl.ecg.digitiser.marks import CELL, Marks

# The resolution at which a flattened sheet is read.
PX_PER_MM = 8
# The phase is fitted at every fourth cell, by this many bumps along the picture's longer side.
_STRIDE, _BUMPS = 4, 13
# The flattening is exact at knots this many millimetres apart.
_KNOT_MM = 4
_LARGEST_MM = 640
# In radians, which are 0.8 mm each.
_PHASE_ERROR = 0.12
# Without a grid, the traces are taken to be this many millimetres long at first.
_GUESSED_MM = 250


@dataclass(frozen=True)
class Paper:
    """The part of a sheet that holds its traces, flattened. Pixel (0, 0) is its top left."""

    # (rows, columns, 2): each knot's x and y in the picture, from half a knot outside the corner.
    knots: np.ndarray
    # Whether millimetres are known from a grid, and not merely guessed.
    gridded: bool

    @property
    def scale(self) -> float:
        """The picture's pixels a millimetre."""
        return float(np.median(np.linalg.norm(np.diff(self.knots, axis=1), axis=-1))) / _KNOT_MM

    def flat(self, layer: np.ndarray, scale: float, cell: int = 1) -> np.ndarray:
        """A layer with a pixel for each `cell` of the picture's, at `scale` pixels a millimetre."""
        step = round(_KNOT_MM * scale)
        places = cv2.resize((self.knots + 0.5) / cell - 0.5, None, fx=step, fy=step)
        return cv2.remap(layer, places[step:-step, step:-step], None, cv2.INTER_LINEAR)


def exact_scale(grey: np.ndarray, scale: float) -> float:
    """The pixels a millimetre, within 0.15% of `scale`, that a flat picture's 5 mm lines show.

    The network's phase alone can be a sample out after ten seconds.
    """
    lines = np.diff(np.median(grey[::7], 0))
    scales = scale * np.linspace(0.9985, 1.0015, 61)
    waves = np.exp(2j * np.pi * np.arange(len(lines)) / (5 * scales[:, None]))
    return float(scales[np.abs(waves @ (lines * np.hanning(len(lines)) ** 0.5)).argmax()])


def find_paper(marks: Marks) -> Paper:
    """`marks` must hold some trace."""
    rows, columns = np.nonzero(marks.traced | (marks.maps["pulse"][0] > 0.5))
    points = np.c_[columns, rows].astype(np.float32)[:: len(rows) // 3000 + 1]
    surface = _from_grid(marks.maps["phase"], marks.traced)
    to_mm = surface or _from_rows(np.argwhere(marks.traced)[:, ::-1])
    mm = to_mm(points)
    low, high = mm.min(0) - 2 * _KNOT_MM, mm.max(0) + 2 * _KNOT_MM
    x, y = (np.arange(a, min(b, a + _LARGEST_MM) + _KNOT_MM, _KNOT_MM) for a, b in zip(low, high))
    wanted = np.dstack(np.meshgrid(x, y)).reshape(-1, 2)
    # Each knot is moved by what the nearest affine map would make of its error.
    inverse = np.linalg.lstsq(np.c_[mm, np.ones(len(mm))], points, rcond=None)[0]
    cells, size = wanted @ inverse[:2] + inverse[2], np.array(marks.traced.shape[::-1])
    for _ in range(10):
        cells = (cells + (wanted - to_mm(cells)) @ inverse[:2]).clip(-0.2 * size, 1.2 * size)
    knots = (cells.reshape(len(y), len(x), 2) + 0.5) * CELL - 0.5
    return Paper(knots.astype(np.float32), surface is not None)


@dataclass(frozen=True)
class _Surface:
    """Cells (n, 2) to millimetres (n, 2), as a sum of products of functions of x and of y."""

    shape: tuple[int, ...]
    # (functions of y, functions of x, 2).
    weights: np.ndarray

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        across, down = (_functions(cells[:, k], self.shape, 1 - k) for k in (0, 1))
        return np.stack(
            [(down @ own * across).sum(1) for own in np.moveaxis(self.weights, 2, 0)], 1
        )


def _functions(cells: np.ndarray, shape: tuple[int, ...], axis: int) -> np.ndarray:
    """A quadratic's three terms, for perspective, and then Gaussian bumps, for bends."""
    apart, along = max(shape) / _BUMPS, 2 * cells[:, None] / shape[axis] - 1
    centres = np.linspace(0, shape[axis], round(shape[axis] / apart) + 1)
    return np.hstack(
        [along**0, along, along * along, np.exp(-(((cells[:, None] - centres) / apart) ** 2) / 1.4)]
    )


def _from_grid(phase: np.ndarray, traced: np.ndarray) -> _Surface | None:
    """The smooth surface whose 5 mm periods match the phase, if there is a grid under the traces.

    Neighbouring samples differ by less than half a period, so their differences give the surface
    but for a constant. The phase itself then corrects what drift is left.
    """
    waves, shape = phase[0::2] + 1j * phase[1::2], phase.shape[1:]
    y, x = (np.arange(side, dtype=np.float32) for side in shape)
    slopes, left = np.empty((2, 2)), []
    for slope, wave in zip(slopes, waves):
        slope[:] = np.angle([np.vdot(wave[:, :-1], wave[:, 1:]), np.vdot(wave[:-1], wave[1:])])
        level = (wave * np.outer(np.exp(-1j * slope[1] * y), np.exp(-1j * slope[0] * x))).astype(
            np.complex64
        )
        blurred = cv2.GaussianBlur(level.view(np.float32).reshape(*shape, 2), (0, 0), 1.3)
        left.append(blurred.view(np.complex64)[2::_STRIDE, 2::_STRIDE, 0])
    residue = np.stack(left, -1)
    sure = np.abs(residue).min(-1)
    if not (
        under := cv2.dilate(traced.view(np.uint8), np.ones((5, 5)))[2::_STRIDE, 2::_STRIDE] > 0
    ).any():
        return None
    if np.mean(sure[under] > 0.25) < 0.4:
        return None

    down, across = _functions(y[2::_STRIDE], shape, 0), _functions(x[2::_STRIDE], shape, 1)
    bumpy = np.add.outer(np.arange(down.shape[1]) > 2, np.arange(across.shape[1]) > 2)
    ridge, weight = np.diag(np.where(bumpy, 1, 1e-4).ravel()), sure**2 * (sure > 0.2)

    def normal(down: np.ndarray, across: np.ndarray, weight: np.ndarray) -> np.ndarray:
        by_row = np.einsum("yx,xj,xl->yjl", weight, across, across, optimize=True)
        return np.einsum("yi,yk,yjl->ijkl", down, down, by_row, optimize=True).reshape(ridge.shape)

    def project(down: np.ndarray, across: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (down.T @ np.moveaxis(values, -1, 0) @ across).reshape(2, -1).T

    def remaining() -> np.ndarray:
        return residue * np.exp(
            -1j * np.moveaxis(down @ fitted.T.reshape(2, *bumpy.shape) @ across.T, 0, -1)
        )

    steps = [
        (
            down,
            np.diff(across, axis=0),
            np.minimum(weight[:, 1:], weight[:, :-1]),
            np.s_[:, 1:],
            np.s_[:, :-1],
        ),
        (np.diff(down, axis=0), across, np.minimum(weight[1:], weight[:-1]), np.s_[1:], np.s_[:-1]),
    ]
    fitted = np.zeros((bumpy.size, 2))
    solve = np.linalg.inv(sum(normal(*step[:3]) for step in steps) + 0.003 * ridge)
    for _ in range(3):
        now = remaining()
        fitted += solve @ sum(
            project(d, a, w[..., None] * np.sin(np.angle(now[on] * now[back].conj())))
            for d, a, w, on, back in steps
        )
    fitted[0] += np.angle((weight[..., None] * remaining()).sum((0, 1)))
    solve = np.linalg.inv(normal(down, across, weight) + 0.3 * ridge)
    for _ in range(4):
        fitted += solve @ project(down, across, weight[..., None] * np.sin(np.angle(remaining())))
    if np.average(np.cos(np.angle(remaining()))[under].min(-1), weights=weight[under] + 1e-9) < 0.6:
        return None
    weights = _flat_if_nearly(fitted.reshape(*bumpy.shape, 2), down, across, under)
    weights[0, 1] += slopes[:, 0] * shape[1] / 2
    weights[1, 0] += slopes[:, 1] * shape[0] / 2
    return _Surface(shape, weights * 5 / (2 * np.pi))


def _flat_if_nearly(
    weights: np.ndarray, down: np.ndarray, across: np.ndarray, under: np.ndarray
) -> np.ndarray:
    """Each axis's weights, drawn to the nearest plane if they bend no more than the phase errs."""
    y, x = np.nonzero(under)
    terms = np.c_[np.ones(len(x)), across[x, 1], down[y, 1]]
    phases = (down @ np.moveaxis(weights, 2, 0) @ across.T)[:, under].T
    plane = np.zeros_like(weights)
    plane[[0, 0, 1], [0, 1, 0]] = fitted = np.linalg.lstsq(terms, phases, rcond=None)[0]
    bent = (phases - terms @ fitted).std(0) / _PHASE_ERROR
    return plane + (weights - plane) * bent**4 / (1 + bent**4)


def _from_rows(cells: np.ndarray) -> _Turned:
    """Without a grid, the page is only turned, to where its rows are sharpest."""

    def sharpness(angle: float) -> float:
        heights = cells @ (np.sin(angle), np.cos(angle))
        return float((np.bincount((heights - heights.min()).astype(int)) ** 2.0).sum())

    angle = max(sorted(np.linspace(-0.25, 0.25, 201), key=abs), key=sharpness)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    length = np.ptp(np.percentile(cells @ turn[:, 0], [0.2, 99.8]))
    return _Turned(turn * _GUESSED_MM / max(length, 50))


@dataclass(frozen=True)
class _Turned:
    matrix: np.ndarray

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        return cells @ self.matrix
