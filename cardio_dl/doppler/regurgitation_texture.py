"""Wahlang et al. 2022: each key frame's grey texture is classified, and the frames vote."""

import logging
from dataclasses import dataclass

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.pipeline import Prediction
from cardio_dl.doppler.clip import DopplerClip
from cardio_dl.doppler.features import DopplerFeatures, Features
from cardio_dl.doppler.frames import preprocess
from cardio_dl.doppler.level_set import segment
from cardio_dl.doppler.reading import choose_key_frames, reference_of
from cardio_dl.doppler.review import checked_flow
from cardio_dl.doppler.texture import texture_features
from cardio_dl.errors import Rejected, check_choice, check_range

log = logging.getLogger(__name__)

MIN_PIXELS = 25  # a smaller region counts as empty


@dataclass(kw_only=True)
class RegurgitationTexture(DopplerFeatures):
    """`key_frames` is `uniform` (every third) or `reference` (the `nearest` to a reference)."""

    key_frames: str = "uniform"
    nearest: int = 3
    segmentation: bool = False
    clusters: int = 2

    def __post_init__(self) -> None:
        check_choice("key_frames", self.key_frames, ("uniform", "reference"))
        check_choice("segmentation", self.segmentation, (True, False))
        check_range("pipeline.nearest", self.nearest, 1, 99)
        check_range("pipeline.clusters", self.clusters, 2, 9)

    def check(self, cohort: Cohort) -> None:
        without = [sample.id for sample in cohort if reference_of(sample) is None]
        if self.key_frames == "reference" and without:
            log.warning(
                "%d of %d clips, such as %s, have no reference frame. Every third frame of those "
                "is used.",
                len(without),
                len(cohort),
                without[0],
            )

    def measure(self, sample: Sample, clip: DopplerClip) -> tuple[np.ndarray, Features]:
        nearest = self.nearest if self.key_frames == "reference" else None
        rows = {}
        for index in choose_key_frames(sample, clip, nearest):
            image, region = preprocess(clip.frames[index], clip.sector)
            if region.sum() < MIN_PIXELS:
                continue
            if self.segmentation:
                found = segment(image, region, self.clusters)
                region = found if found.sum() >= MIN_PIXELS else region
            rows[index] = texture_features(image, region)
        if not rows:
            raise Rejected("The key frames are black, so they have no texture.")
        return np.array(list(rows)), list(rows.values())

    def predict(self, sample: Sample) -> Prediction:
        """A class's probability is its share of the votes.

        The frames' mean probabilities are one more vote, which breaks ties and nothing else.
        """
        rows, seen = self.examine(sample)
        probabilities = self.probabilities(rows)
        predicted = probabilities.argmax(1)
        votes = np.bincount(predicted, minlength=probabilities.shape[1]) + probabilities.mean(0)
        features = [
            {"frame": int(index) + 1, "vote": self.heads["head"].classes[choice], **row}
            for index, choice, row in zip(seen.key_frames, predicted, rows)
        ]
        measurements = {"votes": len(rows), **checked_flow(seen, sample.id)}
        return Prediction(self.named(votes / votes.sum()), measurements, seen, features)
