"""What format 1 stored opens for good. fixtures/format1.zip says how it was made."""

import sys
import zipfile
from pathlib import Path

import pytest

import cardio_dl
from cardio_dl.cli.evaluate import main as evaluate
from cardio_dl.cli.main import main
from cardio_dl.cohorts.splits import train_test
from cardio_dl.core.storage import read_json
from cardio_dl.echo.datasets import hmcqu_features, phantom
from cardio_dl.errors import InputError
from cardio_dl.evaluation.scoring import attempt
from cardio_dl.io.tables import read_csv
from cardio_dl.training.weights import copy_into

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "format1.zip"
MODELS = [folder.name for folder in zipfile.Path(ARCHIVE, "models/").iterdir()]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format1")
    zipfile.ZipFile(ARCHIVE).extractall(folder)
    return folder


def assert_answers_as_it_did(stored, name, folder):
    expected = read_json(stored / "predictions.json")[name]
    source, model = stored / expected["input"], cardio_dl.load_model(folder)
    if name == "published_features":
        samples = model.pipeline.select(hmcqu_features.load(source))
        rows = [attempt(model.pipeline, sample)[0] for sample in samples]
    elif name == "segmenter":
        rows = cardio_dl.segment(source, model=model)
        rows = [row | {"wall_pixels": row["wall"].sum((1, 2)).tolist()} for row in rows]
    else:
        rows = cardio_dl.predict(source, model=model)
    # Sheets are read by a better digitiser than they were, so only their labels are the same.
    slack = {"ecg_siamese": 0.2, "ecg_traces": 0.1, "ecg_traces_image": 0.1}.get(name, 0.01)
    for row, before in zip(rows, expected["rows"], strict=True):
        for column, value in before.items():
            near = value if isinstance(value, str) else pytest.approx(value, rel=0.01, abs=slack)
            assert row[column] == near, column


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_the_answers_that_it_gave(stored, name):
    assert_answers_as_it_did(stored, name, stored / "models" / name)


def test_runs_are_pooled_to_the_scores_that_they_had(stored, tmp_path):
    evaluate([f"runs={stored / 'runs'}", f"output={tmp_path}", "figures=[]"])
    (now,), (before,) = (read_csv(folder / "summary.csv") for folder in (tmp_path, stored))
    assert {name: now[name] for name in before} == before
    assert "data:image/jpeg" in (tmp_path / "report.html").read_text("utf-8")


def test_a_run_is_a_model_too(stored):
    (run,) = stored.glob("runs/*/*/fold0")
    rows = cardio_dl.predict(stored / "inputs/echo/a4c.csv", model=run)
    assert [row["label"] for row in rows] == ["mi", "non_mi"]


@pytest.mark.parametrize("named", [False, True])
def test_a_split_tests_the_patients_that_it_tested(stored, tmp_path, named):
    cohort = phantom.load(tmp_path, patients=12, height=64, fps=10, beats=1.2)
    (split,) = stored.glob("runs/splits/*.json")
    settings = {"file": str(split)} if named else {"folds": 2}
    for fold in (0, 1):
        _, test, _ = train_test(cohort, settings, fold, stored / "runs")
        rows = read_csv(*stored.glob(f"runs/*/*/fold{fold}/predictions.csv"))
        assert {sample.patient for sample in test} == {row["patient"] for row in rows}
    assert list(stored.glob("runs/splits/*.json")) == [split]


def test_a_model_without_weights_for_training_says_so(stored):
    with pytest.raises(InputError, match="no network to start from"):
        copy_into(None, stored / "models" / "segmenter")


@pytest.mark.parametrize("name", MODELS)
def test_a_clean_copy_gives_the_same_answers_and_keeps_nothing_of_patients(stored, name, tmp_path):
    old, copy = stored / "models" / name, tmp_path / "copy"
    assert main(["clean-model", str(old), "--out", str(copy)]) == 0
    assert_answers_as_it_did(stored, name, copy)
    before = read_json(old / "model.json")
    assert read_json(copy / "model.json")["digests"] == before["digests"]
    content = b"".join(path.read_bytes() for path in copy.rglob("*.*"))
    assert not any(patient.encode() in content for patient in before["patients"])
    assert b"thumbnails" not in content
    card = (copy / "README.md").read_text("utf-8")
    assert card.startswith((old / "README.md").read_text("utf-8"))
    assert ("keeps training rows" in card) == any(n in name for n in ("svm", "knn", "bayes"))


@pytest.mark.parametrize("name", [name for name in MODELS if name != "head_bayes"])
def test_no_shipped_head_needs_scikit_learns_private_layout(stored, name, monkeypatch):
    monkeypatch.setitem(sys.modules, "skops.io", None)
    assert cardio_dl.load_model(stored / "models" / name).classes
