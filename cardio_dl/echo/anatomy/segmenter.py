"""A network that finds the left ventricle's wall, or outlines the left heart's chambers."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.views import view_of
from cardio_dl.core.cache import cache
from cardio_dl.core.model_folder import counterpart
from cardio_dl.core.network import sigmoid
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.pipeline import Prediction
from cardio_dl.echo.anatomy import framing
from cardio_dl.echo.anatomy.chambers import STRUCTURES, agreement
from cardio_dl.echo.anatomy.contour import without_islands
from cardio_dl.echo.anatomy.masks import drawn_masks, read_masks, read_structures
from cardio_dl.echo.anatomy.recordings import check_recordings, cycle_frames
from cardio_dl.echo.anatomy.walls import WallMaps, masks_in_scan, outlined, overlap
from cardio_dl.errors import InputError
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace
from cardio_dl.ultrasound.scans import read_scan
from cardio_dl.ultrasound.sector import SCAN_SIZE, Scan, warp


@dataclass(kw_only=True)
class Segmenter(NetworkPipeline):
    """Its network maps frames, (batch, 1, size, size) in [0, 1], to each structure's logits.

    It is shown the whole scan or, with `inputs.keep_layout`, a `framing.layout_box`. With
    `inputs.zoom` it finds the ventricle first, and then segments a crop around it.
    It has one output, the wall, or with `inputs.chambers` one for each of `chambers.STRUCTURES`.
    """

    module = "cardio_dl.SegmentationModule"
    default_inputs: ClassVar[dict[str, Any]] = {
        "size": 128,
        "zoom": False,
        "keep_layout": False,
        "chambers": False,
    }
    learned = ("inner_scores",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(size := self.inputs["size"], int) or size < 64 or size % 32:
            raise InputError("inputs.size must be a multiple of 32, and 64 or more.")
        # IoU and Dice on inner validation, for the wall and for each segment.
        self.inner_scores: dict[str, float] = {}

    def select(self, cohort: Cohort) -> Cohort:
        needed = self.inputs["chambers"]
        return cohort.where(lambda s: s.mask and (not needed or "structures" in s.extras))

    def learns_from(self, cohort: Cohort) -> Cohort:
        return self.select(cohort)

    def check(self, cohort: Cohort) -> None:
        check_recordings(cohort)

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        if not len(cohort):
            if first := counterpart(self):  # With nothing to learn from, that serves as it is.
                self.graphs, self.weights = first.graphs, first.weights
                return None
            masks = "masks of the chambers" if self.inputs["chambers"] else "wall masks"
            raise InputError(
                f"No training sample of {cohort.name} has {masks}, which a segmenter learns "
                "from. Add masks, or a dataset that has them with extra.name= and extra.root=."
                + " Or name a model that has such a network: init_from has none."
                * bool(self.training.get("init_from"))
            )
        from cardio_dl.echo.anatomy.wall_frames import WallFrames

        module, _ = self.fit_network(cohort, partial(WallFrames, **self.inputs), workspace)
        validation = module.trainer.datamodule.cohorts["val"].samples
        scores = [*parallel_map(self._overlap, validation)]
        for name in sorted({name for score in scores for name in score}):
            self.inner_scores[name] = float(np.mean([s[name] for s in scores if name in s]))
        return self.inner_scores.get("iou")

    def task(self) -> tuple[Any, ...]:
        return self.kind, self.inputs

    def locate(self, scan: Scan, near: np.ndarray | None = None) -> np.ndarray:
        """The box in which this network looks at a scan. `near` frames the ventricle, if known."""
        if not self.inputs["zoom"]:
            return framing.layout_box(scan) if self.inputs["keep_layout"] else framing.WHOLE_SCAN
        if near is None:
            spread = np.unique(np.linspace(0, len(scan.frames) - 1, 4).astype(int))
            near = self.walls(scan.frames[spread], framing.WHOLE_SCAN).around()
        return framing.with_atrium(near) if self.inputs["chambers"] else near

    def walls(self, frames: np.ndarray, box: np.ndarray) -> WallMaps:
        """The wall within `box` in frames of a scan. Among chambers, that is the myocardium."""
        images = framing.crop(frames, box, self.inputs["size"]) * np.float32(1 / 255)
        found = sigmoid(self.graphs["network"](images[:, None]))
        maps = [
            np.stack([cv2.convertScaleAbs(without_islands(one), alpha=255) for one in own])
            for own in found.swapaxes(0, 1)
        ]
        chambers = dict(zip(STRUCTURES, maps)) if self.inputs["chambers"] else {}
        return WallMaps(chambers.get("myocardium", maps[0]), box, chambers)

    @cache
    def cycle_walls(self, sample: Sample) -> WallMaps:
        """The wall in the sample's cycle, or in every frame if it names none."""
        scan = read_scan(sample.path)
        return self.walls(scan.frames[cycle_frames(sample, scan)], self.locate(scan))

    def predict(self, sample: Sample) -> Prediction:
        return Prediction(detail=self.cycle_walls(sample))

    def segment(self, path: Path) -> dict[str, Any]:
        scan = read_scan(path)
        return self.masks(scan, self.locate(scan), self.inputs["chambers"])

    def masks(self, scan: Scan, box: np.ndarray, steady: bool) -> dict[str, Any]:
        """Each structure as 0 or 1, in every frame and on the source's own pixels."""
        walls = self.walls(scan.frames, box)
        walls = walls.steadied() if steady else walls
        return {
            n: mask.view(np.uint8) for n, mask in walls.on_grid(scan, scan.source_shape).items()
        }

    def score(self, sample: Sample, prediction: Prediction) -> dict[str, float]:
        """Needs nothing of `prediction`, so that enclosing pipelines can pass on their own."""
        return self._overlap(sample) if sample.mask else {}

    @cache
    def _overlap(self, sample: Sample) -> dict[str, float]:
        scan, reference = read_scan(sample.path), read_masks(sample)
        found = self.cycle_walls(sample).on_grid(scan, reference.shape[1:])
        if not (self.inputs["chambers"] and "structures" in sample.extras):
            return overlap(found["wall"], reference, scan, view_of(sample))
        drawn = read_structures(sample)
        steps = scan.to_grid(reference.shape[1:]).diagonal()[:2]
        pixel = scan.spacing / steps if scan.spacing else None
        each = [
            agreement({n: found[n][t] for n in STRUCTURES}, {n: drawn[n][t] for n in drawn}, pixel)
            for t in np.flatnonzero(reference.any((1, 2)))
        ]
        scores = {n: float(np.mean([one[n] for one in each if n in one])) for n in each[0]}
        scores |= overlap(found["myocardium"], reference, scan, view_of(sample))
        return scores | self._ejection(sample)

    def _ejection(self, sample: Sample) -> dict[str, float]:
        """EF from our outlines of an end-diastolic still and its partner, and from their masks."""
        if not (partner := sample.extras.get("end_systole")):
            return {}
        volumes = []
        for one in (sample, replace(sample, path=partner[0], mask=partner[1])):
            scan = read_scan(one.path)
            drawn = {name: masks_in_scan(m, scan) for name, m in read_structures(one).items()}
            reference = WallMaps(drawn["myocardium"], framing.WHOLE_SCAN, drawn)
            volumes.append([self.cycle_walls(one).volume(), reference.volume()])
        ours, theirs = (100 - 100 * np.divide(volumes[1], volumes[0])).tolist()
        return {"ef": ours, "ef_of_masks": theirs, "ef_error": abs(ours - theirs)}

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray:
        """The first frame whose reference is drawn, or the cycle's first if there is none."""
        scan, walls = read_scan(sample.path), self.cycle_walls(sample)
        at, reference = 0, None
        if sample.mask:
            drawn, masks = drawn_masks(sample)
            at, reference = drawn[0], masks_in_scan(masks[:1], scan)[0]
        found = warp(walls.maps[at], np.linalg.inv(walls.to_scan), (SCAN_SIZE, SCAN_SIZE))
        return outlined(scan.frames[cycle_frames(sample, scan)[at]], found, reference)
