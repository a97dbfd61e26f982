"""A network's wall maps: placing them on other grids, scoring them and drawing them."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from cardio_dl.cohorts.segments import SEGMENTS, View
from cardio_dl.echo.anatomy import chambers
from cardio_dl.echo.anatomy.contour import nearest_segment, trace_wall, without_islands
from cardio_dl.echo.anatomy.framing import box_around, box_map, crop
from cardio_dl.ultrasound.sector import SCAN_SIZE, Scan, warp


@dataclass(frozen=True)
class WallMaps:
    """The probability of wall, as 0 to 255, in a box of some frames of a scan."""

    # (frames, size, size), uint8.
    maps: np.ndarray
    box: np.ndarray
    # The same for each of `chambers.STRUCTURES`, if the network outlines them.
    chambers: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def to_scan(self) -> np.ndarray:
        return box_map(self.box, self.maps.shape[-1])

    @property
    def muscle(self) -> np.ndarray:
        """The maps as probabilities."""
        return self.maps / np.float32(255)

    @property
    def confidence(self) -> float:
        """The mean probability of what is taken for muscle: 1 for a crisp mask."""
        probabilities = self.muscle
        return float((probabilities**2).sum() / (probabilities.sum() + 1e-9))

    def in_scan(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 2) of the maps, in the scan's pixels."""
        return points * self.to_scan[0, 0] + self.to_scan[:2, 2]

    def around(self) -> np.ndarray:
        """The box in the scan that frames all these walls, or their own box if there are none."""
        seen = self.muscle.max(0) > 0.5
        if not seen.any():
            return self.box
        return box_around(seen) * self.box[2] / len(seen) + (*self.box[:2], 0)

    def on_grid(self, scan: Scan, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
        """Boolean masks of the wall and the chambers, on a grid that covers the source frame."""
        to_maps = np.linalg.inv(scan.to_grid(shape) @ self.to_scan)
        masks = {"wall": np.stack([warp(wall, to_maps, shape) > 127 for wall in self.maps])}
        masks |= {name: np.zeros_like(masks["wall"]) for name in self.chambers}
        for frame in range(len(self.maps)) if self.chambers else ():
            maps = {name: warp(own[frame], to_maps, shape) for name, own in self.chambers.items()}
            for name, mask in chambers.closed(maps).items():
                masks[name][frame] = mask
        return masks

    def steadied(self) -> WallMaps:
        """For consecutive frames."""
        steady = {name: chambers.steadied(maps) for name, maps in self.chambers.items()}
        return WallMaps(chambers.steadied(self.maps), self.box, steady)

    def volume(self, frame: int = 0) -> float:
        """The cavity's, in the scan's pixels cubed. NaN if no wall can be traced round it."""
        if not (wall := trace_wall(around := self.muscle[frame])):
            return np.nan
        if self.chambers:
            cavity = without_islands(self.chambers["cavity"][frame] / np.float32(255))
        else:
            cavity = chambers.inside(wall, len(around))
        return chambers.disc_volume(cavity, wall) * self.to_scan[0, 0] ** 3


def masks_in_scan(masks: np.ndarray, scan: Scan) -> np.ndarray:
    """Boolean masks that cover the source frame, as 0 to 255 in the scan's square pixels."""
    to_grid = scan.to_grid(masks.shape[1:])
    shape = (SCAN_SIZE, SCAN_SIZE)
    return np.stack([warp(mask.astype(np.uint8) * 255, to_grid, shape) for mask in masks])


def overlap(found: np.ndarray, reference: np.ndarray, scan: Scan, view: View) -> dict[str, float]:
    """IoU and Dice of boolean masks, for the wall and for each segment, averaged over frames.

    Frames whose reference is not drawn are left out. A pixel belongs to the segment of the
    reference wall that lies nearest to it.
    """
    to_scan = np.linalg.inv(scan.to_grid(reference.shape[1:]))
    ious: dict[str, list[float]] = {}
    for ours, theirs, square in zip(found, reference, masks_in_scan(reference, scan)):
        if not theirs.any():
            continue
        rows, columns = np.nonzero(ours | theirs)
        agreed = (ours & theirs)[rows, columns]
        regions = {"": np.ones(len(rows), bool)}
        if wall := trace_wall(square / 255):
            points = np.column_stack([columns, rows, np.ones(len(rows))]) @ to_scan[:2].T
            nearest = nearest_segment(wall, points)
            regions |= {f"_{s.key}": nearest == i for i, s in enumerate(SEGMENTS[view])}
        for suffix, region in regions.items():
            if region.any():
                ious.setdefault(suffix, []).append(agreed[region].mean())
    iou = {f"iou{suffix}": np.array(values) for suffix, values in ious.items()}
    dice = {name.replace("iou", "dice", 1): 2 * v / (1 + v) for name, v in iou.items()}
    return {name: float(values.mean()) for name, values in (iou | dice).items()}


def outlined(frame: np.ndarray, found: np.ndarray, reference: np.ndarray | None) -> np.ndarray:
    """An RGB zoom on a scan's frame: the found wall in orange, the reference in blue.

    Both walls are 0 to 255 in the scan's pixels.
    """
    walls = [(found, (255, 160, 40))]
    if reference is not None:
        walls.insert(0, (reference, (70, 170, 255)))
    seen = np.max([wall for wall, _ in walls], 0) > 127
    box = box_around(seen if seen.any() else ~seen)
    picture = cv2.cvtColor(crop(frame[None], box, 320)[0], cv2.COLOR_GRAY2RGB)
    for wall, colour in walls:
        inside = (crop(wall[None], box, 320)[0] > 127).view(np.uint8)
        edges, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, edges, -1, colour, 1, cv2.LINE_AA)
    return picture
