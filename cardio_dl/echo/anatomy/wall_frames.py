"""The dataset that segmenters train on: each drawn frame with its reference masks."""

import tempfile

import numpy as np
import torch

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.cache import FOLDER
from cardio_dl.core.parallel import parallel_map
from cardio_dl.echo.anatomy import framing
from cardio_dl.echo.anatomy.chambers import STRUCTURES
from cardio_dl.echo.anatomy.masks import drawn_masks, read_structures
from cardio_dl.echo.anatomy.recordings import cycle_frames
from cardio_dl.echo.anatomy.walls import masks_in_scan
from cardio_dl.ultrasound.scans import read_scan
from cardio_dl.ultrasound.sector import SCAN_SIZE

# A zooming network has to find the ventricle too, so this share of its frames are shown whole.
_SHARE_UNZOOMED = 0.2


class WallFrames:
    """(frame, masks), as (1, size, size) and (structures, size, size) in [0, 1].

    `Segmenter` explains the settings.
    """

    def __init__(
        self,
        cohort: Cohort,
        training: bool,
        size: int = 128,
        zoom: bool = False,
        keep_layout: bool = False,
        chambers: bool = False,
    ) -> None:
        def paired(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
            scan, (drawn, masks) = read_scan(sample.path), drawn_masks(sample)
            frames = scan.frames[cycle_frames(sample, scan)[drawn]]
            walls = masks_in_scan(masks, scan)
            box = framing.layout_box(scan) if keep_layout else framing.WHOLE_SCAN
            if zoom:
                box = framing.box_around(walls.max(0) > 127)
                box = framing.with_atrium(box) if chambers else box
            if not chambers:
                return np.stack([frames, walls], 1), box
            known = read_structures(sample)
            planes = (masks_in_scan(known[name][drawn], scan) for name in STRUCTURES)
            return np.stack([frames, *planes], 1), box

        self.size, self.unzoomed = size, _SHARE_UNZOOMED * zoom * training
        self.boxes: list[np.ndarray] = []
        # The pixels lie in a file, so that memory does not grow with the cohort.
        with tempfile.TemporaryFile(dir=(folder := FOLDER.get()) and folder.parent) as file:
            masked = [sample for sample in cohort if sample.mask]
            for pixels, box in parallel_map(paired, masked, "Preparing frames"):
                file.write(pixels.tobytes())
                self.boxes += [box] * len(pixels)
            file.flush()
            if self.boxes:
                shape = (len(self), pixels.shape[1], SCAN_SIZE, SCAN_SIZE)
                self.pairs = np.memmap(file, np.uint8, "r", shape=shape)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        whole = self.unzoomed and torch.rand(()) < self.unzoomed
        box = framing.WHOLE_SCAN if whole else self.boxes[index]
        planes = framing.crop(self.pairs[index], box, self.size) * np.float32(1 / 255)
        return planes[:1], planes[1:]
