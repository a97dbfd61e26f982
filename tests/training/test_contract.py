"""What every experiment promises, checked through the real config and command."""

import shutil

import numpy as np
import openpyxl
import pytest
import yaml
from scipy.io import loadmat, savemat

from cardio_dl.cli import config
from cardio_dl.cli.train import main as train
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.cohorts.splits import train_test
from cardio_dl.core.cache import caching
from cardio_dl.core.pipeline import build
from cardio_dl.core.storage import read_json
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.evaluation.scoring import attempt
from cardio_dl.io.tables import read_csv
from cardio_dl.training.workspace import Workspace
from tests.configs import target
from tests.published import write_features

GLIMPSE = ["trainer.max_epochs=1", "trainer.limit_train_batches=2"]
ECHO = ["data.patients=10", "data.fps=12"]
SETTINGS = {
    "seg_grid": [*ECHO, *GLIMPSE, "model.decoder=linknet"],
    "seg_heart": [*GLIMPSE, "data.patients=5"],
    "heart_finder": [*GLIMPSE, "data.patients=5"],
    "seg_unet_resnet18": [*ECHO, *GLIMPSE],
    "mi_dcnn": [*ECHO, *GLIMPSE, "model.name=resnet18"],
    "mi_ensemble": [*ECHO, "members=[fast]"],
    "ecg_ink": ["init_from=ecg-ink", *GLIMPSE, "optimizer.lr=1e-4", "data.sheets=10"],
    "ecg_traces": [*GLIMPSE, "use=both"],
}


def settings_of(experiment, folder):
    if experiment == "mi_published_features":
        write_features(folder / "features")
        return [f"data.root={folder / 'features'}"]
    if experiment.startswith("ecg"):
        sheets = "data.sheets=12" if experiment == "ecg_traces" else "data.printed=false"
        return [*SETTINGS.get(experiment, GLIMPSE), sheets]
    if experiment.startswith("regurgitation"):
        return [*GLIMPSE, "data.patients=9"]
    return SETTINGS.get(experiment, ECHO)


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs"), tmp_path_factory.mktemp("second_cache")


@pytest.mark.parametrize("experiment", sorted(p.stem for p in config.CONF.glob("experiment/*")))
def test_a_saved_model_predicts_as_one_freshly_fitted_with_its_seed(experiment, outputs, tmp_path):
    output, second_cache = outputs
    train(
        [
            f"experiment={experiment}",
            f"output={output}",
            "head.grid=null",
            *settings_of(experiment, tmp_path),
        ]
    )
    (run,) = (output / experiment).glob("*/fold0")
    saved = read_csv(run / "predictions.csv")
    assert {row["status"] for row in saved} == {"ok"}
    assert {"iou", "accuracy", "decibels", "knows_none"} & read_json(run / "metrics.json").keys()
    suffixes = {path.suffix for path in (run / "model").rglob("*.*")}
    assert suffixes <= {".json", ".md", ".npz", ".onnx", ".safetensors"}
    assert (".onnx" in suffixes) == (".safetensors" in suffixes) == any(run.rglob("best.ckpt"))

    settings = yaml.safe_load((run / "config.yaml").read_text())
    with caching(second_cache / "arrays"):
        cohort = load_cohort(settings["data"], output / ".cache")
        training, test, _ = train_test(cohort, settings["split"], 0, output)
        assert not {s.patient for s in training} & {row["patient"] for row in saved}
        fresh = build(settings["pipeline"])
        workspace = Workspace(second_cache, settings["seed"], key=experiment)
        fresh.fit(fresh.learns_from(training), workspace)
        for sample, row in zip(fresh.select(test), saved, strict=True):
            again, prediction = attempt(fresh, sample)
            numbers = {k: v for k, v in again.items() if isinstance(v, float) and np.isfinite(v)}
            numbers |= {k: v for k, v in fresh.score(sample, prediction).items() if np.isfinite(v)}
            assert numbers
            assert {name: float(row[name]) for name in numbers} == pytest.approx(numbers, abs=1e-5)


def tamper(root, patients):
    """Give these patients other pixels, masks and labels."""
    for sample in hmcqu.load(root).where(lambda sample: sample.patient in patients):
        content = bytearray(sample.path.read_bytes())
        content[content.index(b"\xff\xdb") + 5] *= 2  # the first frame's quantiser
        sample.path.write_bytes(content)
        savemat(sample.mask, {"predicted": np.roll(loadmat(sample.mask)["predicted"], 9, 2)})
        book = openpyxl.load_workbook(path := root / f"{sample.view.upper()}.xlsx")
        (row,) = (row for row in book.active.rows if row[0].value == sample.path.stem)
        for cell in row[1:7]:
            cell.value = "non-MI" if sample.label == "mi" else "MI"
        book.save(path)


def test_the_test_patients_labels_masks_and_pixels_do_not_reach_the_model(tmp_path):
    phantom = load_cohort(
        {"_target_": target("phantom"), "simulated": True, "patients": 10}, tmp_path
    )
    root = shutil.copytree(phantom.samples[0].path.parents[2], tmp_path / "data")

    def trained(output, *extra):
        real = ["data=hmcqu", f"data.root={root}", "trainer.max_epochs=5"]
        train(["experiment=mi_tracking", *real, f"output={tmp_path / output}", *extra])
        (run,) = (tmp_path / output).glob("mi_tracking/*/fold0")
        return read_json(run / "model" / "model.json"), read_csv(run / "predictions.csv")

    model, rows = trained("first")
    tamper(root, {row["patient"] for row in rows})
    (split,) = (tmp_path / "first" / "splits").glob("*.json")
    same_model, other_rows = trained("second", f"split.file={split}")
    assert same_model == model
    for before, after in zip(rows, other_rows, strict=True):
        assert before["truth"] != after["truth"]
        assert float(after["iou"]) < float(before["iou"])
        assert before["p_mi"] != after["p_mi"]
