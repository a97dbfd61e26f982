"""Adapting an ECG model, through the real command."""

import pytest

import cardio_dl
from cardio_dl.core.storage import read_json
from cardio_dl.io.tables import read_csv
from tests.cli.test_training import new_run

SIGNALS = ["experiment=ecg_diagnosis", "data=ecg_signals_phantom", "split.folds=2"]
GLIMPSE = ["data.sheets=8", "trainer.max_epochs=1", "fold=all"]
NETWORK = "model/state/network.onnx"


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """It has learned next to nothing."""
    return new_run(tmp_path_factory.mktemp("runs"), *SIGNALS, *GLIMPSE)


def adapted(first, *settings):
    return new_run(first.parents[2], *SIGNALS, f"init_from={first}", *settings)


def test_the_network_is_kept_and_both_models_score_the_same_unseen_patients(first, capsys):
    run = adapted(first, "data.sheets=24")
    assert (run / NETWORK).read_bytes() == (first / NETWORK).read_bytes()
    before, after = (read_csv(one / "predictions.csv") for one in (run / "before", run))
    assert [row["id"] for row in before] == [row["id"] for row in after]
    assert f"{12 - len(after)} test patients are not scored" in capsys.readouterr().err
    assert min(int(row["id"].split("_")[-1][:4]) for row in after) >= 8
    scores = [read_json(one / "metrics.json")["accuracy"] for one in (run / "before", run)]
    assert scores[1] > scores[0] + 0.15


def test_an_adapted_model_takes_another_class_and_writes_its_report(first, tmp_path):
    once = adapted(first, "data.sheets=8", "fold=all")
    run = adapted(once, "data.sheets=8", "data.classes=4", "fold=all")
    record = next(first.parents[2].glob(".cache/ecg_phantom-*/normal/*"))
    (row,) = cardio_dl.predict(record, model=run, out=tmp_path)
    chances = [row[f"p_{name}"] for name in ("mi", "history_of_mi", "abnormal", "normal")]
    assert sum(chances) == pytest.approx(1) and min(chances) > 0


def test_without_a_pull_the_network_is_fine_tuned(first):
    run = adapted(first, *GLIMPSE, "pipeline.pull=null")
    assert (run / NETWORK).read_bytes() != (first / NETWORK).read_bytes()
    assert not (run / "model/state/head").exists()
