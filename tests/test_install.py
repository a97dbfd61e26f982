"""The package declares what it needs, carries its config and models, and works anywhere."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydicom import examples

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def listed(name):
    lines = (ROOT / name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def bounds(lines):
    return {canonicalize_name(each.name): each.specifier for each in map(Requirement, lines)}


REQUIRED = bounds(listed("requirements.txt"))
EXTRAS = bounds(line for extra in PROJECT["optional-dependencies"].values() for line in extra)
del EXTRAS["cardio-dl"]


def test_pins_are_plain_versions():
    for line in listed("constraints.txt"):
        assert re.fullmatch(r"[\w.-]+==[\w.]+", line)


@pytest.mark.parametrize("name", REQUIRED | EXTRAS)
def test_a_dependency_is_pinned_between_two_bounds(name):
    allowed = (REQUIRED | EXTRAS)[name]
    assert sorted(bound.operator[0] for bound in allowed) == ["<", ">"]
    (pin,) = bounds(listed("constraints.txt"))[name]
    assert pin.version in allowed, "run `make pins`"


def test_the_gpl_jpeg_decoder_is_not_brought_in():
    assert "pylibjpeg-libjpeg" not in bounds(listed("constraints.txt"))


def test_whatever_the_package_imports_is_required():
    imported = set()
    for path in (ROOT / "cardio_dl").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    providers = metadata.packages_distributions()
    for module in imported - sys.stdlib_module_names - {"cardio_dl"}:
        assert REQUIRED.keys() & map(canonicalize_name, providers[module]), module


def test_an_installed_wheel_trains_and_predicts_from_any_folder(tmp_path):
    site = tmp_path / "site"
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "-t", site, ROOT], check=True)
    (installed,) = metadata.distributions(path=[str(site)])
    assert "CC-BY-NC-SA-4.0" in installed.metadata["License-Expression"]
    assert "echo-mi: FOR NON-COMMERCIAL USE" in installed.read_text("licenses/LICENSE-WEIGHTS")

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    where = run(sys.executable, "-c", "from cardio_dl.cli.config import CONF; print(CONF)")
    assert Path(where.strip()) == site / "cardio_dl" / "conf"
    command = site / "bin" / "cardio-dl"
    run(command, "train", "experiment=seg_fast", "data.patients=6", "trainer.max_epochs=1")
    run(command, "evaluate", "runs=runs", "output=scores", "figures=[]")
    run(command, "predict", examples.get_path("ybr_color"), "--out", "verdicts")
    assert "simulated" in (tmp_path / "scores" / "report.html").read_text()
    assert ",ok," in (tmp_path / "verdicts" / "predictions.csv").read_text()
