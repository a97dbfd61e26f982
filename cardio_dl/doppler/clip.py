"""A colour Doppler clip made ready for every model: its frames, sector and flow."""

from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cardio_dl.doppler.flow import Flow, find_flow
from cardio_dl.errors import Rejected
from cardio_dl.ultrasound.sector import find_sector

MAX_SIDE = 400  # larger frames are shrunk to this many pixels
# A clip has flow if it covers this much of the sector in some frame. Compression and ECG traces
# colour less than this.
MIN_FLOW = 0.0075


@dataclass(frozen=True)
class DopplerClip:
    frames: np.ndarray  # uint8 RGB, (frames, height, width, 3), with square pixels
    sector: np.ndarray  # boolean, (height, width): the ultrasound field, without text or colour bar
    flow: Flow
    fps: float | None

    def area(self, mask: np.ndarray) -> np.ndarray:
        """The fraction of the sector that each frame of `mask` covers."""
        return np.array([np.count_nonzero(frame) for frame in mask]) / self.sector.sum()


def prepare_clip(frames: np.ndarray, fps: float | None = None, aspect: float = 1.0) -> DopplerClip:
    """`frames` are uint8 RGB, and `aspect` is a pixel's height over its width."""
    height, width = frames.shape[1] * aspect, frames.shape[2]
    scale = min(1.0, MAX_SIDE / max(height, width))
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    frames = np.stack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames])
    flow = find_flow(frames)
    sector = _sector(flow)
    enough = max(np.count_nonzero(mask & sector) for mask in flow.mask) >= MIN_FLOW * sector.sum()
    flow = replace(flow, mask=flow.mask & sector & enough, jet=flow.jet & sector & enough)
    return DopplerClip(frames, sector, flow, fps)


def _sector(flow: Flow) -> np.ndarray:
    outlines = [find_sector(flow.luma)]
    # Flow changes far more than tissue does, and would pass for the whole sector of a quiet clip.
    reach = cv2.dilate(flow.mask.any(0).view(np.uint8), None, iterations=4)
    with suppress(Rejected):
        outlines.append(find_sector(np.where(reach, flow.luma[0], flow.luma)))
    hull = cv2.convexHull(np.vstack(outlines).round().astype(np.int32))
    return cv2.fillConvexPoly(np.zeros(reach.shape, np.uint8), hull, 1).view(bool)
