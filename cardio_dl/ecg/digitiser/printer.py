"""Print signals as any machine might. Places are in millimetres from the page's top left."""

from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cardio_dl.ecg.digitiser.layout import Layout
from cardio_dl.ecg.signals.traces import LEADS, RATE_HZ

Colour = tuple[float, ...]
_WORDS = [
    "25 mm/s",
    "10 mm/mV",
    "0.05-150 Hz",
    "AC50",
    "Vent. rate",
    "BPM",
    "PR interval",
    "QRS duration",
    "QT/QTc",
    "Sinus rhythm",
    "Abnormal ECG",
    "Unconfirmed",
    "Technician:",
    "Referred by:",
    "ID:",
    "Page 1 of 1",
    "Speed",
    "Gain",
    "12 lead",
    "Male",
    "Female",
    "Nonspecific T wave abnormality",
    "consider ischemia",
    "4*2.5s+1r",
    "Room",
    "Years",
]


@dataclass(frozen=True)
class Style:
    """The defaults are a plain print on pink paper. Colours are RGB from 0 to 255."""

    layout: Layout = field(default_factory=Layout)
    # The leads of the rhythm strips.
    strips: tuple[str, ...] = ("II",)
    length: float = 250
    spacing: float = 36
    # Left of the traces, above the first row's room, right of the traces, and below the last's.
    margins: tuple[float, ...] = (22, 28, 10, 12)
    # Whether the grid covers the header and footer too.
    full_grid: bool = False
    paper: Colour = (255, 255, 255)
    grid: Colour = (235, 120, 120)
    grid_offset: tuple[float, ...] = (0, 0)
    # For the lines at 1, 5 and 25 mm: their opacity, width, and the share of a millimetre's length
    # that is drawn.
    lines: tuple[tuple[float, ...], ...] = ((0.4, 0.1, 1), (0.9, 0.17, 1), (0, 0.2, 1))
    ink: Colour = (0, 0, 0)
    pen: float = 0.3
    # The pulse's side (-1 left, 1 right, 0 none), its width, its feet, and its gap to the trace.
    pulse: tuple[float, ...] = (-1, 5, 1, 2)
    # A separator's reach above and below the baseline, the half gap in its middle, and its width.
    separator: tuple[float, ...] = (5, 5, 0, 0.3)
    # Separators may instead be one line through all rows, drawn for this share of its length.
    long_separator: float = 0
    # The ends of a row that have a separator too: 0 for its start, and -1 for its end.
    framed: tuple[int, ...] = ()
    # Lines across the page: each one's width, and its place from the top (0) to the grid (1) and on
    # to the foot (2).
    ruled: tuple[tuple[float, ...], ...] = ()
    # What is left unprinted where one lead gives way to the next.
    junction_gap: float = 0
    font: int = 0
    # A name's size, and its distance right of the lead's start and below its baseline.
    name: tuple[float, ...] = (3.5, 1, -3)

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        def between(low: object, high: object) -> tuple[float, ...]:
            return tuple(rng.uniform(low, high).tolist())  # type: ignore[call-overload]

        def chance(share: float) -> bool:
            return bool(rng.random() < share)

        columns = int(rng.choice([4, 2, 1], p=[0.64, 0.22, 0.14]))
        count = {4: rng.choice([0, 1, 1, 1, 2, 3]), 2: rng.integers(2), 1: 0}[columns]
        strips = ("II", "V1", "V5") if chance(0.7) else tuple(rng.permutation(LEADS).tolist())
        layout = Layout(
            columns,
            cabrera=chance(0.12),
            simultaneous=columns > 1 and chance(0.15),
            speed=50 if chance(0.12) else 25,
            gain=int(rng.choice([10, 5, 20], p=[0.88, 0.09, 0.03])),
        )
        reds, others = ((190, 20, 20), (255, 150, 150)), ((20, 20, 20), (200, 200, 200))
        grid = between(*reds) if chance(0.7) else between(*others)
        grid = (grid[1],) * 3 if chance(0.15) else grid
        heavy, dotted = rng.uniform(0.35, 1), rng.uniform(0.15, 0.6)
        lines = (
            (heavy * rng.uniform(0.2, 0.75), rng.uniform(0.05, 0.18), 1) if chance(0.7)
            else (heavy * chance(0.75), rng.uniform(0.12, 0.3), rng.uniform(0.12, 0.35)),
            (heavy, rng.uniform(0.12, 0.4), dotted if chance(0.2) else 1),
            (chance(0.15), rng.uniform(0.3, 0.5), 1),
        )  # fmt: skip
        tall = rng.uniform(2, 8)
        return cls(
            layout,
            strips[:count],
            length=250 if chance(0.8) else rng.uniform(232, 250),
            spacing=rng.uniform(*{4: (24, 46), 2: (19, 32), 1: (13, 24)}[columns]),
            margins=between((14, 2, 14, 0), (26, 40, 24, 14)),
            full_grid=chance(0.55),
            paper=(255,) * 3 if chance(0.4) else between((240, 215, 205), (255, 255, 255)),
            grid=grid,
            grid_offset=between((0, 0), (25, 25)),
            lines=((0, 1, 1),) * 3 if chance(0.07) else lines,
            ink=between((0, 0, 0), (70, 70, 160)) if chance(0.2) else (rng.uniform(0, 70),) * 3,
            pen=float(np.exp(rng.uniform(np.log(0.11), np.log(0.55)))),
            pulse=(
                0 if layout.gain == 10 and chance(0.1) else -1 if chance(0.7) else 1,
                rng.choice([5, 5, 2.5, rng.uniform(2, 6)]) * layout.speed / 25,
                rng.uniform(0, 2),
                rng.uniform(0.5, 5) * chance(0.65),
            ),
            separator=(tall, tall * chance(0.85), tall * rng.uniform(0.2, 0.6) * chance(0.5),
                       rng.uniform(0.12, 0.8) * chance(0.65)),
            long_separator=float(rng.choice([0, 1, dotted], p=[0.62, 0.22, 0.16])),
            framed=tuple(end for end in (0, -1) if chance(0.2)),
            ruled=tuple(between((0.1, 0.1), (0.8, 2)) for _ in range(rng.poisson(1.2))),
            junction_gap=rng.uniform(0.2, 1.5) * chance(0.35),
            font=int(rng.integers(1000)),
            name=(rng.uniform(2.4, 5.5) * chance(0.96),
                  rng.uniform(-1, 4) if chance(0.9) else rng.uniform(4, 28),
                  rng.uniform(-12, 2) if chance(0.65) else rng.uniform(3, 9)),
        )  # fmt: skip


@dataclass
class Page:
    """What is on a sheet. Lines are (points, 2) as x, y."""

    style: Style
    size: tuple[float, float]
    # The grid's left, top, right and bottom.
    gridded: tuple[float, ...]
    # Each row's baseline, and its lines.
    rows: list[tuple[float, list[np.ndarray]]] = field(default_factory=list)
    pulses: list[np.ndarray] = field(default_factory=list)
    # Other lines, with their widths.
    rules: list[tuple[np.ndarray, float]] = field(default_factory=list)
    # Text, with its size and the left end of its baseline.
    texts: list[tuple[str, float, float, float]] = field(default_factory=list)
    # The points at which one lead gives way to the next.
    junctions: list[tuple[float, float]] = field(default_factory=list)


def set_page(
    leads: np.ndarray, style: Style, rng: np.random.Generator, rate: int = RATE_HZ
) -> Page:
    """Lay out `leads`, (12, samples) in mV at `rate`. Each stretch's median is on its baseline."""
    layout, (left, top, right, bottom) = style.layout, style.margins
    count = len(LEADS) // layout.columns + len(style.strips)
    width, height = left + style.length + right, top + count * style.spacing + bottom
    box = (0, 0, width, height) if style.full_grid else (3, top, width - 3, height - bottom)
    page, samples = Page(style, (width, height), box), round(style.length / layout.speed * rate)
    x = left + np.arange(samples) * layout.speed / rate
    panels = np.array_split(np.arange(samples), layout.columns)
    printed = [[(lead, sign, at) for (lead, sign), at in zip(row, panels)] for row in layout.rows]
    printed += [[(LEADS.index(name), 1, np.arange(samples))] for name in style.strips]
    for number, row in enumerate(printed):
        zero, lines = top + (number + 0.55) * style.spacing, []
        for lead, sign, at in row:
            mv = sign * leads[lead, at - at[0] * layout.simultaneous]
            line = np.c_[x[at], zero - (mv - np.median(mv)) * layout.gain]
            lines.append(line[line[:, 0] >= x[at[0]] + style.junction_gap * (at[0] > 0)])
            size, across, down = style.name
            page.texts.append(
                ("-" * (sign < 0) + LEADS[lead], size, x[at[0]] + across, zero + down)
            )
            if at[0]:
                page.junctions.append((x[at[0]], zero))
                page.rules += _separator(style, x[at[0]], zero)
        page.rows.append((zero, lines if style.junction_gap else [np.vstack(lines)]))
        page.rules += [rule for end in style.framed for rule in _separator(style, x[end], zero)]
        side, wide, feet, gap = style.pulse
        steps = np.c_[np.cumsum([gap, feet, 0, wide, 0, feet]), [0, 0, 1, 1, 0, 0]]
        if side:
            page.pulses.append((x[0 if side < 0 else -1], zero) + steps * (side, -layout.gain))
    for pen, place in style.ruled:
        y = place * top if place < 1 else height - (2 - place) * bottom
        for down in (0, pen + 0.3)[: rng.integers(1, 3)]:
            page.rules.append((np.c_[np.linspace(3, width - 3, 40), [y + down] * 40], pen))
    for y in [*np.arange(top - 2, 3, -4.5), *[height - 2] * (bottom > 4)]:
        page.texts += [(words(rng), 3.2, at, y) for at in rng.uniform(3, width - 40, 3)]
    return page


def _separator(style: Style, x: float, zero: float) -> list[tuple[np.ndarray, float]]:
    up, down, gap, width = style.separator
    spans = [(-up, -gap), (gap, down)][: 1 + (down > 0)]
    if style.long_separator:
        starts = np.arange(-style.spacing / 2, style.spacing / 2)
        spans, width = [(y, y + style.long_separator) for y in starts], style.pen
    return [(np.array([(x, zero + a), (x, zero + b)]), width) for a, b in spans if width]


def words(rng: np.random.Generator) -> str:
    return "  ".join([*rng.choice(_WORDS, rng.integers(1, 4)), str(rng.integers(400))])


@dataclass(frozen=True)
class Window:
    """Part of a page as pixels: its left and top in mm, their count, and pixels a millimetre."""

    corner: np.ndarray
    shape: tuple[int, int]
    scale: float

    def blank(self) -> np.ndarray:
        return np.zeros(self.shape, np.uint8)

    def draw(self, layer: np.ndarray, lines: list[np.ndarray], width: float) -> np.ndarray:
        """Add lines of `width` mm to a layer of 0 to 255. Under a pixel, they are paler."""
        points = []
        for line in ((line - self.corner) * self.scale for line in lines):
            # OpenCV takes as long over what lies outside the layer.
            inside = np.flatnonzero((line[:, 0] > -20) & (line[:, 0] < self.shape[1] + 20))
            line = line[max(inside[0] - 1, 0) : inside[-1] + 2] if len(inside) else line[:12]
            if line[:, 1].max() > -20 and line[:, 1].min() < self.shape[0] + 20:
                points.append(np.rint(16 * line).astype(np.int32))
        pixels = width * self.scale
        thickness = max(round(pixels - 1), 1)
        return cv2.polylines(
            layer, points, False, min(200 * pixels, 255), thickness, cv2.LINE_AA, 4
        )

    def write(self, layer: np.ndarray, text: str, size: float, at: object, font: int) -> None:
        left, base = np.rint((at - self.corner) * self.scale).astype(int)
        pixels, (height, width) = round(size * self.scale), self.shape
        if pixels and -len(text) * pixels < left < width and -pixels < base < height + pixels:
            image = Image.fromarray(layer[(rows := slice(max(base - pixels, 0), base + pixels))])
            place = left, base - rows.start
            ImageDraw.Draw(image).text(place, text, 255, _font(font % len(_fonts()), pixels), "ls")
            layer[rows] = np.asarray(image)


@cache
def _fonts() -> list[Path]:
    """Matplotlib brings serif, sans and typewriter faces, so that every machine draws alike."""
    import matplotlib

    patterns = (
        "DejaVuSans.ttf",
        "DejaVuS*[fo].ttf",
        "DejaVu*Bold.ttf",
        "STIXGeneral*",
        "cm[rbs]*s10*",
    )
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return [path for pattern in (*patterns, "cm[rb]10*") for path in sorted(folder.glob(pattern))]


@lru_cache(256)
def _font(number: int, pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_fonts()[number], pixels)


def paint(page: Page, window: Window) -> np.ndarray:
    """The window's part of a page, RGB uint8."""
    style, ink = page.style, window.blank()
    for line, width in page.rules:
        window.draw(ink, [line], width)
    window.draw(ink, [*page.pulses, *(line for _, lines in page.rows for line in lines)], style.pen)
    for text, size, *at in page.texts:
        window.write(ink, text, size, at, style.font)
    tints = np.linspace(style.paper, style.grid, 256).round().astype(np.uint8)
    paper = cv2.LUT(cv2.merge([_grid(page, window)] * 3), tints[None])
    shades = np.linspace((255,) * 3, style.ink, 256).round().astype(np.uint8)
    return cv2.multiply(paper, cv2.LUT(cv2.merge([ink] * 3), shades[None]), scale=1 / 255)


def _grid(page: Page, window: Window) -> np.ndarray:
    """The grid's opacity, 0 to 255."""
    x, y = (window.corner[k] + np.arange(window.shape[1 - k]) / window.scale for k in (0, 1))
    left, top, right, bottom = page.gridded
    inside = (x >= left) & (x <= right), (y >= top) & (y <= bottom)
    x, y = x - page.style.grid_offset[0], y - page.style.grid_offset[1]

    def cover(mm: np.ndarray, period: float, width: float) -> np.ndarray:
        """How much of each pixel lies on lines of that period and width."""
        away = np.abs((mm + period / 2) % period - period / 2) * window.scale
        pixels = width * window.scale
        return np.clip((pixels + 1) / 2 - away, 0, min(pixels, 1)) if width < period else 1 + 0 * mm

    opacity = np.zeros(window.shape, np.float32)
    for period, (strength, width, drawn) in zip((1, 5, 25), page.style.lines):
        for one, other in ((period, width), (1, drawn)), ((1, drawn), (period, width)):
            across = (255 * strength * cover(x, *one) * inside[0]).astype(np.float32)
            down = (cover(y, *other) * inside[1]).astype(np.float32)
            if strength:
                np.maximum(opacity, down[:, None] * across, out=opacity)
    return cv2.convertScaleAbs(opacity)
