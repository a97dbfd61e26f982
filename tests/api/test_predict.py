"""`predict` and `segment` around a model so simple that every answer is known."""

import csv
import subprocess
import sys
import threading
import weakref
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import examples

import cardio_dl
from cardio_dl.api import predicting, segmenting
from cardio_dl.cli.main import main
from cardio_dl.core.model_folder import Model
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.core.storage import file_digest
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.clips import read_clip


@dataclass(kw_only=True)
class Brightness(Pipeline):
    """The probability of MI is the brightest pixel over 250, and the wall is whatever is lit."""

    view: str = "a4c"
    fit = save = load = None

    def predict(self, sample):
        if len(sample.recordings) < (2 if self.view == "both" else 1):
            raise Rejected("It needs two views.")
        if sample.view not in (None, self.view):
            raise Rejected("It is another view.")
        frames = read_clip(sample.recordings[-1].path).frames
        if len(frames) == 1:
            raise Rejected("It is a still.")
        p = frames.max() / 250
        features = [{"frame": 1}] if len(frames) > 2 else []
        return Prediction({"mi": p, "non_mi": 1 - p}, {"strain": -20.0}, features=features)

    def segment(self, path):
        return {"wall": (read_clip(path).frames > 0).view(np.uint8)}


def model_of(simulated=False, digests=(), **settings):
    pipeline = Brightness(**settings)
    return Model(pipeline, ("mi", "non_mi"), simulated, frozenset(), frozenset(digests))


def clip(path, level=200, frames=2):
    pictures = np.zeros((frames, 6, 8), np.uint8)
    pictures[range(frames), 1, range(frames)] = level
    first, *rest = map(Image.fromarray, pictures)
    path.parent.mkdir(parents=True, exist_ok=True)
    first.save(path, "GIF" if frames > 1 else None, save_all=frames > 1, append_images=rest)
    return path


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def run(monkeypatch, tmp_path):
    """The command line, in an empty folder. `--model` is `run.model`."""

    def run(*arguments):
        return main([*map(str, arguments), "--out", "out"])

    run.model = model_of()
    for module in (predicting, segmenting):
        monkeypatch.setattr(module, "load_model", lambda _: run.model)
    monkeypatch.setattr("os.environ", {})
    monkeypatch.chdir(tmp_path)
    return run


def test_every_input_gets_a_row_and_an_error_stops_nothing(run, tmp_path, capsys):
    clip(tmp_path / "in/a.gif", 200)
    clip(tmp_path / "in/b/IM0001", 50)
    clip(tmp_path / "in/c.png", frames=1)
    for name in ["broken.avi", "notes.txt", "labels.csv", "._a.gif", "Thumbs.db", "DICOMDIR"]:
        (tmp_path / "in" / name).write_text("text")
    assert run("predict", "missing.avi", "in") == 1
    rows = table(tmp_path / "out/predictions.csv")
    assert list(rows[0]) == ["file", "status", "reason", "label", "p_mi", "p_non_mi", "strain"]
    assert [(r["file"], r["status"], r["label"], r["p_mi"]) for r in rows] == [
        ("missing.avi", "error", "", ""),
        ("in/a.gif", "ok", "mi", "0.8"),
        ("in/b/IM0001", "ok", "non_mi", "0.2"),
        ("in/broken.avi", "error", "", ""),
        ("in/c.png", "rejected", "", ""),
    ]
    assert "broken.avi is damaged" in capsys.readouterr().err
    assert (tmp_path / "out/report.html").read_text("utf-8").count('id="input-') == 5
    assert run("predict", "in/a.gif", "in/c.png") == 0


def test_python_gives_the_same_rows_and_writes_nothing(tmp_path):
    files = [clip(tmp_path / f"{level}.gif", level) for level in range(250, 0, -10)]
    rows = cardio_dl.predict(files, model=model_of(), jobs=3)
    assert [row["p_mi"] for row in rows] == [level / 250 for level in range(250, 0, -10)]
    assert cardio_dl.predict(str(files[0]), model=model_of()) == rows[:1]
    [found] = cardio_dl.segment(files[0], model=model_of())
    assert np.argwhere(found["wall"]).tolist() == [[0, 1, 0], [1, 1, 1]]
    assert sorted(tmp_path.iterdir()) == sorted(files)


def test_a_table_as_typed_with_a_missing_file_and_other_labels(run, tmp_path):
    clip(tmp_path / "study/Clips/A.gif")
    clip(tmp_path / "study/b.gif")
    text = "Study\n\nPatient;File;View;Label\n007;clips\\a.gif;4ch;?\n8;gone.avi;;\n9;b.gif;A2C;\n"
    (tmp_path / "study/cohort.csv").write_text(text, "utf-8-sig")
    assert run("predict", "study/cohort.csv") == 1
    rows = table(tmp_path / "out/predictions.csv")
    assert [(row["patient"], row["status"]) for row in rows] == [
        ("007", "ok"),
        ("8", "error"),
        ("9", "rejected"),
    ]


@pytest.mark.parametrize("view", ["a4c", "both"])
def test_a_row_of_another_view_is_rejected_and_the_rest_go_on(tmp_path, view):
    for name in "abc":
        clip(tmp_path / f"{name}.gif")
    (tmp_path / "t.csv").write_text("patient,file,view\n1,a,PLAX\n1,b,A4C\n1,c,A2C\n")
    other, apical, *_ = cardio_dl.predict(tmp_path / "t.csv", model=model_of(view=view))
    assert (other["status"], apical["status"]) == ("rejected", "ok")
    assert "'plax'" in other["reason"]


def test_python_reads_a_tilde_as_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(clip(tmp_path / "home/a.gif").parent))
    monkeypatch.chdir(tmp_path)
    cardio_dl.predict("~/a.gif", "~/out", model=model_of())
    assert [row["status"] for row in table(tmp_path / "home/out/predictions.csv")] == ["ok"]


def test_two_views_are_paired_by_patient_and_nobody_is_dropped(tmp_path):
    for name, level in {"a4": 10, "a2": 100, "b4": 30}.items():
        clip(tmp_path / f"{name}.gif", level)
    (tmp_path / "t.csv").write_text("patient,file,view\na,a2,A2C\nb,b4,A4C\na,a4,A4C\n")
    alone, pair = cardio_dl.predict(tmp_path / "t.csv", model=model_of(view="both"))
    assert (alone["patient"], alone["status"]) == ("b", "rejected")
    assert (pair["file"], pair["p_mi"]) == (f"{tmp_path}/a4.gif + {tmp_path}/a2.gif", 0.4)


def test_view_option(run, tmp_path, capsys):
    clip(tmp_path / "a.gif")
    assert run("predict", "a.gif", "--view", "A2C") == 0
    assert "another view" in capsys.readouterr().out
    assert run("predict", "a.gif", "--view", "plax") == 2
    assert "Write A4C or A2C" in capsys.readouterr().err


def test_the_wrong_model_names_the_right_one(tmp_path, monkeypatch):
    sheet = Image.new("L", (300, 200), 240)
    sheet.save(tmp_path / "sheet.jpg")
    sheet.save(tmp_path / "sheet.pdf")
    for command in (cardio_dl.predict, cardio_dl.segment):
        for row in command(tmp_path, model=model_of()):
            assert row["status"] == "rejected" and "ecg-mi" in row["reason"]
    monkeypatch.setattr(Brightness, "modality", "ecg")
    echoes = [clip(tmp_path / "a.gif"), examples.get_path("ybr_color")]
    for row in cardio_dl.predict(echoes, model=model_of()):
        assert row["status"] == "rejected" and "echo-mi" in row["reason"]
    with pytest.raises(InputError, match="no wall finder"):
        cardio_dl.segment(echoes, model=model_of())


def test_an_earlier_result_is_replaced_until_the_user_edits_it(run, tmp_path, capsys):
    run("predict", clip(tmp_path / "a.gif", frames=3))
    assert table(tmp_path / "out/features.csv")[0]["frame"] == "1"
    assert run("predict", clip(tmp_path / "b.gif", 50)) == 0
    assert sorted(p.name for p in tmp_path.glob("out/*.csv")) == ["predictions.csv", "studies.csv"]
    result = tmp_path / "out/predictions.csv"
    assert table(result)[0]["p_mi"] == "0.2"
    assert run("predict", result) == 2
    edited = result.read_text() + "my notes"
    result.write_text(edited)
    assert run("predict", "a.gif") == 2
    assert result.read_text() == edited
    assert "predictions.csv is yours" in capsys.readouterr().err


def test_segment_keeps_namesakes_and_the_users_files_apart(run, tmp_path):
    def frames(name):
        return len(np.load(tmp_path / "out" / name)["wall"])

    one, two = clip(tmp_path / "one/a.gif", frames=2), clip(tmp_path / "two/a.gif", frames=3)
    assert run("segment", "one", "two") == 0
    assert (frames("one_a.gif.npz"), frames("two_a.gif.npz")) == (2, 3)
    for path in (one, two, one, two):
        run("segment", path)
    assert (frames("a.gif.npz"), frames("a.gif (2).npz")) == (2, 3)
    assert len(list(tmp_path.glob("out/*.npz"))) == 2

    (tmp_path / "out/still.png.npz").write_text("mine")
    run("segment", clip(tmp_path / "still.png", frames=1))
    assert (tmp_path / "out/still.png.npz").read_text() == "mine"
    [row] = table(tmp_path / "out/segmentations.csv")
    wall = np.load(row["output"])["wall"]
    assert (wall.shape, wall.dtype, wall.sum()) == ((1, 6, 8), np.uint8, 1)


def test_a_name_of_the_greatest_length_is_segmented(run, tmp_path):
    assert run("segment", clip(tmp_path / ("a" + "é" * 125 + ".gif"))) == 0
    [result] = tmp_path.glob("out/*.npz")
    assert result.name.startswith("aééé") and result.name.isprintable()


def test_names_stay_text_and_identity_tags_stay_behind(run, tmp_path):
    clip(tmp_path / '=1+1 <img src=x onerror="a">.gif')
    dataset = pydicom.dcmread(examples.get_path("ybr_color"))
    dataset.PatientName = dataset.PatientID = "Zebedee"
    dataset.save_as(tmp_path / "1.2.840.5")
    assert run("predict", ".") == 0
    page = (tmp_path / "out/report.html").read_text("utf-8")
    rows = (tmp_path / "out/predictions.csv").read_text("utf-8")
    assert "=1+1 &lt;img src=x" in page and "<img src=x" not in page
    assert "\"'=1+1" in rows and "1.2.840.5,ok" in rows
    assert "Zebedee" not in page + rows


def test_simulated_models_and_training_files_are_marked(run, tmp_path, capsys):
    run.model = model_of(simulated=True, digests=[file_digest(clip(tmp_path / "a.gif"))])
    run("predict", "a.gif", clip(tmp_path / "b.gif", 50))
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert ">simulated<" in page and page.count("seen in training") == 1
    assert "simulated" in capsys.readouterr().out
    assert table(tmp_path / "out/predictions.csv")[0]["simulated"] == "True"


def test_an_empty_folder_or_an_output_that_is_a_file_stops_at_once(run, tmp_path, capsys):
    assert run("predict", ".") == 2
    (tmp_path / "out").write_text("mine")
    assert run("predict", clip(tmp_path / "a.gif")) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert "There is no video" in first and "Choose another folder" in second


def test_workers_run_together_and_hold_few_results():
    together, alive = threading.Barrier(2), weakref.WeakValueDictionary()

    def work(index):
        together.wait(timeout=30)
        alive[index] = result = np.array(index)
        return result

    for index, result in enumerate(parallel_map(work, range(200), jobs=2)):
        assert result == index and len(alive) <= 8


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from cardio_dl.cli.main import main; main([])", "numpy cv2 av jinja2 hydra"),
        (
            "import cardio_dl.api, cardio_dl.report.predictions, cardio_dl.echo.report",
            "torch lightning sklearn pandas scipy matplotlib hydra pydicom nibabel openpyxl",
        ),
    ],
)
def test_heavy_libraries_stay_unloaded(code, absent):
    command = [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert not set(modules.splitlines()[-1].split()) & set(absent.split())


def test_traces_are_written_for_ecg_models_only(run, tmp_path, monkeypatch):
    Image.new("L", (30, 20), 240).save(tmp_path / "sheet.png")
    assert run("predict", "sheet.png", "--traces") == 2
    detail = SimpleNamespace(traces=SimpleNamespace(csv_rows=lambda: [{"seconds": 0, "II": -0.5}]))
    monkeypatch.setattr(Brightness, "modality", "ecg")
    monkeypatch.setattr(Brightness, "predict", lambda *_: Prediction({"mi": 1}, detail=detail))
    assert run("predict", "sheet.png", "--traces") == 0
    assert table(tmp_path / "out/sheet.png.traces.csv") == [{"seconds": "0", "II": "-0.5"}]
