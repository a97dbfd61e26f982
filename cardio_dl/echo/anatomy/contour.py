"""From a wall mask to its borders, and from a border to the AHA segments."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

# A border runs from the base on the image's left, over the apex, to the base on its right. Each
# side has 35 equal steps, so that its sevenths fall on points.
POINTS = 71
APEX = POINTS // 2
# The first and last point of each segment, in the order of `segments.SEGMENTS`. From the base, a
# side divides 2/7, 2/7, 1/7; the last 2/7 is the apical cap, which is not measured.
SPANS = ((0, 10), (10, 20), (20, 25), (45, 50), (50, 60), (60, 70))

_RAYS = 120
# Clockwise on the screen, starting straight down.
_ANGLES = np.pi / 2 + np.arange(_RAYS) * 2 * np.pi / _RAYS
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], -1)
_LEAST_COVER = 0.7


@dataclass(frozen=True)
class Wall:
    """Two borders, each (POINTS, 2) as x, y. Points of one index face each other."""

    inner: np.ndarray
    outer: np.ndarray


def lengths(line: np.ndarray) -> np.ndarray:
    """The arc length at each point of lines (..., points, 2)."""
    steps = np.diff(line, axis=-2, prepend=line[..., :1, :])
    return np.hypot(steps[..., 0], steps[..., 1]).cumsum(-1, float)


def smoothed(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian along the first axis. Point reflection keeps the ends where they are."""
    radius = min(int(3 * sigma + 0.5), len(values) - 1)
    flat = values.reshape(len(values), -1).astype(float)
    padded = np.pad(flat, ((radius, radius), (0, 0)), "reflect", reflect_type="odd")
    blurred = cv2.GaussianBlur(padded, (1, 2 * radius + 1), sigmaX=0, sigmaY=sigma)
    return blurred[radius : radius + len(values)].reshape(values.shape)


def normals(line: np.ndarray) -> np.ndarray:
    """Unit vectors that point out of the cavity, for borders (..., points, 2)."""
    tangents = np.gradient(line, axis=-2)
    tangents /= np.linalg.norm(tangents, axis=-1, keepdims=True) + 1e-9
    return tangents[..., ::-1] * (1, -1)


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Bilinear values of `image` at (rows, columns, 2) points given as x, y; 0 outside it."""
    return cv2.remap(image, points.astype(np.float32, "C"), None, cv2.INTER_LINEAR)


def respaced(inner: np.ndarray, outer: np.ndarray) -> Wall:
    """Two borders with any number of points, at the POINTS standard places.

    The apex is where `inner` is farthest from the middle of its ends. A soft maximum keeps it
    from jumping along a flat top.
    """
    along = lengths(inner)
    reach = np.linalg.norm(inner - (inner[0] + inner[-1]) / 2, axis=1)
    weights = np.exp((reach / reach.max() - 1) / 0.03) * np.gradient(along)
    apex = np.average(along, weights=weights)
    places = np.interp(np.arange(POINTS), [0, APEX, POINTS - 1], [0, apex, along[-1]])
    return Wall(interpolated(places, along, inner), interpolated(places, along, outer))


def interpolated(places: np.ndarray, known: np.ndarray, line: np.ndarray) -> np.ndarray:
    """`np.interp` of each column of `line`, whose rows lie at the places `known`."""
    return np.array([np.interp(places, known, column) for column in line.T]).T


def trace_wall(mask: np.ndarray) -> Wall | None:
    """The borders of a horseshoe that opens downwards, or None if `mask` holds no such shape.

    `mask` is (height, width) in [0, 1], with square pixels. Islands are ignored, and gaps bridged.
    """
    mask = without_islands(mask.astype(np.float32))
    if (area := np.count_nonzero(mask > 0.5)) < 30:
        return None
    hull = cv2.convexHull(cv2.findNonZero((mask > 0.5).view(np.uint8)))
    moments = cv2.moments(hull)
    if not moments["m00"]:
        return None
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    radii = np.arange(0, np.linalg.norm(hull.reshape(-1, 2) - centre, axis=1).max() + 2, 0.7)
    rays = sample(mask, centre + _DIRECTIONS[:, None] * radii[:, None]) > 0.5
    hit = _between_the_ends(np.flatnonzero(rays.any(1)))
    if hit is None or rays[:, 0].any():
        return None
    span = np.arange(hit[0], hit[-1] + 1)
    cover = len(hit) / len(span)
    if cover < _LEAST_COVER or len(span) < _RAYS / 2:
        return None
    # A ray beside a gap may only graze the wall.
    hit = hit[np.convolve(~rays[span % _RAYS].any(1), np.ones(5), "same")[hit - hit[0]] == 0]
    if not len(hit):
        return None
    crossings = rays[hit % _RAYS]
    radius = np.interp(span, hit, crossings @ radii / crossings.sum(1))
    rough = centre + _DIRECTIONS[span % _RAYS] * radius[:, None]
    along = lengths(rough)
    middle = smoothed(interpolated(np.linspace(0, along[-1], POINTS), along, rough), 1.5)
    return _borders(mask, middle, thickness=area / (along[-1] * cover))


def without_islands(mask: np.ndarray) -> np.ndarray:
    """Keep the largest piece, and sizeable ones that come near it."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((mask > 0.5).view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    if len(areas) <= 1:
        return mask
    largest = 1 + areas.argmax()
    distance = cv2.distanceTransform((labels != largest).view(np.uint8), cv2.DIST_L2, 3)
    reach = 0.35 * stats[largest, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max()
    sizeable = 1 + np.flatnonzero(areas > 0.1 * areas.max())
    kept = [piece for piece in sizeable if distance[labels == piece].min() < reach]
    return mask * np.isin(labels, np.r_[0, kept])


def _between_the_ends(hit: np.ndarray) -> np.ndarray | None:
    """The rays that hit wall, counted on from the mitral opening: the widest downward gap."""
    if not len(hit):
        return None
    gaps = np.diff(hit, append=hit[0] + _RAYS)
    downward = np.cos((hit + gaps / 2) * 2 * np.pi / _RAYS)
    widths = gaps * (downward > 0.4)
    if widths.max() < 4:
        return None
    first = widths.argmax() + 1
    return np.concatenate([hit[first:], hit[:first] + _RAYS])


def _borders(mask: np.ndarray, middle: np.ndarray, thickness: float) -> Wall | None:
    """Measure across the wall from a rough mid-line, and along it past the line's two ends."""
    # Rays meet an end at a slant, so the line is trusted only a little way short of one.
    margin = min(math.ceil(0.8 * thickness * POINTS / lengths(middle)[-1]), POINTS // 8)
    middle = middle[margin:-margin]
    across = np.linspace(-1.3, 1.3, 33) * thickness
    outward = normals(middle)
    profiles = _firm(sample(mask, middle[:, None] + outward[:, None] * across[:, None]))
    widths = profiles.sum(1) * (across[1] - across[0])
    beside_a_gap = np.convolve(widths < 0.4 * thickness, np.ones(5), "same")
    solid = np.flatnonzero(beside_a_gap == 0)
    if len(solid) < len(middle) / 2:
        return None
    shifts = profiles[solid] @ across / profiles[solid].sum(1)
    found = np.column_stack([middle[solid] + outward[solid] * shifts[:, None], widths[solid]])
    bridged = interpolated(np.arange(solid[0], solid[-1] + 1), solid, found)
    middle = smoothed(bridged[:, :2], 1.0)
    half = normals(middle) * smoothed(bridged[:, 2:], 1.5) / 2
    start, end = (_tip(mask, line, thickness) for line in (middle, middle[::-1]))
    middle = np.vstack([start, middle, end])
    half = np.vstack([half[0], half, half[-1]])
    return respaced(middle - half, middle + half)


def _tip(mask: np.ndarray, line: np.ndarray, thickness: float) -> np.ndarray:
    """Where the wall ends, going straight on from the start of `line`."""
    heading = (line[0] - line[3]) / (np.linalg.norm(line[0] - line[3]) + 1e-9)
    steps = np.linspace(0, 3 * thickness, 40)
    lanes = np.array([-0.2, 0, 0.2])[:, None, None] * thickness * heading[::-1] * (1, -1)
    inside = sample(mask, line[0] + lanes + steps[:, None] * heading).mean(0)
    return line[0] + heading * steps[1] * _firm(inside).sum()


def _firm(probability: np.ndarray) -> np.ndarray:
    """Steeper about one half, so that a sum of probabilities measures a length."""
    return np.clip(2 * probability - 0.5, 0, 1)


def nearest_segment(wall: Wall, points: np.ndarray) -> np.ndarray:
    """For points (n, 2), the index in SPANS of the segment beside each, or -1 at the cap."""
    middle = (wall.inner + wall.outer) / 2
    steps = (middle[1:] + middle[:-1]) / 2
    segment_of_step = np.full(len(steps), -1)
    for index, (first, last) in enumerate(SPANS):
        segment_of_step[first:last] = index
    return segment_of_step[((steps**2).sum(1) - 2 * points @ steps.T).argmin(1)]
