"""The README's commands, run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from pydicom import examples

from cardio_dl.ecg.datasets import ecg_phantom
from cardio_dl.ecg.digitiser.fidelity import printed
from cardio_dl.echo.datasets import phantom
from cardio_dl.io.clips import read_clip
from cardio_dl.io.tables import read_csv
from cardio_dl.io.video_writer import write_video

ROOT, BIN = Path(__file__).parent.parent, Path(sys.executable).parent
COMMANDS = re.findall(r"^    (\w.*?)(?: +#.*)?$", (ROOT / "README.md").read_text(), re.MULTILINE)


@pytest.fixture
def run(tmp_path):
    """Runs the README's one command that starts so, in a folder with the checkout's scripts."""
    for name in ("Makefile", "train.py", "evaluate.py"):
        shutil.copy(ROOT / name, tmp_path)
    environment = os.environ | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
    }

    def run(start, more=""):
        (command,) = (command for command in COMMANDS if command.startswith(start))
        done = subprocess.run(
            f"{command} {more}",
            shell=True,
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert "Warning" not in done.stderr
        return done.stdout

    return run


# `make` takes the environment that these tests run in for its own.
INSTALLED = f"--assume-old=.venv/installed BIN='{BIN}'"


def test_no_command_is_left_out():
    assert len(COMMANDS) == 7, "Run the README's new command in this file."


def test_the_demo_writes_its_report_and_make_test_calls_pytest(run, tmp_path):
    run("make demo", f"{INSTALLED} SETTINGS='data.patients=12 data.fps=12'")
    scores = read_csv(tmp_path / "results/demo/summary.csv")
    assert len(scores) == 2
    assert all(float(row["auc"]) > 0.9 and row["simulated"] == "1" for row in scores)
    assert "simulated" in (tmp_path / "results/demo/report.html").read_text()
    assert "pytest" in run("make test", f"--dry-run {INSTALLED}")


def test_a_clip_and_a_sheet_are_judged(run, tmp_path):
    write_video(tmp_path / "clip.avi", read_clip(examples.get_path("ybr_color")).frames, 30)
    Image.fromarray(printed(ecg_phantom.truth(3)[1])).save(tmp_path / "sheet.pdf")
    for name in ("clip.avi", "sheet.pdf"):
        run(f"cardio-dl predict {name}")
        (row,) = read_csv(tmp_path / "results/predictions.csv")
        assert (row["file"], row["status"]) == (name, "ok")
    (earlier,) = tmp_path.glob("results/earlier/*/predictions.csv")
    assert read_csv(earlier)[0]["file"] == "clip.avi"
    run("cardio-dl segment")
    assert (tmp_path / "walls/clip.avi.npz").is_file()


def test_five_folds_are_trained_and_pooled(run, tmp_path):
    cohort = phantom.load(tmp_path, patients=10, height=128, fps=10)
    (tmp_path / "DIR").symlink_to(cohort.samples[0].path.parents[2])
    run("cardio-dl train", "trainer.max_epochs=1")
    assert "10 patients, 5 of 5 folds" in run("cardio-dl evaluate")
    assert (tmp_path / "scores/report.html").is_file()
