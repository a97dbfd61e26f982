"""A simulated colour Doppler clip of an apical five-chamber view, with its true flow.

Every heart has smooth inflow and outflow. A leaking valve adds a turbulent jet. All but the jet
is drawn from the patient's seed alone, so the background says nothing about the class.

The heart's coordinates are (x, y): y runs from 0 at the probe to 1 at the sector's far edge.
"""

from dataclasses import dataclass

import cv2
import numpy as np

HEIGHT, WIDTH, FPS = 160, 208, 12
SYSTOLE = 0.4  # its share of the beat


@dataclass(frozen=True)
class Stream:
    origin: tuple[float, float]
    angle: float  # degrees from straight away from the probe, positive to the right
    systolic: bool


JETS = {
    "aortic": Stream((0.02, 0.60), 160, systolic=False),
    "mitral": Stream((0.16, 0.62), 0, systolic=True),
    "tricuspid": Stream((-0.17, 0.61), -8, systolic=True),
}
NORMAL_FLOW = (
    Stream((0.16, 0.66), 186, systolic=False),
    Stream((-0.17, 0.66), 172, systolic=False),
    Stream((0.06, 0.42), -12, systolic=True),
)
# Centre and half-axes of the ventricles, the atria and the aortic root.
CHAMBERS = (
    (0.12, 0.40, 0.12, 0.22),
    (-0.16, 0.45, 0.09, 0.16),
    (0.17, 0.76, 0.11, 0.13),
    (-0.18, 0.75, 0.10, 0.13),
    (0.00, 0.64, 0.05, 0.07),
)
# Each channel's gamma: grey, sepia and blue B-mode.
TINTS = ((1.0, 1.0, 1.0), (0.8, 1.0, 1.4), (1.2, 1.05, 0.85))
# The colour bar, from fast away from the probe to fast toward it.
COLOUR_MAP = ((40, 240, 230), (20, 70, 230), (0, 10, 90), (90, 0, 5), (225, 30, 20), (250, 230, 40))
COLOUR_STOPS = (-1, -0.55, -0.01, 0.01, 0.55, 1)


@dataclass(frozen=True)
class DopplerPhantom:
    frames: np.ndarray  # uint8 RGB, (frames, height, width, 3)
    flow: np.ndarray  # boolean, (frames, height, width)
    jet: np.ndarray
    systole: np.ndarray  # boolean, (frames,)


def simulate_doppler(
    valve: str | None, patient: int, take: int = 0, frames: int = 20
) -> DopplerPhantom:
    """One clip of `patient`, whose `valve` (a key of `JETS`, or None) leaks.

    A patient's takes share anatomy and machine settings, and differ in noise and starting phase.
    """
    body, noise = np.random.default_rng([patient, 0]), np.random.default_rng([patient, 1, take])
    rows, columns = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    screen = (rows - 4 + 1j * (columns - WIDTH / 2)) / (HEIGHT * body.uniform(0.82, 0.92))
    sector = (abs(screen) < 1) & (abs(np.angle(screen)) < body.uniform(0.6, 0.72))
    box = (abs(abs(screen) - 0.6) < 0.36) & (abs(np.angle(screen)) < 0.52)
    pose = body.uniform(0.94, 1.08) * np.exp(1j * body.uniform(-0.1, 0.1))
    heart = screen * pose + complex(*body.uniform(-0.025, 0.025, 2))
    x, y = heart.imag.astype(np.float32), heart.real.astype(np.float32)
    tissue = _tissue(x, y, body)
    palette = 255 * np.linspace(0, 1, 256)[:, None] ** np.array(TINTS[body.integers(len(TINTS))])
    beat, excursion = FPS * 60 / body.uniform(55, 90), body.uniform(4, 7)
    streams = [(stream, *_shape(body), False) for stream in NORMAL_FLOW]
    if valve:
        streams.append((JETS[valve], *_shape(body), True))

    phases = (noise.random() + np.arange(frames) / beat) % 1
    pictures, flows, jets = [], [], []
    for phase in phases:
        systolic = phase < SYSTOLE
        progress = phase / SYSTOLE if systolic else (phase - SYSTOLE) / (1 - SYSTOLE)
        squeeze = np.sin(np.pi / 2 * (progress if systolic else 1 - progress)) ** 2
        lift = np.float32(excursion * squeeze) * np.exp(-(((y - 0.62) / 0.35) ** 2))
        grey = cv2.remap(tissue, columns, rows + lift, cv2.INTER_LINEAR)
        grey = (grey + 5 * _grain(noise, 0.7)).clip(0, 255) * sector
        picture = palette.astype(np.uint8)[grey.astype(np.uint8)]

        flow, jet = np.zeros((2, HEIGHT, WIDTH), bool)
        ragged, eddies = _grain(noise, 2.0), _grain(noise, 1.3)
        for stream, length, turn, turbulent in streams:
            if stream.systolic != systolic:
                continue
            angle = np.radians(stream.angle + turn)
            reach = length * (0.5 + 0.5 * np.sin(np.pi * progress) ** 0.5)
            core = _plume(x, y + lift / HEIGHT, stream.origin, angle, reach) + 0.1 * ragged
            inside = (core > 0) & box
            speed = -np.cos(angle) * (0.65 if turbulent else 0.2 + 0.3 * core[inside])
            picture[inside] = _colour(speed + 0.6 * turbulent * eddies[inside])
            flow |= inside
            jet |= inside & turbulent
        pictures.append(_annotate(picture, box))
        flows.append(flow)
        jets.append(jet)
    return DopplerPhantom(np.stack(pictures), np.stack(flows), np.stack(jets), phases < SYSTOLE)


def _shape(rng: np.random.Generator) -> tuple[float, float]:
    """A stream's length, and its turn from the usual direction in degrees."""
    return rng.uniform(0.2, 0.32), rng.uniform(-15, 15)


def _grain(rng: np.random.Generator, size: float) -> np.ndarray:
    """Noise of unit variance, correlated over `size` pixels."""
    noise = cv2.GaussianBlur(rng.standard_normal((HEIGHT, WIDTH), np.float32), (0, 0), size)
    return noise / noise.std()


def _tissue(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Speckled walls round dark chambers, with the patient's own gain, haze and grain."""
    radius = np.min([np.hypot((x - a) / w, (y - b) / h) for a, b, w, h in CHAMBERS], axis=0)
    walls = (radius > 1) * (rng.uniform(0.2, 0.5) + np.exp(-(((radius - 1.15) / 0.3) ** 2)))
    echo = rng.uniform(8, 28) + rng.uniform(55, 125) * cv2.GaussianBlur(walls, (0, 0), 1.2)
    speckle = np.exp(rng.uniform(0.15, 0.4) * _grain(rng, rng.uniform(0.7, 1.8)))
    return (echo * speckle).astype(np.float32)


def _plume(
    x: np.ndarray, y: np.ndarray, origin: tuple[float, float], angle: float, length: float
) -> np.ndarray:
    """1 in the middle of a teardrop that widens away from `origin`, and negative outside it."""
    local = (y - origin[1] + 1j * (x - origin[0])) * np.exp(-1j * angle) / length
    half_width = 0.12 + 0.16 * local.real.clip(0, 1)
    return 1 - (2 * local.real - 1) ** 2 - (local.imag / half_width) ** 2


def _colour(velocity: np.ndarray) -> np.ndarray:
    """Velocities in units of the Nyquist limit to RGB. Faster ones alias to the other end."""
    aliased = (velocity + 1) % 2 - 1
    return np.stack([np.interp(aliased, COLOUR_STOPS, c) for c in zip(*COLOUR_MAP)], axis=-1)


def _annotate(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Add the colour that is not flow: the bar and the colour box's outline."""
    picture[10:60, -16:-6] = _colour(np.linspace(0.99, -0.99, 50))[:, None]
    picture[box > cv2.erode(box.view(np.uint8), None)] = (90, 190, 220)
    return picture
