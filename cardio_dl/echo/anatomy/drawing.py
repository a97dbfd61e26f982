"""Parts of a scanner's screen, drawn at random. Pictures are float32 squares in [0, 1]."""

import cv2
import numpy as np

from cardio_dl.echo.anatomy.augmentation import write_text

# Flow from fast away from the probe to fast towards it.
_FLOW = np.array(
    [
        (0.3, 1, 1),
        (0, 0.5, 1),
        (0, 0.1, 0.6),
        (0, 0, 0.3),
        (0.4, 0, 0),
        (0.8, 0.1, 0),
        (1, 0.5, 0),
        (1, 1, 0.2),
    ],
    np.float32,
)


def _noise(rng: np.random.Generator, size: int, rows: int, columns: int) -> np.ndarray:
    coarse = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def fan(size: int, rng: np.random.Generator) -> np.ndarray:
    """1 inside a sector of random width and depth, whose tip may lie above the picture."""
    tip, half = (rng.normal(0.5, 0.03), rng.uniform(-0.25, 0.1)), rng.uniform(0.5, 0.85)
    angles, depth = np.linspace(-half, half, 16), rng.uniform(0.82, 1.05) - tip[1]
    corners = np.vstack([tip, tip + depth * np.c_[np.sin(angles), np.cos(angles)]])
    return cv2.fillConvexPoly(
        np.zeros((size, size), np.float32), (size * corners).astype(np.int32), 1
    )


def bent_grid(size: int, rng: np.random.Generator) -> np.ndarray:
    """Each pixel's own x and y, (size, size, 2), smoothly displaced."""
    knots = np.linspace(0, size, 5)
    x, y = knots + size * rng.normal(0, 0.04, (2, 5)) * (0, 1, 1, 1, 0)
    y[1:3] -= size * rng.uniform(0, 0.1)
    across, down = (
        np.interp(np.arange(size), knots, np.sort(one)).astype(np.float32) for one in (x, y)
    )
    return cv2.merge(np.meshgrid(across, down))


def with_effusion(frame: np.ndarray, ventricle: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An apical uint8 frame with dark fluid around the heart, and a bright line between them."""
    size, (*_, width, height), own = (
        len(frame),
        cv2.boundingRect(ventricle),
        cv2.findNonZero(ventricle),
    )
    # The other chambers lie beside and below the ventricle.
    others = np.array([(0, 0), (-1, 0.3), (-1, 0.6), (0, 0.6)]) * (
        width * rng.uniform(0, 0.7),
        height,
    )
    heart = cv2.convexHull((own.reshape(-1, 1, 2) + others).reshape(-1, 2).astype(np.int32))
    away = cv2.distanceTransform(cv2.fillConvexPoly(np.ones_like(frame), heart, 0), cv2.DIST_L2, 3)
    depth = size * rng.uniform(0.03, 0.14) * np.exp(0.4 * _noise(rng, size, 3, 3))
    fluid = cv2.blur(((away > 1) & (away < depth)).astype(np.float32), (3, 3))
    gain = (
        1 - rng.uniform(0.7, 1) * fluid + rng.random() * cv2.blur(1.0 * (abs(away - 1) < 1), (3, 3))
    )
    return np.minimum(frame * gain, 255).astype(np.uint8)


def as_another_view(
    frame: np.ndarray, ventricle: np.ndarray | None, rng: np.random.Generator, heart: bool
) -> np.ndarray:
    """An apical uint8 frame's tissue in a sector, arranged as no apical view has it.

    A heart on its side is like a long-axis or subcostal view, and the apex joined to its own
    reflection like a short-axis one. Without `heart`, the tissue is drawn out into streaks.
    """
    size = len(frame)
    left, top, width, height = np.array([0.4, 0.2, 0.3, 0.4]) * size
    if ventricle is not None and ventricle.any():
        left, top, width, height = cv2.boundingRect(ventricle)
    y, x = np.mgrid[:size, :size] - size * rng.normal(0.5, 0.05, (2, 1, 1))
    ring = heart and rng.random() < 0.4
    turn = rng.normal(0, 0.5) if ring else rng.choice([-1, 1]) * rng.uniform(1.05, 2.1)
    zoom = rng.uniform(0.65, 1.15)
    x, y = (
        zoom * (np.cos(turn) * x - np.sin(turn) * y),
        zoom * (np.sin(turn) * x + np.cos(turn) * y),
    )
    if ring:
        y = -np.abs(y) * height / width * rng.uniform(0.8, 1.1)
    elif heart:
        y = y + 0.25 * height
    else:
        x, y = x * rng.uniform(0.2, 1) + rng.normal(0, 0.15 * size), y * rng.uniform(0.05, 0.3)
    places = np.dstack([x + left + width / 2, y + top + height / 2]).astype(np.float32)
    moved = cv2.remap(frame, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    return (moved * fan(size, rng)).astype(np.uint8)


def split_screen(pictures: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Two of four grey pictures side by side, or all four."""
    size = len(pictures[0])
    rows = [np.hstack(pictures[:2]), np.hstack(pictures[2:])][: 1 + (rng.random() < 0.3)]
    tiled = cv2.resize(
        np.vstack(rows),
        (size, int(size * rng.uniform(0.5, 0.8) ** (2 - len(rows)))),
        interpolation=cv2.INTER_AREA,
    )
    above = (size - len(tiled)) // 2
    return np.pad(tiled, ((above, size - len(tiled) - above), (0, 0)))


def sweep(picture: np.ndarray, rng: np.random.Generator, spectral: bool) -> np.ndarray:
    """An M-mode or spectral trace, under a small copy of the grey picture or alone."""
    size = len(picture)
    depth, time = np.mgrid[0 : 1 : size * 1j, 0 : rng.uniform(2, 6) : size * 1j].astype(np.float32)
    beat = np.interp(time % 1, np.linspace(0, 1, 7), np.r_[0, rng.uniform(-1, 1, 5), 0])
    if spectral:
        speed = (rng.uniform(0.3, 0.7) - depth) * rng.uniform(1.5, 3)
        trace = (np.abs(speed) < 0.03) + (speed * (beat - speed) > 0) * rng.uniform(0.3, 0.8)
        trace = (trace * np.exp(0.4 * _noise(rng, size, 64, size))).astype(np.float32)
    else:
        moved = size * (depth + 0.06 * beat * np.sin(rng.uniform(3, 9) * depth))
        line = picture[:, int(size * rng.uniform(0.35, 0.65))]
        trace = np.interp(moved, np.arange(size), line).astype(np.float32)
    screen, top = 0 * picture, int(size * rng.uniform(0.1, 0.55))
    bottom = int(size * rng.uniform(0.8, 0.98))
    screen[top:bottom] = cv2.resize(trace, (size, bottom - top), interpolation=cv2.INTER_AREA)
    if top > 0.25 * size:
        left = int((size - top) * rng.uniform(0.3, 0.7))
        screen[:top, left : left + top] = cv2.resize(
            picture, (top, top), interpolation=cv2.INTER_AREA
        )
    return np.minimum(screen, 1)


def tinted(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A grey picture as RGB. Half of the time, its colour is some function of its brightness."""
    if rng.random() < 0.5:
        return cv2.merge([picture] * 3)
    strength = rng.random()
    gains, powers = 1 - 0.7 * strength * rng.random(3), rng.lognormal(0, 0.45 * strength, 3)
    return cv2.merge([float(g) * picture ** float(p) for g, p in zip(gains, powers)])


def add_flow(picture: np.ndarray, rng: np.random.Generator, small: bool) -> None:
    """Patches of colour flow, smooth or mosaic, within a box that may be outlined."""
    size = len(picture)
    (left, top), (width, height) = rng.uniform((0.25, 0.15), (0.5, 0.5)), rng.uniform(0.18, 0.42, 2)
    flare = rng.uniform(0, 0.07)
    corners = np.add([(flare, 0), (width - flare, 0), (width, height), (0, height)], (left, top))
    corners = (size * (corners * 0.35 + (0.32, 0) if small else corners)).astype(np.int32)
    box = cv2.fillConvexPoly(np.zeros((size, size), np.uint8), corners, 1) > 0
    patches = _noise(rng, size, *rng.integers(6, 28, 2))
    flowing = box & (patches > np.quantile(patches[box], 1 - np.exp(rng.uniform(-3.2, -0.2))))
    speed = _noise(rng, size, 7, 7) + rng.random() ** 2 * _noise(rng, size, 64, 64)
    levels = np.clip(3.5 + 1.8 * speed[flowing], 0, len(_FLOW) - 1)
    colours = [np.interp(levels, range(len(_FLOW)), channel) for channel in _FLOW.T]
    share = rng.uniform(0.6, 1)
    picture[flowing] = share * np.transpose(colours) + (1 - share) * picture[flowing]
    if rng.random() < 0.7:
        cv2.polylines(picture, [corners], True, rng.uniform(0.2, 0.8, 3).tolist())


def add_furniture(picture: np.ndarray, rng: np.random.Generator) -> None:
    """What is not flow and can be coloured: text, a logo, a probe marker, a bar and an ECG."""
    size = len(picture)
    if rng.random() < 0.5:
        write_text(picture, rng, rng.uniform(0.2, 1, 3).tolist())
    for x, y, radius in (
        (rng.normal(0.5, 0.1), 0.08, 0.025),
        (rng.choice([0.08, 0.92]), 0.9, 0.07),
    ):
        if rng.random() < 0.3:
            centre = int(size * x), int(size * rng.normal(y, 0.04))
            cv2.circle(
                picture,
                centre,
                int(size * radius * rng.uniform(0.5, 1.2)),
                rng.random(3).tolist(),
                -1,
            )
    if rng.random() < 0.3:
        corner = (size * rng.uniform(0, 1, 2) * (1, 0.08) + (0, 0.88 * size)).astype(int)
        extent = (size * rng.uniform((-1, 0.02), (1, 0.05))).astype(int)
        cv2.rectangle(picture, corner, corner + extent, rng.random(3).tolist(), -1)
    if rng.random() < 0.4:
        trace = size * rng.uniform(0.75, 0.97) - rng.exponential(1.2, 32) ** 2
        points = np.c_[np.linspace(0, size, 32), trace].astype(np.int32)
        cv2.polylines(picture, [points], False, (rng.random(3) * (0.7, 1, 0.8)).tolist())
    if rng.random() < 0.5:
        # Compression keeps colour at a lower resolution than brightness.
        blurred = cv2.GaussianBlur(picture, (3, 3), 0)
        detail = cv2.cvtColor(picture - blurred, cv2.COLOR_RGB2GRAY)
        np.maximum(blurred + cv2.merge([detail] * 3), 0, out=picture)
