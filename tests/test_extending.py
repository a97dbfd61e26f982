"""The examples of docs/extending.md, copied into a checkout and run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.core.pipeline import build
from cardio_dl.training.workspace import Workspace
from tests.configs import target

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs" / "extending.md").read_text()


@pytest.mark.parametrize("command", re.findall(r"^    python (train\.py .*)", PAGE, re.MULTILINE))
def test_an_example_trains(command, tmp_path):
    for name in ("cardio_dl", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "train.py", tmp_path)
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (tmp_path / name).write_text(text)
    (tmp_path / "clinic").mkdir()
    phantom = load_cohort(
        {"_target_": target("phantom"), "simulated": True, "patients": 10}, tmp_path
    )
    for sample in phantom.where(lambda sample: sample.view == "a4c"):
        shutil.copy(sample.path, tmp_path / "clinic" / f"{sample.patient}-{sample.label}.avi")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, *command.split()], cwd=tmp_path, env=environment, check=True)
    assert len(list(tmp_path.glob("runs/*/*/fold0/metrics.json"))) == 1


def test_editing_a_network_changes_its_cache_key(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    recipe = {"epochs": 1, "size": 64, "batch_size": 2, "learning_rate": 0.1}
    pipeline = build({"kind": "segmenter", "model": {"network": "mine.Net", "recipe": recipe}})
    keys = set()
    for source in ("first", "second", "first"):
        (tmp_path / "mine.py").write_text(f"raise SystemExit('{source}')")
        keys.add(Workspace(tmp_path).key_of(pipeline, Cohort("none", ())))
    assert len(keys) == 2
