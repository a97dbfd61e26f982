"""The built package carries its config and models, and works away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

from pydicom import examples

ROOT = Path(__file__).parent.parent


def test_an_installed_wheel_trains_and_predicts_from_any_folder(tmp_path):
    site = tmp_path / "site"
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "-t", site, ROOT], check=True)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    where = run(sys.executable, "-c", "from cardio_dl.cli.config import CONF; print(CONF)")
    assert Path(where.strip()) == site / "cardio_dl" / "conf"
    command = site / "bin" / "cardio-dl"
    run(command, "train", "experiment=seg_fast", "data.patients=6", "trainer.max_epochs=1")
    run(command, "evaluate", "runs=runs", "output=scores")
    run(command, "predict", examples.get_path("ybr_color"), "--out", "verdicts")
    assert "simulated" in (tmp_path / "scores" / "report.html").read_text()
    assert ",ok," in (tmp_path / "verdicts" / "predictions.csv").read_text()
