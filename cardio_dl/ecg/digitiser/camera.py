"""What happens to a printed page: damage, and a scanner's or a camera's view of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from cardio_dl.ecg.digitiser.printer import Page, Window, paint, words

# Pages are drawn at twice the picture's resolution, and views are bent at knots this far apart.
_FINER, _KNOT = 2, 16


@dataclass(frozen=True)
class View:
    """Where each pixel of a picture lies on the page."""

    window: Window
    # For each pixel at twice the resolution, its x and y in the window.
    places: np.ndarray

    @classmethod
    def of(
        cls,
        centre: np.ndarray,
        shape: tuple[int, int],
        scale: float,
        rng: np.random.Generator | None = None,
        handheld: float = 0.0,
    ) -> View:
        """A picture of `shape`, at about `scale` pixels a millimetre around `centre`.

        With `rng` it is a little askew. `handheld`, up to 1, adds perspective and bent paper.
        """
        rows, columns = (-(-side // _KNOT) + 2 for side in shape)
        y, x = (np.mgrid[:rows, :columns] - 0.5) * _KNOT - np.reshape(shape, (2, 1, 1)) / 2
        mm = np.dstack([x, y]) / scale
        if rng:
            turn = rng.normal(0, 0.012 + 0.06 * handheld)
            linear = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
            mm = mm @ (linear + rng.normal(0, 0.004 + 0.03 * handheld, (2, 2)))
            mm /= 1 + (mm @ rng.normal(0, 6e-4 * handheld, 2))[..., None]
            for _ in range(4):
                wave = mm @ rng.normal(0, 0.025, 2) + rng.uniform(0, 7)
                mm += np.sin(wave)[..., None] * rng.normal(0, 0.55 * handheld, 2)
        mm += centre
        corner, fine = mm.min((0, 1)), _FINER * scale
        size = np.ceil(np.ptp(mm, (0, 1)) * fine).astype(int) + 1
        cell, knots = _FINER * _KNOT, ((mm - corner) * fine).astype(np.float32)
        places = cv2.resize(knots, None, fx=cell, fy=cell)[cell:, cell:]
        window = Window(corner, (size[1], size[0]), fine)
        return cls(window, places[: _FINER * shape[0], : _FINER * shape[1]])

    def see(self, layer: np.ndarray, coarser: int = 1) -> np.ndarray:
        """A layer of the window as the picture shows it, or with `coarser` pixels."""
        seen, shrink = cv2.remap(layer, self.places, None, cv2.INTER_LINEAR), 1 / (_FINER * coarser)
        return cv2.resize(seen, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)

    def find(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the picture shows the window's (n, 2) points, and its pixels for 1 mm down."""
        middle = len(self.places) // 2, self.places.shape[1] // 2
        across = (self.places[middle[0], -1] - self.places[middle[0], 0]) / self.places.shape[1]
        down = (self.places[-1, middle[1]] - self.places[0, middle[1]]) / len(self.places)
        inverse, at = np.linalg.inv([across, down]), np.full(points.shape, middle[::-1], np.float32)
        for _ in range(5):
            now = cv2.remap(
                self.places, at[None], None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
            )
            at += (points - now[0]) @ inverse
        return (at + 0.5) / _FINER - 0.5, inverse[1] * self.window.scale / _FINER

    def millimetres(self, coarser: int) -> np.ndarray:
        """Each coarse pixel's x and y on the page."""
        shrink = 1 / (_FINER * coarser)
        places = cv2.resize(self.places, None, fx=shrink, fy=shrink)
        return places / self.window.scale + self.window.corner


def whole(
    page: Page, scale: float, rng: np.random.Generator | None = None, handheld: float = 0
) -> View:
    """A view of the whole page."""
    width, height = np.multiply(page.size, scale * (1 + 0.14 * handheld)).astype(int)
    return View.of(np.divide(page.size, 2), (height, width), scale, rng, handheld)


def field(rng: np.random.Generator, shape: tuple[int, ...], cell: float) -> np.ndarray:
    """Smooth unit noise, with features of `cell` pixels."""
    coarse = rng.standard_normal([int(side / cell) + 2 for side in shape[:2]], np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def handled(page: Page, window: Window, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The painted window with creases, handwriting, labels and a desk beyond the page's edge.

    Also a mask of 0 or 255, of what no longer shows.
    """
    picture, hidden = paint(page, window), window.blank()
    extent = np.array(window.shape[::-1]) / window.scale

    def several(in_a_page: float) -> list[np.ndarray]:
        count = rng.poisson(in_a_page * np.sqrt(extent.prod() / np.prod(page.size)))
        return [*(window.corner + rng.random((count, 2)) * extent)]

    def cover(layer: np.ndarray, colour: object, opacity: float = 1) -> None:
        left, top, width, height = cv2.boundingRect(layer)
        box = np.s_[top : top + height, left : left + width]
        share = layer[box][..., None] * np.float32(opacity / 255)
        picture[box] = picture[box] + share * (np.float32(colour) - picture[box])  # type: ignore[arg-type]

    for at in several(1.0):
        turn = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.02)
        along = np.linspace(-1, 1, 12)[:, None] * rng.uniform(20, 300)
        crease = at + along * (np.cos(turn), np.sin(turn)) + rng.normal(0, 0.15, (12, 2))
        layer = window.draw(window.blank(), [crease], rng.uniform(0.15, 0.8))
        cover(layer, rng.choice([40, 255]), rng.uniform(0.15, 0.9))
    for at in several(0.6):
        turns = np.cumsum(cv2.GaussianBlur(rng.normal(0.1, 1.2, (80, 1)), (1, 15), 0))
        stroke = at + np.cumsum(np.c_[np.cos(turns), np.sin(turns)], 0) * rng.uniform(0.3, 1.2)
        layer = window.draw(window.blank(), [stroke], rng.uniform(0.2, 0.6))
        cover(layer, rng.uniform(0, (120, 80, 200)), rng.uniform(0.5, 1))
    for at in several(0.6):
        window.write(layer := window.blank(), words(rng), rng.uniform(2.5, 7), at, rng.integers(99))
        cover(layer, page.style.ink)
    for at in several(0.3):
        corners = at + np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * rng.uniform(8, (40, 22))
        inside = ((corners - window.corner) * window.scale).astype(np.int32)
        cv2.fillConvexPoly(picture, inside, rng.uniform(215, 255, 3).tolist())
        cv2.fillConvexPoly(hidden, inside, 255)
        layer = window.draw(
            window.blank(), [corners], rng.uniform(-0.3, 0.3) % 0.5 * rng.integers(2)
        )
        window.write(layer, words(rng)[:12], 3, np.add(at, (1, 5)), rng.integers(99))
        cover(layer, (30, 30, 30))

    (left, top), (right, bottom) = (
        ((np.array([(0, 0), page.size]) - window.corner) * window.scale).clip(0).astype(int)
    )
    if left or top or right < window.shape[1] or bottom < window.shape[0]:
        grain = 1 + rng.uniform(0, 0.25) * field(rng, window.shape, rng.uniform(6, 80))
        colour = rng.uniform(20, 255) * rng.uniform(0.6, 1, 3)
        desk = cv2.merge([cv2.convertScaleAbs(grain, alpha=channel) for channel in colour])
        desk[top:bottom, left:right] = picture[top:bottom, left:right]
        picture, beyond = desk, np.full_like(hidden, 255)
        beyond[top:bottom, left:right] = hidden[top:bottom, left:right]
        hidden = beyond
    return picture, hidden


def exposed(
    picture: np.ndarray, scale: float, rng: np.random.Generator, handheld: float
) -> np.ndarray:
    """An RGB picture at `scale` pixels a millimetre, with light, stains, blur, noise and JPEG."""
    small = (max(len(picture) // 4, 1), max(picture.shape[1] // 4, 1))
    light = handheld * (0.12 * field(rng, small, 12 * scale) - rng.uniform(0, 0.4))
    if rng.random() < 0.05 + 0.4 * handheld:
        edge = field(rng, small, 20 * scale) * np.exp(rng.uniform(1, 4))
        light -= rng.uniform(0.05, 0.25) * (1 + np.tanh(edge))
    stains = np.tanh(np.maximum(4 * field(rng, small, 5 * scale) - 5, 0)) * (rng.random() < 0.2)
    cast = rng.normal(0, 0.01 + 0.05 * handheld, 3)
    gain = np.exp(light[..., None] + cast - stains[..., None] * np.sort(rng.uniform(0, 0.7, 3)))
    image = picture * cv2.resize(gain.astype(np.float32), picture.shape[1::-1])
    if rng.random() < 0.3 + 0.4 * handheld:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.45 + 0.08 * scale))
    if rng.random() < 0.3:
        image += rng.uniform(0, 1.5) * (image - cv2.GaussianBlur(image, (0, 0), 1.3))
    noise = field(rng, image.shape, rng.uniform(1.3, 2.5)) * rng.uniform(0, 2 + 6 * handheld)
    image = np.clip(image + noise[..., None], 0, 255).astype(np.uint8)
    curve = 255 * np.linspace(0, 1, 256) ** rng.lognormal(0, 0.25)
    image = cv2.LUT(image, (curve + (255 - curve) * 0.5 * rng.random() ** 3).astype(np.uint8))
    if rng.random() < 0.15:
        image = cv2.merge([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)] * 3)
    if rng.random() < 0.75:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(35, 95))]
        packed = cv2.imencode(".jpg", image[..., ::-1], quality)[1]
        image = cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB)
    return image
