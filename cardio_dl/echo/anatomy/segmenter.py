"""A network that finds the left ventricle's wall."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.splits import inner_split
from cardio_dl.cohorts.views import view_of
from cardio_dl.core.cache import cached
from cardio_dl.core.network import Network, export
from cardio_dl.core.parallel import map_chunks, parallel_map
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.echo.anatomy import framing
from cardio_dl.echo.anatomy.contour import without_islands
from cardio_dl.echo.anatomy.masks import drawn_masks, read_masks
from cardio_dl.echo.anatomy.wall_frames import check_recordings, cycle_frames, wall_frames
from cardio_dl.echo.anatomy.walls import WallMaps, masks_in_scan, outlined, overlap
from cardio_dl.errors import InputError
from cardio_dl.training.recipes import Recipe, named_network
from cardio_dl.training.workspace import Workspace
from cardio_dl.ultrasound.scans import read_scan
from cardio_dl.ultrasound.sector import SCAN_SIZE, Scan, warp


@dataclass(frozen=True, kw_only=True)
class WallRecipe(Recipe):
    """How a segmenter is trained and shown its frames: `model.recipe` in config."""

    size: int
    dice_weight: float = 0.0
    augment: bool = False
    # The share of augmented frames that are changed only a little.
    gentle: float = 0.0
    # See `framing.layout_box`. Otherwise the network is shown the whole scan.
    keep_layout: bool = False
    # Find the ventricle first, then segment a crop around it.
    zoom: bool = False


@dataclass(kw_only=True)
class Segmenter(Pipeline):
    """`model` names an `nn.Module` as `network`, with its arguments and its `recipe`."""

    revision: ClassVar[int] = 2

    model: dict[str, Any]

    def __post_init__(self) -> None:
        self.recipe = WallRecipe.of(self.model.get("recipe", {}), "a segmenter", "fast")
        if not isinstance(self.recipe.size, int) or self.recipe.size < 64 or self.recipe.size % 32:
            raise InputError("model.recipe.size must be a multiple of 32, and 64 or more.")
        # IoU and Dice on inner validation, for the wall and for each segment.
        self.inner_scores: dict[str, float] = {}

    def select(self, cohort: Cohort) -> Cohort:
        return cohort.where(lambda sample: sample.mask)

    def learns_from(self, cohort: Cohort) -> Cohort:
        return self.select(cohort)

    @property
    def identity(self) -> list[Any]:
        """All that its maps depend on, for the keys of remembered results."""
        return [self.network.digest, self.recipe.zoom, self.recipe.keep_layout]

    def check(self, cohort: Cohort) -> None:
        check_recordings(cohort)

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        if not len(cohort):
            raise InputError(
                f"No training sample of {cohort.name} has wall masks, which a segmenter learns "
                "from. Add masks, or a dataset that has them with extra.name= and extra.root=."
            )
        train, validation = inner_split(cohort, self.recipe.validation, workspace.seed)
        self.network = self._trained(train, validation, workspace)
        scores = [
            *parallel_map(lambda sample: self.score(sample, Prediction()), validation.samples)
        ]
        for name in sorted({name for score in scores for name in score}):
            self.inner_scores[name] = float(np.mean([s[name] for s in scores if name in s]))
        return self.inner_scores.get("iou")

    def _trained(self, train: Cohort, validation: Cohort, workspace: Workspace) -> Network:
        from cardio_dl.training.segmentation import SegmentationModule

        recipe = self.recipe
        workspace.seed_torch()
        network = named_network(self.model)
        view = partial(
            framing.training_view,
            size=recipe.size,
            zoom=recipe.zoom,
            augment=recipe.augment,
            gentle=recipe.gentle,
        )

        def box_of(scan: Scan, walls: np.ndarray) -> np.ndarray:
            return framing.box_around(walls.max(0) > 127) if recipe.zoom else self.locate(scan)

        frames = [wall_frames(cohort, workspace.scratch, box_of) for cohort in (train, validation)]
        module = SegmentationModule(network, recipe, recipe.dice_weight)
        workspace.train(module, frames[0], frames[1], view)
        return Network(export(network, view(frames[0][0], None)[0][None]))

    def locate(self, scan: Scan) -> np.ndarray:
        """The box in which this network looks at a scan."""
        if not self.recipe.zoom:
            return framing.layout_box(scan) if self.recipe.keep_layout else framing.WHOLE_SCAN
        spread = np.unique(np.linspace(0, len(scan.frames) - 1, 4).astype(int))
        return self.walls(scan.frames[spread], framing.WHOLE_SCAN).around()

    def walls(self, frames: np.ndarray, box: np.ndarray) -> WallMaps:
        """The wall within `box` in frames of a scan."""

        def wall(frame: np.ndarray) -> np.ndarray:
            image = framing.crop(frame[None], box, self.recipe.size) * np.float32(1 / 255)
            probability = 0.5 + 0.5 * np.tanh(self.network(image[None])[0, 0] / 2)
            return cv2.convertScaleAbs(without_islands(probability), alpha=255)

        return WallMaps(
            np.stack(map_chunks(lambda run: [*map(wall, frames[run])], len(frames))), box
        )

    def cycle_walls(self, sample: Sample) -> WallMaps:
        """The wall in the sample's cycle, or in every frame if it names none."""

        def find() -> dict[str, np.ndarray]:
            scan = read_scan(sample.path)
            return vars(self.walls(scan.frames[cycle_frames(sample, scan)], self.locate(scan)))

        key = ["walls", self.identity, sample.path, sample.cycle]
        return WallMaps(**cached(key, find))

    def predict(self, sample: Sample) -> Prediction:
        return Prediction(detail=self.cycle_walls(sample))

    def segment(self, path: Path) -> np.ndarray:
        scan = read_scan(path)
        walls = self.walls(scan.frames, self.locate(scan))
        return walls.on_grid(scan, scan.source_shape).view(np.uint8)

    def score(self, sample: Sample, prediction: Prediction) -> dict[str, float]:
        """Needs nothing of `prediction`, so that enclosing pipelines can pass on their own."""

        def compare() -> dict[str, float]:
            scan, reference = read_scan(sample.path), read_masks(sample)
            found = self.cycle_walls(sample).on_grid(scan, reference.shape[1:])
            return overlap(found, reference, scan, view_of(sample))

        if not sample.mask:
            return {}
        key = ["overlap", self.revision, self.identity, sample.fingerprint()]
        return {name: float(value) for name, value in cached(key, compare).items()}

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray:
        """The first frame whose reference is drawn, or the cycle's first if there is none."""
        scan, walls = read_scan(sample.path), self.cycle_walls(sample)
        at, reference = 0, None
        if sample.mask:
            drawn, masks = drawn_masks(sample)
            at, reference = drawn[0], masks_in_scan(masks[:1], scan)[0]
        found = warp(walls.maps[at], np.linalg.inv(walls.to_scan), (SCAN_SIZE, SCAN_SIZE))
        return outlined(scan.frames[cycle_frames(sample, scan)[at]], found, reference)

    def save(self, folder: Path) -> None:
        (folder / "network.onnx").write_bytes(self.network.graph)
        write_json(folder / "inner_scores.json", self.inner_scores)

    def load(self, folder: Path) -> None:
        self.network = Network((folder / "network.onnx").read_bytes())
        self.inner_scores = read_json(folder / "inner_scores.json")
