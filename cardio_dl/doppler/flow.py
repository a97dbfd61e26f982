"""Which pixels of a colour clip are blood flow, and which of those are a turbulent jet.

Three other things on the screen have colour. Tinted B-mode's colour is a function of its
brightness. The colour bar, colour box and logos do not change. Traces and text are thin.
"""

from dataclasses import dataclass

import cv2
import numpy as np

MIN_CHROMA = 15  # distance in the (Cr, Cb) plane, of 255, from both grey and the tint
VIVID_CHROMA = 28
MIN_LUMA = 12  # colour means nothing in a darker pixel
MIN_TURBULENCE = 0.07  # circular variance of hue; 0.07 is a spread of about 22 degrees
SAMPLED_FRAMES = 15  # the tint and the overlays are estimated from this many frames


@dataclass(frozen=True)
class Flow:
    """Per-pixel maps, each (frames, height, width)."""

    # Boolean: all coloured flow, and its turbulent part.
    mask: np.ndarray
    jet: np.ndarray
    # +1 for red and yellow (toward the probe), and -1 for blue and cyan (away).
    toward: np.ndarray
    # From 0 for one hue in a pixel's neighbourhood to 1 for an even mosaic.
    turbulence: np.ndarray
    # The B-mode's brightness, uint8.
    luma: np.ndarray


def find_flow(frames: np.ndarray) -> Flow:
    """Separate the flow in uint8 RGB frames, (frames, height, width, 3)."""
    colours = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2YCrCb) for frame in frames])
    sampled = colours[np.linspace(0, len(frames) - 1, min(len(frames), SAMPLED_FRAMES), dtype=int)]
    usual = np.sort(sampled, axis=0)[len(sampled) // 2]
    steady = sum(cv2.inRange(cv2.absdiff(f, usual), (0, 0, 0), (9, 9, 9)) // 255 for f in sampled)
    steady = steady >= 0.8 * len(sampled)
    tint = _tint(sampled[:, ~steady].reshape(-1, 3))
    overlay = cv2.dilate(
        (steady & (_colourfulness(usual, tint) > MIN_CHROMA)).view(np.uint8), None
    ).view(bool)

    side = max(frames.shape[1:3])
    line, window = _odd(side / 100), max(_odd(side / 60), 5)
    maps = [_frame_flow(frame, tint, overlay, line, window) for frame in colours]
    mask, jet, toward, turbulence = map(np.stack, zip(*maps))
    return Flow(mask, jet, toward, turbulence, np.ascontiguousarray(colours[..., 0]))


def _tint(pixels: np.ndarray) -> np.ndarray:
    """The B-mode's (Cr, Cb) at each brightness, (2, 256), from (n, 3) YCrCb pixels.

    The curve starts at black and is followed upward. Each band of brightness moves it to the
    median of the pixels that lie near where it is heading, so flow cannot pull it away.
    """
    pixels = pixels[:: len(pixels) // 60_000 + 1]
    bands, width = pixels[:, 0] // 8, 8
    curve, heading = [np.full(2, 128.0)], np.zeros(2)
    for band in range(256 // width):
        chroma = pixels[bands == band, 1:]
        heading = heading / 2
        for reach in (14, 7):
            near = chroma[np.abs(chroma - (curve[-1] + heading)).max(1) <= reach]
            if len(near) >= 10:
                heading = np.median(near, axis=0) - curve[-1]
        curve.append(curve[-1] + heading)
    centres = np.r_[0, np.arange(width / 2, 256, width)]
    table = [np.interp(np.arange(256), centres, channel) for channel in np.transpose(curve)]
    return np.round(table).clip(0, 255).astype(np.uint8)


def _colourfulness(frame: np.ndarray, tint: np.ndarray) -> np.ndarray:
    """A YCrCb frame's least distance from grey or from the tint, either as it is or blurred.

    The blur removes the false colour of dithering, and of video's half-resolution chroma.
    """
    distances = []
    for view in (frame, cv2.blur(frame, (3, 3))):
        luma, red, blue = cv2.split(view)
        for red0, blue0 in ((128.0, 128.0), [cv2.LUT(luma, channel) for channel in tint]):
            offsets = cv2.absdiff(red, red0), cv2.absdiff(blue, blue0)
            distances.append(np.hypot(*(d.astype(np.float32) for d in offsets)))
    return np.min(distances, axis=0) * (frame[..., 0] >= MIN_LUMA)


def _frame_flow(
    frame: np.ndarray, tint: np.ndarray, overlay: np.ndarray, line: int, window: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    colourfulness = _colourfulness(frame, tint) * ~overlay
    coloured = colourfulness > MIN_CHROMA
    # A majority vote drops thin lines and fills the grey specks of a mosaic.
    mask = cv2.medianBlur(coloured.view(np.uint8), line)
    mask = _morph(_morph(mask, cv2.MORPH_OPEN, line), cv2.MORPH_CLOSE, window + 2)
    # Compression leaves faintly coloured blocks, so each patch must be vivid somewhere.
    count, patches = cv2.connectedComponents(mask)
    vivid = np.bincount(patches[colourfulness > VIVID_CHROMA], minlength=count) >= line
    vivid[0] = False
    mask = vivid.take(patches)

    red, blue = (frame[..., channel].astype(np.float32) - 128 for channel in (1, 2))
    counted = (coloured & mask).astype(np.float32)
    weight = counted / (np.hypot(red, blue) + 1e-6)
    box = (window, window)
    agreement = np.hypot(cv2.blur(red * weight, box), cv2.blur(blue * weight, box))
    turbulence = (1 - (agreement + 1e-6) / (cv2.blur(counted, box) + 1e-6)).clip(0, 1) * mask
    # Where red meets blue, smooth flow looks turbulent along a seam as wide as the window.
    mosaic = _morph((turbulence > MIN_TURBULENCE).view(np.uint8), cv2.MORPH_CLOSE, window)
    jet = _morph(mosaic, cv2.MORPH_OPEN, window + 2) & mask
    toward = (np.sign(red - blue) * counted).astype(np.int8)
    return mask, jet.view(bool), toward, turbulence.astype(np.float16)


def _morph(mask: np.ndarray, operation: int, size: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    return cv2.morphologyEx(mask, operation, disc)


def _odd(size: float) -> int:
    return max(int(size) | 1, 3)
