from dataclasses import dataclass, field
from pathlib import Path

import pytest

from cardio_dl.data.cohort import Cohort, Sample
from cardio_dl.errors import InputError, Rejected
from cardio_dl.pipelines.base import Prediction
from cardio_dl.pipelines.ensemble import Ensemble

RECIPE = {"epochs": 1, "size": 64, "batch_size": 4, "learning_rate": 0.01}
MODEL = {"decoder": "unet", "encoder": "resnet18", "recipe": RECIPE}
SAMPLE = Sample.of(Path("clip.avi"))


@dataclass
class Member:
    """Stands for a fitted extractor, and for its wall finder."""

    value: float | None
    inner_scores: dict = field(default_factory=dict)

    @property
    def wall(self):
        return self

    def predict(self, sample):
        if self.value is None:
            raise Rejected("No wall.")
        names = ("peak_l1_apical_septal", "peak_l1_apical_lateral", "peak_l1_mid_anterior")
        return Prediction(measurements=dict.fromkeys(names, self.value))


class AlreadyFitted:
    def fitted(self, member, cohort):
        return member, None


def features(combine, first, second):
    ensemble = Ensemble(members=["unet", "pan"], model=MODEL, combine=combine)
    ensemble.extractors = [
        Member(first, {"iou": 0.8, "iou_apical_septal": 0.9, "iou_apical_lateral": 0.2}),
        Member(second, {"iou": 0.2, "iou_apical_septal": 0.3, "iou_apical_lateral": 0.6}),
    ]
    ensemble.fit(Cohort("none", ()), AlreadyFitted())
    return list(ensemble.predict(SAMPLE).measurements.values())


def test_each_segment_is_weighted_by_its_own_iou_or_else_by_the_walls():
    assert features("weighted", 1, 5) == pytest.approx([2, 4, 1.8])
    assert features("averaged", 1, 5) == pytest.approx([3, 3, 3])


def test_a_member_that_finds_no_wall_is_left_out():
    assert features("weighted", None, 5) == pytest.approx([5, 5, 5])
    with pytest.raises(Rejected, match="No wall"):
        features("weighted", None, None)


def test_members_are_decoders_pairs_or_named_models():
    own = {"network": "mine.Network", "recipe": RECIPE}
    ensemble = Ensemble(
        members=["pan", "linknet/vgg11", "own"], model=MODEL, segmenters={"own": own}
    )
    assert [extractor.wall.model for extractor in ensemble.extractors] == [
        MODEL | {"decoder": "pan"},
        MODEL | {"decoder": "linknet", "encoder": "vgg11"},
        own,
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"members": []}, "each segmenter once"),
        ({"members": ["pan", "pan"]}, "each segmenter once"),
        ({"combine": "best"}, "unknown"),
        ({"model": MODEL | {"recipe": RECIPE | {"validation": 0}}}, "needs inner validation"),
    ],
)
def test_wrong_settings_get_a_message(settings, message):
    with pytest.raises(InputError, match=message):
        Ensemble(**{"members": ["pan"], "model": MODEL} | settings)
