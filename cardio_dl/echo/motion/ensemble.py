"""The ensemble of Nguyen et al.: several segmenters' displacement features, summed by segment."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import Segment
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.echo.anatomy.segmenter import Segmenter
from cardio_dl.echo.motion.displacement import Displacement
from cardio_dl.errors import InputError, Rejected, check_choice
from cardio_dl.training.workspace import Workspace


@dataclass(kw_only=True)
class Ensemble(Pipeline):
    """f_s = sum_i w_is f_is / sum_i w_is, over the members i that find the wall in a recording.

    `weighted` takes w_is to be member i's IoU on segment s in inner validation; `averaged`, 1.
    A member is a key of `segmenters`, or `decoder` or `decoder/encoder`, laid over `training`.
    """

    learned = ("weights",)

    members: list[str]
    training: dict[str, Any]
    segmenters: dict[str, dict[str, Any]] = field(default_factory=dict)
    combine: str = "weighted"
    feature: str = "peak_l1"

    def __post_init__(self) -> None:
        check_choice("combine", self.combine, ("weighted", "averaged"))
        if isinstance(self.members, str):
            self.members = [self.members]
        if not self.members or len(set(self.members)) < len(self.members):
            raise InputError("Name each segmenter once, as in members=[unet,pan/vgg11,fast].")
        self.extractors = [
            Displacement(wall=Segmenter(training=self._training(name)), feature=self.feature)
            for name in self.members
        ]
        # For each feature, a weight for each member.
        self.weights: dict[str, list[float]] = {}

    def _training(self, member: str) -> dict[str, Any]:
        if member in self.segmenters:
            return self.segmenters[member]
        if "decoder" not in (model := self.training["model"]):
            raise InputError(
                f"The member {member!r} is not one of {list(self.segmenters)}, and this model has "
                "no decoder to choose. Use model=encoder_decoder."
            )
        return self.training | {
            "model": model | dict(zip(("decoder", "encoder"), member.split("/", 1)))
        }

    def nested(self) -> dict[str, Pipeline]:
        return {f"member{index}": extractor for index, extractor in enumerate(self.extractors)}

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        validated = (one.wall.training["datamodule"]["validation"] for one in self.extractors)
        if self.combine == "weighted" and not all(validated):
            raise InputError(
                "combine=weighted needs inner validation. Raise datamodule.validation above 0, "
                "or set combine=averaged."
            )
        self.extractors = [workspace.fitted(member, cohort)[0] for member in self.extractors]
        scores = [extractor.wall.inner_scores for extractor in self.extractors]
        for segment in Segment:
            weights = np.ones(len(scores))
            if self.combine == "weighted":
                # A view without masks has only the whole wall's IoU to go by.
                ious = [own.get(f"iou_{segment.key}", own["iou"]) for own in scores]
                weights = np.maximum(ious, 1e-6)
            self.weights[f"{self.feature}_{segment.key}"] = (weights / weights.sum()).tolist()
        return None

    def predict(self, sample: Sample) -> Prediction:
        found, reasons = {}, []
        for index, extractor in enumerate(self.extractors):
            try:
                found[index] = extractor.predict(sample)
            except Rejected as reason:
                reasons.append(reason)
        if not found:
            raise reasons[0]
        first = found[min(found)]
        measurements = {
            name: float(
                np.average(
                    [one.measurements[name] for one in found.values()],
                    weights=[self.weights[name][index] for index in found],
                )
            )
            for name in first.measurements
        }
        return Prediction(measurements=measurements, detail=first.detail)

    def score(self, sample: Sample, prediction: Prediction) -> dict[str, float]:
        """The members' mean overlap with the reference: the ensemble has no mask of its own."""
        scores = [extractor.score(sample, prediction) for extractor in self.extractors]
        shared = [name for name in scores[0] if all(name in score for score in scores)]
        return {name: float(np.mean([score[name] for score in scores])) for name in shared}

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray:
        return np.hstack([member.wall.overlay(sample, prediction) for member in self.extractors])

    def segment(self, path: Path) -> dict[str, Any]:
        """The pixels that at least half of the members take for wall."""
        votes = sum(extractor.segment(path)["wall"] for extractor in self.extractors)
        return {"wall": np.asarray(votes >= len(self.extractors) / 2, np.uint8)}
