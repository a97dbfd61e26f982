"""From a file to an upright apical scan, or to the reason why it holds none."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.core.cache import cache
from cardio_dl.core.network import Network
from cardio_dl.core.pipeline import Prediction
from cardio_dl.echo.anatomy.finder import finder_network
from cardio_dl.echo.anatomy.framing import box_around
from cardio_dl.echo.anatomy.sighting import OTHERS, PREVIEWS, SURE, Sighting, sight
from cardio_dl.errors import Rejected
from cardio_dl.io.clips import read_clip
from cardio_dl.io.frames import Clip, spread
from cardio_dl.ultrasound.sector import SCAN_SIZE, Scan, cut_scan, find_sector
from cardio_dl.ultrasound.timing import fields, lit_frames

# A view that a user or a tag states holds, unless the other one is this many times likelier.
_OVERRULING = 20
_APICAL_ONLY = "Only plain apical views, A4C and A2C, can be measured."


@dataclass(frozen=True)
class Recording:
    """A clip, and what the heart finder makes of it."""

    clip: Clip
    sighting: Sighting
    # The frames that are not blank.
    lit: np.ndarray

    @classmethod
    def read(cls, path: Path, finder: Network) -> Recording:
        clip = read_clip(path, previews=PREVIEWS)
        lit = lit_frames(clip.frames)
        sector = find_sector(clip.frames, lit)
        if clip.previews is not None:
            shown = np.isin(spread(len(clip.frames), PREVIEWS)[: len(clip.previews)], lit)
            clip = replace(clip, previews=clip.previews[shown] if shown.any() else clip.previews)
        return cls(clip, sight(finder, clip, sector), lit)

    def seen(self, stated: str | None = None) -> str:
        """`a4c`, `a2c` or a key of OTHERS."""
        if self.clip.tagged in OTHERS:
            return str(self.clip.tagged)
        if (seen := self.sighting.seen) in OTHERS or not (stated := stated or self.clip.tagged):
            return seen
        chances = self.sighting.probabilities
        return seen if chances[seen] > _OVERRULING * chances[stated] else str(stated)

    def view(self, stated: str | None = None) -> View:
        if (seen := self.seen(stated)) in OTHERS:
            source = (
                "Its DICOM tags say that this shows"
                if self.clip.tagged in OTHERS
                else "This seems to show"
            )
            raise Rejected(
                f"{source} {OTHERS[seen]}. {_APICAL_ONLY}",
                {"view": "other"},
            )
        if self.sighting.sureness < SURE:
            raise Rejected(f"This is not clearly an apical view. {_APICAL_ONLY}", {"view": "other"})
        chances = self.sighting.probabilities
        if not (stated or self.clip.tagged) and chances[seen] < SURE * sum(
            map(chances.__getitem__, View)
        ):
            raise Rejected(
                "It is unclear which apical view this is. If you know, say so with --view.",
                {"view": seen},
            )
        return View(seen)

    def turned(self, frames: np.ndarray) -> np.ndarray:
        """(frames, height, width) brought upright, or back again."""
        return np.flip(frames, tuple(axis + 1 for axis in self.sighting.flip))

    def scan(self, frames: np.ndarray) -> tuple[Scan, np.ndarray | None]:
        """Some of the clip's frames upright, and the box around their ventricle if one was found.

        The ventricle counts as sector, since an apex in a dark near field hardly flickers.
        """
        backwards = np.isin([1, 0], self.sighting.flip)
        last = np.array(frames.shape[:0:-1]) - 1
        sector, ventricle = (
            np.where(backwards, last - points, points)
            for points in (self.sighting.sector, self.sighting.ventricle)
        )
        outline = cv2.convexHull(np.vstack([sector, ventricle]).astype(np.float32))[:, 0]
        clip = self.clip
        scan = cut_scan(self.turned(frames), clip.fps, clip.aspect, clip.spacing, outline)
        if not len(ventricle):
            return scan, None
        corners = cv2.transform(ventricle[None], np.linalg.inv(scan.to_grid(scan.source_shape))[:2])
        drawn = cv2.fillPoly(
            np.zeros((SCAN_SIZE, SCAN_SIZE), np.uint8), corners.astype(np.int32), 1
        )
        return scan, box_around(drawn)

    def pictures(self) -> tuple[np.ndarray, np.ndarray]:
        """The lit frames, or their fields if interlaced, and the time of each in frames."""
        frames = self.clip.frames
        frames = frames if len(self.lit) == len(frames) else frames[self.lit]
        pictures = fields(frames, self.sighting.sector)
        each = len(pictures) // len(frames)
        return pictures, (self.lit[:, None] + np.arange(each) / each).ravel()


def check_view(sample: Sample, wanted: View) -> None:
    """For the methods that read a clip as it lies: it must show that view, upright."""
    view, flip = recognised(sample.path, sample.view)
    if view != wanted:
        raise wrong_view(view, wanted)
    if flip:
        raise Rejected(
            "The clip is mirrored or apex down. Turn it so that the apex is on top and the left "
            "ventricle on the right, or use echo-mi, which turns it itself.",
            {"view": view.value},
        )


def wrong_view(view: str, wanted: str, found: Prediction | None = None) -> Rejected:
    reason = f"This model judges {wanted.upper()}, and this is {view.upper()}."
    columns = {"view": str(view)} | (found.measurements if found else {})
    return Rejected(reason, columns, found and found.detail and [found.detail])


@cache
def recognised(path: Path, stated: str | None) -> tuple[View, tuple[int, ...]]:
    """The view by the shipped finder, and the axes that would bring the clip upright."""
    recording = Recording.read(path, finder_network())
    return recording.view(stated), recording.sighting.flip
