"""Our motion features: the tissue tracked through every whole beat of a bare clip."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import SEGMENTS, View
from cardio_dl.core.cache import cache
from cardio_dl.core.model_folder import counterpart
from cardio_dl.core.network import Network
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.echo.anatomy.apical import Recording
from cardio_dl.echo.anatomy.finder import finder_network
from cardio_dl.echo.anatomy.segmenter import Segmenter
from cardio_dl.echo.anatomy.sighting import OTHERS
from cardio_dl.echo.motion import kinematics, plausibility
from cardio_dl.echo.motion.measuring import measure_clip
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.frames import spread
from cardio_dl.training.workspace import Workspace

# How many training clips set the limit on an outline's confidence.
_CALIBRATING = 16
# A `wall` network knows one hospital's clips. Where it strays so far from the myocardium, by IoU,
# it is lost, and the myocardium stands in.
_ON_THE_WALL = 0.45
_FINDER, _LIMIT = "finder.onnx", "least_confidence.json"


@contextmanager
def _showing(view: View) -> Iterator[None]:
    """A clip that is rejected within this block keeps its view."""
    try:
        yield
    except Rejected as reason:
        raise Rejected(str(reason), {"view": view.value}) from None


@dataclass(kw_only=True)
class Tracking(Pipeline):
    """It finds the view and the beats itself, and never reads a sample's cycle."""

    knows_view = True

    # HMC-QU's wall hardly thickens in systole, and CAMUS's myocardium does. So where there is an
    # `outliner` of the chambers, that is measured, and `wall` only serves `segment`.
    wall: Segmenter | None
    outliner: Segmenter | None = None
    # A model from `experiment=heart_finder`, to keep and use in place of the shipped one.
    finder: str | None = None

    def __post_init__(self) -> None:
        self.own_finder = bool(self.finder)
        self.graphs = {"finder": finder_network(self.finder)}
        self.least_confidence = 0.0

    @property
    def _measuring(self) -> Segmenter:
        if not (segmenter := self.outliner or self.wall):
            raise InputError("Tracking needs a `wall` or an `outliner`.")
        return segmenter

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        if self.outliner and self.wall and not len(self.wall.select(cohort)):
            self.wall = self.wall if counterpart(self.wall) else None
        if not self.own_finder and (first := counterpart(self)) and first.own_finder:
            self.own_finder, self.graphs = True, first.graphs
        score = super().fit(cohort, workspace)

        def confidence(sample: Sample) -> float | None:
            with suppress(Rejected):
                return self._tracked(sample.path, sample.view)[0]["outline_confidence"]
            return None

        clips = [sample for sample in cohort if sample.label]
        usual = parallel_map(confidence, [clips[k] for k in spread(len(clips), _CALIBRATING)])
        self.least_confidence = plausibility.least_confidence(list(filter(None, usual)))
        return score

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_json(folder / _LIMIT, self.least_confidence)
        if self.own_finder:
            (folder / _FINDER).write_bytes(self.graphs["finder"].graph)

    def load(self, folder: Path) -> None:
        self.wall = self.wall if (folder / "wall").is_dir() else None
        super().load(folder)
        if (folder / _LIMIT).is_file():  # Format 1 has none.
            self.least_confidence = read_json(folder / _LIMIT)
        if (folder / _FINDER).is_file():
            self.own_finder = True
            self.graphs = {"finder": Network((folder / _FINDER).read_bytes())}

    def segment(self, path: Path) -> dict[str, Any]:
        recording = Recording.read(path, self.graphs["finder"])
        scan, near = recording.scan(recording.clip.frames)
        lit, masks = replace(scan, frames=scan.frames[recording.lit]), dict[str, Any]()
        for segmenter in filter(None, (self.outliner, self.wall)):
            # The finder's box is rough, so the outlines within it place the next.
            some = lit.frames[spread(len(lit.frames), 3)]
            near = segmenter.walls(some, segmenter.locate(lit, near)).around()
            masks |= segmenter.masks(scan, segmenter.locate(lit, near), steady=True)
        muscle = masks.get("myocardium")
        if muscle is not None and (not self.wall or _iou(masks["wall"], muscle) < _ON_THE_WALL):
            masks["wall"] = muscle.copy()
        for mask in masks.values():
            mask[np.setdiff1d(range(len(mask)), recording.lit)] = 0
        view = "other" if (seen := recording.seen()) in OTHERS else seen
        return {"view": view} | {name: recording.turned(mask) for name, mask in masks.items()}

    def predict(self, sample: Sample) -> Prediction:
        found, motion = self._tracked(sample.path, sample.view)
        with _showing(motion.view):
            plausibility.check_sure(found["outline_confidence"], self.least_confidence)
            plausibility.check_consistent(found["global_strain"], found["ejection_fraction"])
        measurements = {name: float(value) for name, value in found.items() if not np.ndim(value)}
        measurements |= {
            f"{name}_{segment.key}": float(value)
            for name, values in found.items()
            if np.ndim(values)
            for segment, value in zip(SEGMENTS[motion.view], values)
        }
        return Prediction({}, measurements, motion, view=motion.view.value)

    @cache
    def _tracked(
        self, path: Path, stated: str | None
    ) -> tuple[dict[str, Any], kinematics.WallMotion]:
        recording = Recording.read(path, self.graphs["finder"])
        with _showing(view := recording.view(stated)):
            return measure_clip(self._measuring, recording, view)


def _iou(one: np.ndarray, other: np.ndarray) -> float:
    return int(np.count_nonzero(one & other)) / max(int(np.count_nonzero(one | other)), 1)
