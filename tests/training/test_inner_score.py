"""No score may flatter: random labels cannot be learned, and a fault is no failed sample."""

import numpy as np
import pytest

from cardio_dl.cli import train
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.segments import SEGMENTS, View
from cardio_dl.core.pipeline import Prediction
from cardio_dl.core.storage import read_json
from cardio_dl.doppler import regurgitation_jet
from cardio_dl.ecg.datasets import ecg_phantom
from cardio_dl.echo.infarction.mi_segments import MiSegments
from cardio_dl.io.tables import write_csv

LR = {"estimator": "sklearn.linear_model.LogisticRegression"}
FOREST = {"estimator": "sklearn.ensemble.ExtraTreesClassifier", "params": {"n_estimators": 20}}


def test_a_segment_head_that_learns_by_heart_does_not_raise_the_patients_score():
    rng, keys = np.random.default_rng(0), [segment.key for segment in SEGMENTS[View.A4C]]
    measured = []
    for number in range(80):
        sick = number % 2 == 0
        segments = {key: sick and place < 2 for place, key in enumerate(keys)}
        sample = Sample(str(number), str(number), None, "mi" if sick else "non_mi", "a4c", segments)
        measured.append((sample, [Prediction({}, {f"noise_{key}": rng.normal() for key in keys})]))
    stack = MiSegments(features=None, head=LR, segment_head=FOREST, regional=["noise"], overall=[])
    stack.fit_heads(measured, [sample.patient for sample, _ in measured], 0)
    assert stack.heads["head_a4c"].inner_score < 0.7


def test_a_twin_that_learns_by_heart_does_not_raise_the_heads_score(tmp_path):
    sheets = ecg_phantom.load(tmp_path, sheets=60, printed=False)
    labels = np.random.default_rng(0).permutation(["a", "b", "c"] * 20)
    rows = [{"patient": s.id, "file": s.path, "label": str(n)} for s, n in zip(sheets, labels)]
    write_csv(tmp_path / "cohort.csv", rows)
    model = ["backbone=null", "width=96", "height=64", "neck=flatten", "dropout=0", "embedding=512"]
    twin = [f"twin.model.{setting}" for setting in model] + ["twin.trainer.max_epochs=40"]
    twin += ["twin.datamodule.validation=0.3", "augmentation@twin.augmentation=none"]
    data = ["data=ecg_sheets", f"data.root={tmp_path / 'cohort.csv'}", f"output={tmp_path}"]
    train.main(["experiment=ecg_traces_image", "fold=all", *data, *twin])
    # On so few sheets, chance gives an AUC of 0.5 with a deviation of about 0.06.
    assert read_json(next(tmp_path.glob("*/*/foldall/metrics.json")))["inner_score"] < 0.7


def test_a_programming_error_in_predict_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(regurgitation_jet.RegurgitationJet, "predict", lambda *_: undefined)  # noqa: F821
    with pytest.raises(NameError):
        train.main(["experiment=regurgitation_jet", "data.patients=6", f"output={tmp_path}"])
    assert not list(tmp_path.rglob("metrics.json"))
