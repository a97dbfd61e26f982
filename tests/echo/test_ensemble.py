from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

from cardio_dl.cli import evaluate, train
from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.pipeline import Prediction
from cardio_dl.core.storage import read_json
from cardio_dl.echo.motion.ensemble import Ensemble
from cardio_dl.errors import InputError, Rejected

MODEL = {"decoder": "unet", "encoder": "resnet18"}
TRAINING = {"model": MODEL, "datamodule": {"validation": 0.1}}
SAMPLE = Sample.of(Path("clip.avi"))


@dataclass
class Member:
    """Stands for a fitted extractor, and for its wall finder."""

    value: float | None
    inner_scores: dict = field(default_factory=dict)
    training = TRAINING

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
    ensemble = Ensemble(members=["unet", "pan"], training=TRAINING, combine=combine)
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
    own = {"_target_": "mine.Network"}
    ensemble = Ensemble(
        members=["pan", "linknet/vgg11", "own"],
        training=TRAINING,
        segmenters={"own": {"model": own}},
    )
    assert [extractor.wall.training["model"] for extractor in ensemble.extractors] == [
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
        ({"training": TRAINING | {"datamodule": {"validation": 0}}}, "needs inner validation"),
    ],
)
def test_wrong_settings_get_a_message(settings, message):
    with pytest.raises(InputError, match=message):
        Ensemble(**{"members": ["pan"], "training": TRAINING} | settings).fit(None, None)


def test_a_trained_ensemble_scores_an_outside_cohort(tmp_path):
    own = ["data.patients=10", "data.beats=1.2", "trainer.max_epochs=6"]
    members = ["members=[fast,small]", "+model@segmenters.small=fast"]
    members += [f"segmenters.{name}.inputs.size=64" for name in ("fast", "small")]
    members += ["segmenters.small.model.widths=[16,24,32,48]"]
    train.main(["experiment=mi_ensemble", *own, *members, "fold=all", f"output={tmp_path}"])
    (model,) = tmp_path.glob("mi_ensemble/*/foldall/model")
    weights = read_json(model / "state/features/weights.json")["peak_l1_apical_septal"]
    members = sorted(model.glob("state/features/member*/wall/inner_scores.json"))
    ious = np.array([read_json(path)["iou_apical_septal"] for path in members])
    assert weights == pytest.approx(ious / ious.sum())

    outside = ["data=phantom", "data.patients=4", "data.seed=1", f"output={tmp_path}/outside"]
    evaluate.main([f"model={model}", *outside, "figures=[]"])
    metrics = read_json(tmp_path / "outside/metrics.json")
    assert (metrics["patients"], metrics["failed"]) == (4, 0)
    assert metrics["iou"] > 0.6
