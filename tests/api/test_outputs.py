"""An output folder through several runs, kills and two runs at once, and what its files reveal."""

import codecs
import multiprocessing
import os
import shutil
import signal
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pydicom import examples

import cardio_dl
from cardio_dl.cli.evaluate import main as evaluate
from cardio_dl.cli.train import main as train
from cardio_dl.core.pipeline import Prediction
from cardio_dl.core.storage import digest, file_digest
from cardio_dl.echo.datasets import phantom
from cardio_dl.errors import Rejected
from cardio_dl.io.tables import read_csv, write_csv
from tests.api.test_predict import Brightness, clip, model_of, run  # noqa: F401
from tests.evaluation.test_evaluate import save

# ruff: noqa: F811

OUT = Path("out")
TABLES = {"predict": "predictions.csv", "segment": "segmentations.csv"}
both = pytest.mark.parametrize("command", TABLES)


def shown(folder=OUT):
    """The content of each file that stands as a result in `folder`."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (file for file in files if not file.parts[0].startswith((".", "earlier")))
    return {file.as_posix(): (folder / file).read_bytes() for file in visible}


def earlier():
    return sorted(OUT.glob("earlier/*"))


def kept():
    """As `shown`, for the one earlier run."""
    (place,) = earlier()
    return shown(place)


def as_version_0_1(sources=()):
    """Give the folder the record of 0.1.0, which left out what `evaluate` scored."""
    for record in OUT.glob(".cardio-dl-*"):
        record.unlink()
    (OUT / "studies.csv").unlink(missing_ok=True)
    files = [path for path in OUT.glob("[!.]*.*") if path.name != "features.csv"]
    entries = (digest([f.name, file_digest(f), dict(sources).get(f.name)]) for f in files)
    with (OUT / ".cardio-dl").open("a") as record:
        print(*entries, sep="\n", file=record)


@pytest.fixture
def ecg(run, monkeypatch):
    detail = SimpleNamespace(traces=SimpleNamespace(csv_rows=lambda: [{"seconds": 0, "II": -0.5}]))

    def predict(_self, sample):
        if not sample.path.stat().st_size:
            raise Rejected("It has no grid.")
        return Prediction({"mi": 1}, detail=detail)

    monkeypatch.setattr(Brightness, "modality", "ecg")
    monkeypatch.setattr(Brightness, "predict", predict)
    Image.new("L", (30, 20), 240).save("sheet.png")


@both
@pytest.mark.parametrize("old_record", [False, True])
def test_a_typo_does_not_replace_a_nights_results(run, capsys, command, old_record):
    run(command, clip(Path("a.gif")), clip(Path("b.gif")))
    if old_record:
        as_version_0_1({"a.gif.npz": Path("a.gif"), "b.gif.npz": Path("b.gif")})
    night, table = shown(), TABLES[command]
    assert run(command, "typo.avi") == 1
    assert [row["file"] for row in read_csv(OUT / table)] == ["typo.avi"]
    masks = {name: content for name, content in shown().items() if name.endswith(".npz")}
    assert kept() | masks | {"segmentations.csv": 0} == night | {"segmentations.csv": 0}
    assert f"Earlier results were moved to {earlier()[0]}\n" in capsys.readouterr().out
    rows = read_csv(earlier()[0] / table)
    assert [row["status"] for row in rows] == ["ok", "ok"]
    assert command == "predict" or all(Path(row["output"]).is_file() for row in rows)


def test_a_mask_stays_until_its_own_input_is_segmented_again(run):
    for name in ("a.gif", "b.gif"):
        run("segment", clip(Path(name)))
    mask = shown()["a.gif.npz"]
    Path("a.gif").write_text("damaged")
    run("segment", "a.gif", "b.gif")
    assert shown().keys() == {"b.gif.npz", "segmentations.csv"}
    assert [path.read_bytes() for path in OUT.glob("earlier/*/a.gif.npz")] == [mask]


@both
def test_results_that_are_superseded_are_not_kept(run, capsys, command):
    run(command, clip(Path("a.gif")), "late.gif")
    run(command, clip(Path("late.gif")), Path("a.gif").absolute(), clip(Path("more.gif")))
    assert not (OUT / "earlier").exists()
    assert "Earlier" not in capsys.readouterr().out


@both
@pytest.mark.parametrize("change", ["model", "content", "damage"])
def test_the_same_file_name_alone_supersedes_nothing(run, command, change):
    run(command, clip(Path("a.gif")))
    before = shown()
    if change == "model":
        run.model = model_of(digests=["other training files"])
    elif change == "content":
        clip(Path("a.gif"), 50, frames=3)
    else:
        Path("a.gif").write_text("damaged")
    run(command, "a.gif")
    assert kept().keys() == before.keys()
    assert (OUT / "a.gif.npz").exists() == (command == "segment" and change != "damage")


@pytest.mark.parametrize("old_record", [False, True])
@pytest.mark.parametrize("rejected", [False, True])
def test_traces_stand_only_beside_their_own_verdict(run, ecg, rejected, old_record):
    run("predict", "sheet.png", "--traces")
    if old_record:
        as_version_0_1({"sheet.png.traces.csv": Path("sheet.png")})
    if rejected:
        Path("sheet.png").write_text("")
    run("predict", "sheet.png", *["--traces"] * rejected)
    assert shown().keys() == {"predictions.csv", "studies.csv", "report.html"}
    assert "sheet.png.traces.csv" in kept()


def test_masks_and_verdicts_share_a_folder_and_an_edited_mask_stays(run):
    run("segment", clip(Path("a.gif")))
    (OUT / "a.gif.npz").write_text("corrected")
    (OUT / "earlier").write_text("mine")
    run("predict", "a.gif")
    run("segment", clip(Path("b.gif")))
    assert shown().keys() == {
        "a.gif.npz",
        "b.gif.npz",
        "report.html",
        "studies.csv",
        *TABLES.values(),
    }
    assert len(list(OUT.glob("earlier (2)/*/segmentations.csv"))) == 1


def test_a_table_that_is_edited_during_a_run_is_kept(run, monkeypatch):
    run("predict", clip(Path("a.gif")))
    usual = Brightness.predict
    edit = (OUT / "predictions.csv").write_text
    monkeypatch.setattr(Brightness, "predict", lambda *given: edit("notes") and usual(*given))
    run("predict", "a.gif")
    assert shown().keys() == {"predictions.csv", "studies.csv", "report.html"}
    assert kept()["predictions.csv"] == b"notes"


def test_the_last_line_names_what_was_written(run, capsys):
    OUT.mkdir()
    (OUT / "features.csv").write_text("mine")
    run("predict", clip(Path("a.gif"), frames=3))
    last = capsys.readouterr().out.splitlines()[-1]
    names = ["report.html", "studies.csv", "predictions.csv", "features (2).csv"]
    assert last == "1 ok. Wrote out/" + ", out/".join(names)
    run("segment", "a.gif")
    assert capsys.readouterr().out.endswith("Wrote out/segmentations.csv, out/a.gif.npz\n")


def _killed_at(step, command, file):
    """Run a command, and die by SIGKILL just before its `step`th renaming."""
    steps, replace = iter(range(step)), os.replace

    def fatal(*paths):
        if next(steps, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
        replace(*paths)

    os.replace = fatal
    getattr(cardio_dl, command)(file, OUT, model=model_of())


@both
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_mixes_no_runs_and_loses_nothing(run, command):
    run(command, new := clip(Path("a.gif"), 50))
    after = shown()
    for step in range(100):
        shutil.rmtree(OUT)
        run(command, clip(new, frames=3))
        before = shown()
        clip(new, 50)
        job = multiprocessing.get_context("fork").Process(
            None, _killed_at, args=(step, command, new)
        )
        job.start()
        job.join()
        left = shown()
        assert left.items() <= before.items() or left.items() <= after.items()
        if left.keys() & {"report.html", "segmentations.csv"}:
            assert left in (before, after)
        assert not [p for p in OUT.glob(".partial*/**/*") if p.suffix in (".csv", ".html", ".npz")]
        assert run(command, new) == 0
        assert shown() == after
        assert kept().keys() == before.keys()
        assert not list(OUT.glob(".partial*"))
        if not job.exitcode:
            break
    assert 3 < step < 99


def test_a_second_run_waits_for_the_first(run, monkeypatch):
    replace, paused = os.replace, threading.Event()

    def slow(source, target):
        replace(source, target)
        if Path(target) == OUT / "predictions.csv" and not paused.is_set():
            paused.set()
            time.sleep(1.5)

    monkeypatch.setattr(os, "replace", slow)
    first = threading.Thread(target=run, args=("predict", clip(Path("first.gif"))))
    first.start()
    assert paused.wait(30)
    run("predict", clip(Path("second.gif")))
    first.join()
    for files, name in ((shown(), b"second.gif"), (kept(), b"first.gif")):
        assert name in files["predictions.csv"] and name in files["report.html"]


def _fault(*_):
    raise NameError("a fault")


def test_a_programming_error_stops_the_job_and_changes_nothing(run, monkeypatch):
    for command in TABLES:
        run(command, clip(Path("a.gif")))
    before = shown()
    monkeypatch.setattr(Brightness, "segment", _fault)
    monkeypatch.setattr(Brightness, "drawn", True)
    monkeypatch.setattr("cardio_dl.echo.report.section", _fault)
    for command in TABLES:
        with pytest.raises(NameError):
            run(command, "a.gif")
    assert shown() == before
    assert not list(OUT.glob(".partial*"))


def test_excel_is_told_that_names_are_utf8(run):
    run("predict", clip(Path("Núñez.gif")))
    content = (OUT / "predictions.csv").read_bytes()
    assert content.startswith(codecs.BOM_UTF8 + b"file,") and "Núñez".encode() in content


@both
@pytest.mark.parametrize(("where", "table"), [(".", "study/t.csv"), ("study", "t.csv")])
def test_a_tables_paths_stay_relative(run, tmp_path, monkeypatch, capsys, command, where, table):
    clip(Path("study/clips/a.gif"))
    clip(Path("beside/b.gif"))
    dicom = Path(examples.get_path("ybr_color")).read_bytes()
    starts = {"avi": b"RIFF", "png": b"\x89PNG", "nii.gz": b"\x1f\x8b", "dcm": dicom[:3000]}
    for suffix, start in starts.items():
        Path(f"study/bad.{suffix}").write_bytes(start + bytes(500))
    cells = ["clips/a.gif", "../beside/b.gif", "gone.avi", *(f"bad.{s}" for s in starts)]
    write_csv(Path("study/t.csv"), [{"file": cell} for cell in cells])
    monkeypatch.chdir(where)
    run(command, table)
    rows = read_csv(OUT / TABLES[command])
    assert [row["status"] for row in rows] == ["ok"] * 2 + ["error"] * 5
    assert all(Path(row["file"]).is_file() for row in rows[:2])
    written = b"".join(path.read_bytes() for path in OUT.rglob("*") if path.is_file())
    assert tmp_path.name.encode() not in written + "".join(capsys.readouterr()).encode()


def test_evaluate_keeps_other_scores_and_supersedes_fewer_folds(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for fold in range(2):
        save(Path("runs"), "a", fold)
        evaluate(["output=out", "draws=100", "figures=[]"])
    assert not earlier()
    before = shown()
    save(Path("others"), "b", 0)
    evaluate(["runs=others", "output=out", "draws=100", "figures=[]"])
    assert kept() == before
    *_, moved, last = capsys.readouterr().out.splitlines()
    assert moved.endswith(f"moved to {earlier()[0]}")
    assert "Wrote out/report.html, out/summary.csv, " in last


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """A table of six patients whose clips lie outside its folder. One is damaged."""
    folder = tmp_path_factory.mktemp("hospital")
    cohort = phantom.load(folder / "clips", patients=6, height=96, fps=10, seed=7)
    samples = cohort.where(lambda sample: sample.view == "a4c").samples
    samples[0].path.write_text("damaged")
    rows = [
        {"patient": s.patient, "file": ".." / s.path.relative_to(folder), "label": s.label}
        for s in samples
    ]
    write_csv(folder / "tables/all.csv", rows)
    write_csv(folder / "tables/few.csv", rows[:3])
    masks = [
        row | {"mask": ".." / s.mask.relative_to(folder), "cycle": f"1 to {np.ptp(s.cycle) + 1}"}
        for row, s in zip(rows, samples)
    ]
    write_csv(folder / "tables/masks.csv", masks[1:])
    return folder


def test_a_runs_files_name_no_folder_above_the_table(hospital, monkeypatch):
    monkeypatch.chdir(hospital)
    quick = ["trainer.max_epochs=1", "trainer.limit_train_batches=1", "split.folds=2"]
    train(["experiment=seg_fast", "data=table", "data.root=tables/masks.csv", *quick])
    (folder,) = Path("runs").glob("seg_fast/*/fold0")
    assert read_csv(folder / "predictions.csv")[0]["id"].startswith("../clips/")
    # Lightning's checkpoints record where they lie.
    files = (content for name, content in shown(folder).items() if not name.endswith(".ckpt"))
    assert hospital.name.encode() not in b"".join(files)


def score(table):
    evaluate(
        [
            "model=echo-mi",
            "data=table",
            f"data.root=tables/{table}",
            "output=out",
            "draws=100",
            "figures=[]",
        ]
    )


@pytest.mark.parametrize("old_record", [False, True])
def test_an_outside_score_moves_whole_and_names_no_folder(hospital, monkeypatch, old_record):
    monkeypatch.chdir(hospital)
    shutil.rmtree(OUT, ignore_errors=True)
    score("all.csv")
    before = shown()
    assert {"metrics.json", "predictions.csv", "overlays/0005.jpg"} <= before.keys()
    assert b"data:image/jpeg" in before["report.html"] and b"damaged" in before["predictions.csv"]
    assert hospital.name.encode() not in b"".join(before.values())
    if old_record:
        for name in ("tables", "methods"):
            shutil.rmtree(OUT / name)
        before = shown()
        as_version_0_1()
    score("few.csv")
    assert kept() == before
    assert "overlays/0005.jpg" not in shown()
    score("few.csv")
    assert kept() == before


def test_a_users_picture_among_the_overlays_stops_evaluate(hospital, monkeypatch):
    monkeypatch.chdir(hospital)
    shutil.rmtree(OUT, ignore_errors=True)
    (OUT / "overlays").mkdir(parents=True)
    (OUT / "overlays/0001.jpg").write_text("mine")
    with pytest.raises(SystemExit, match=r"0001\.jpg is yours"):
        score("few.csv")


def test_wandbs_log_holds_no_path_of_the_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("WANDB_DATA_DIR", raising=False)
    save(Path("runs"), "a", 0)
    evaluate(["output=Zebedee", "draws=100", "figures=[]", "logger=wandb", "logger.offline=true"])
    (log,) = Path("Zebedee").rglob("*.wandb")
    assert b"summary.table.json" in log.read_bytes() and b"Zebedee" not in log.read_bytes()
