"""What a person needs to check a verdict: outlined key frames, and areas over time."""

import logging
from dataclasses import dataclass

import cv2
import numpy as np

from cardio_dl.doppler.clip import DopplerClip

log = logging.getLogger(__name__)

MAX_SHOWN = 8
SIDE = 400  # of a picture, in pixels
FLOW_OUTLINE, JET_OUTLINE = (255, 255, 255), (255, 60, 255)


@dataclass(frozen=True)
class Review:
    key_frames: np.ndarray
    # The frames drawn: evenly spaced key frames, and the one with the largest jet.
    shown: np.ndarray
    # uint8 RGB, (shown, height, width, 3). They hold the sector alone, without the screen's text.
    pictures: np.ndarray
    # Fractions of the sector, (frames,).
    flow_area: np.ndarray
    jet_area: np.ndarray
    fps: float | None

    @property
    def peak(self) -> int:
        return _peak(self.flow_area, self.jet_area)

    def picture(self) -> np.ndarray:
        """The frame with the largest jet."""
        return self.pictures[self.shown.searchsorted(self.peak)]


def review(clip: DopplerClip, key_frames: np.ndarray) -> Review:
    areas = clip.area(clip.flow.mask), clip.area(clip.flow.jet)
    spaced = key_frames[np.linspace(0, len(key_frames) - 1, MAX_SHOWN - 1).round().astype(int)]
    shown = np.union1d(spaced, _peak(*areas))
    pictures = [_outlined(clip, index) for index in shown]
    return Review(key_frames, shown, np.stack(pictures), *areas, clip.fps)


def checked_flow(seen: Review, name: str) -> dict[str, float]:
    """The flow's peak area, for a model that gives a verdict with or without any."""
    if not (peak := float(seen.flow_area.max())):
        log.warning("No colour flow was found in %r. Treat its verdict with suspicion.", name)
    return {"flow_area_peak": peak}


def _peak(flow_area: np.ndarray, jet_area: np.ndarray) -> int:
    return int(np.argmax(jet_area if jet_area.any() else flow_area))


def _outlined(clip: DopplerClip, index: int) -> np.ndarray:
    sector, flow, jet = clip.sector, clip.flow.mask[index], clip.flow.jet[index]
    left, top, width, height = cv2.boundingRect(sector.view(np.uint8))
    scale = SIDE / max(width, height)

    def fitted(image: np.ndarray) -> np.ndarray:
        inside = cv2.copyTo(image, sector.view(np.uint8))[top : top + height, left : left + width]
        return cv2.resize(inside, None, fx=scale, fy=scale)

    picture = fitted(clip.frames[index])
    for mask, colour in ((flow, FLOW_OUTLINE), (jet, JET_OUTLINE)):
        outlines, _ = cv2.findContours(
            fitted(mask.view(np.uint8)), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        cv2.drawContours(picture, outlines, -1, colour, 1, cv2.LINE_AA)
    return picture
