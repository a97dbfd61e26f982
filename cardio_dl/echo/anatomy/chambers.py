"""The cavity, myocardium and atrium as CAMUS draws them: their shapes, volume and scores."""

from collections.abc import Mapping

import cv2
import numpy as np

from cardio_dl.echo.anatomy.contour import APEX, Wall

STRUCTURES = ("cavity", "myocardium", "atrium")
_DISCS = 20


def one_piece(mask: np.ndarray) -> np.ndarray:
    """The largest piece of a boolean mask, without holes."""
    pieces, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(pieces, key=cv2.contourArea)[-1:]
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), largest, -1, 1, cv2.FILLED) > 0


def closed(maps: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """One frame's maps of STRUCTURES, 0 to 255, as boolean shapes that do not overlap.

    The cavity and the atrium are one solid piece each, and so is the ventricle with its wall.
    """
    cavity, myocardium, atrium = (maps[name].astype(np.int16) for name in STRUCTURES)
    ventricle = one_piece((cavity + myocardium > 127) & (cavity + myocardium > atrium))
    blood = one_piece(ventricle & (cavity > myocardium))
    shapes = blood, ventricle & ~blood & (myocardium > 0), one_piece(atrium > 127) & ~ventricle
    return dict(zip(STRUCTURES, shapes))


def steadied(maps: np.ndarray) -> np.ndarray:
    """The median of each frame's map and its neighbours'. It removes flicker, and blurs no edge."""
    padded = np.concatenate([maps[:1], maps, maps[-1:]])
    before, after = padded[:-2], padded[2:]
    return np.clip(maps, np.minimum(before, after), np.maximum(before, after))


def inside(wall: Wall, size: int) -> np.ndarray:
    """The cavity that a wall holds, (size, size) in [0, 1], for a network that outlines none."""
    corners = np.round((wall.inner * 3 + 1) * 16).astype(np.int32)
    large = cv2.fillPoly(np.zeros((3 * size, 3 * size), np.uint8), [corners], 255, shift=4)
    return cv2.resize(large, (size, size), interpolation=cv2.INTER_AREA) / np.float32(255)


def disc_volume(cavity: np.ndarray, wall: Wall) -> float:
    """Simpson's single-plane volume, in pixels cubed: V = sum of pi/4 d^2 h over 20 discs.

    `cavity` is (height, width) in [0, 1]. The discs are stacked from the middle of the mitral
    annulus, which `wall` gives in the same pixels, to the apex.
    """
    rows, columns = np.nonzero(cavity > 0.25)
    weights = np.minimum(2 * cavity[rows, columns] - 0.5, 1)
    base = (wall.inner[0] + wall.inner[-1]) / 2
    axis = wall.inner[APEX] - base
    height = float(np.linalg.norm(axis)) / _DISCS
    place = (np.c_[columns, rows] - base) @ axis / (_DISCS * height**2)
    # A pixel is shared between the discs that it straddles.
    edges = np.arange(-_DISCS // 4, _DISCS + _DISCS // 4)[:, None]
    areas = np.diff(np.clip((edges - place) * height + 0.5, 0, 1) @ weights)
    return float(np.pi / 4 * (areas**2).sum() / height)


def agreement(
    found: Mapping[str, np.ndarray], reference: Mapping[str, np.ndarray], pixel: np.ndarray | None
) -> dict[str, float]:
    """Dice and Hausdorff distance as Leclerc et al. 2019 score them, for one frame's STRUCTURES.

    `pixel` is a pixel's width and height in millimetres. The epicardium is cavity and myocardium.
    """
    scores = {}
    both = [{**one, "epicardium": one["cavity"] | one["myocardium"]} for one in (found, reference)]
    for name in (*STRUCTURES, "epicardium"):
        ours, theirs = (one[name] for one in both)
        if theirs.any():
            scores[f"dice_{name}"] = 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum())
        if theirs.any() and ours.any() and pixel is not None and name != "myocardium":
            gaps = np.linalg.norm((_border(ours)[:, None] - _border(theirs)) * pixel, axis=-1)
            scores[f"hausdorff_{name}"] = max(gaps.min(0).max(), gaps.min(1).max())
    return {name: float(value) for name, value in scores.items()}


def _border(mask: np.ndarray) -> np.ndarray:
    pieces, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.concatenate(pieces).reshape(-1, 2)
