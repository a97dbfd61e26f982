"""The examples of docs/training.md and docs/extending.md, run away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cardio_dl.core.storage import read_json
from cardio_dl.echo.datasets import phantom

DOCS = Path(__file__).parent.parent / "docs"
PAGES = (DOCS / "training.md").read_text() + (DOCS / "extending.md").read_text()


@pytest.mark.parametrize("command", re.findall(r"^    ((?:python|cardio-dl) .*)", PAGES, re.M))
def test_an_example_trains(command, tmp_path):
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGES, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    if "data=clinic" in command:
        (tmp_path / "clips").mkdir()
        for sample in phantom.load(tmp_path, patients=10).where(lambda s: s.view == "a4c"):
            shutil.copy(sample.path, tmp_path / "clips" / f"{sample.patient}-{sample.label}.avi")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(
        command.split(), cwd=tmp_path, env=os.environ | path, text=True
    )
    if command.startswith("python"):
        assert float(re.search(r"test/score\D+([\d.]+)", printed)[1]) > 0.5
    else:
        (scores,) = map(read_json, tmp_path.glob("*/*/*/fold0/metrics.json"))
        assert scores["failed"] == 0
        assert scores.get("iou", 1) > 0.7 or "init_from" not in command
