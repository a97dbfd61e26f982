"""A clip's flow and jet as numbers: area, place, direction, turbulence and timing."""

import cv2
import numpy as np

from cardio_dl.doppler.clip import DopplerClip
from cardio_dl.errors import Rejected

MIN_FRAMES = 4
MOTION_SIDE = 96  # tissue motion is measured on frames this many pixels wide


def jet_measurements(clip: DopplerClip) -> dict[str, float]:
    """The same measurements of all the flow (`flow_*`) and of its turbulent part (`jet_*`).

    Areas are fractions of the sector, and places run from 0 to 1 across its bounding box, so
    the frame's size and margins drop out.
    A region that never appears has no area, lies at the centre and has no direction or phase.
    """
    flow = clip.flow
    if len(flow.mask) < MIN_FRAMES:
        raise Rejected(
            f"Colour flow is timed over {MIN_FRAMES} frames or more, and this has "
            f"{len(flow.mask)}. Give a loop of at least one beat."
        )
    if not flow.mask.any():
        raise Rejected("No colour flow was found. Give a moving colour Doppler clip.")
    systole = tissue_velocity(clip) > 0
    return {
        f"{part}_{name}": float(value)
        for part, mask in (("flow", flow.mask), ("jet", flow.jet))
        for name, value in _measure(mask, clip, systole).items()
    }


def tissue_velocity(clip: DopplerClip) -> np.ndarray:
    """The tissue's speed toward the probe in each frame, in frame widths per frame.

    It is positive in systole, when the valve plane (apical views) and the posterior wall
    (parasternal views) approach the probe. By brightness constancy, over pixels free of flow,

        v = sum(dI/dt dI/dy) / sum((dI/dy)^2)

    The clip's mean is removed, as the heart ends a beat where it began.
    """
    flow, sector = clip.flow, clip.sector
    height, width = sector.shape
    size = MOTION_SIDE, max(round(MOTION_SIDE * height / width), 2)

    def small(frame: np.ndarray) -> np.ndarray:
        shrunk = cv2.resize(frame.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(shrunk, (0, 0), 1.0)

    grey = np.stack([small(frame) for frame in flow.luma])
    tissue = np.stack([small(sector & ~mask) for mask in flow.mask]) > 0.98
    slope = np.gradient(grey[1:] + grey[:-1], axis=1) / 2 * (tissue[1:] & tissue[:-1])
    steps = (np.diff(grey, axis=0) * slope).sum((1, 2)) / ((slope**2).sum((1, 2)) + 1e-6)
    velocity = np.interp(np.arange(len(grey)), np.arange(len(steps)) + 0.5, steps)
    return (velocity - velocity.mean()) / MOTION_SIDE


def _measure(mask: np.ndarray, clip: DopplerClip, systole: np.ndarray) -> dict[str, float]:
    flow, sector, area = clip.flow, clip.sector, clip.area(mask)
    left, top, width, height = cv2.boundingRect(sector.view(np.uint8))
    visits = mask.sum(0)
    x, spread_x = _mean_and_spread((np.arange(sector.shape[1]) - left) / width, visits.sum(0))
    y, spread_y = _mean_and_spread((np.arange(sector.shape[0]) - top) / height, visits.sum(1))
    pixels = max(visits.sum(), 1)
    axis = sum(map(_axis, mask)) / pixels
    return {
        "area_peak": area.max(),
        "area_mean": area.mean(),
        "x": x,
        "y": y,
        "spread_x": spread_x,
        "spread_y": spread_y,
        "toward": flow.toward[mask].sum() / pixels,
        "axial": axis.real,
        "tilt": axis.imag,
        "turbulence": flow.turbulence[mask].sum(dtype=float) / pixels,
        "systolic": _mean_and_spread(systole, area)[0],
        "duration": np.mean(area > area.max() / 2),
        "time": _mean_and_spread(np.linspace(0, 1, len(area)), area)[0],
    }


def _mean_and_spread(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    if not weights.any():
        return 0.5, 0.0
    mean = np.average(values, weights=weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=weights))


def _axis(mask: np.ndarray) -> complex:
    """The sum over a frame's patches of area x elongation x exp(2i angle).

    The angle is the long axis's from straight down, positive to the right. Doubling it makes
    a patch's two ends agree. Elongation runs from 0 for a disc to 1 for a line.
    """
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sum(
        m["m00"] * complex(m["mu02"] - m["mu20"], 2 * m["mu11"]) / (m["mu02"] + m["mu20"])
        for m in map(cv2.moments, outlines)
        if m["m00"]
    )
