"""A wrong command gets one message, and a right one starts quickly."""

import subprocess
import sys

import hydra
import pytest

from benchmarks.unattended import TRAIN
from cardio_dl.cli import config, run
from cardio_dl.cli.train import main as train


@pytest.fixture
def jobs(monkeypatch, tmp_path):
    """The configs that reach `run`, which does nothing."""
    seen = []
    monkeypatch.setattr(run, "run", lambda config, *_: seen.append(config))
    monkeypatch.chdir(tmp_path)
    return seen


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("experiment=mi_displacment", "Did you mean mi_displacement?"),
        ("epochs=3", "no setting epochs. Did you mean model.recipe.epochs?"),
        ("trainer.max_epoch=3", "Did you mean trainer.max_epochs?"),
        ("trainer.max_epochs=ten", "trainer.max_epochs=ten must be a whole number"),
        ("model.recipe.augment=no", "must be true or false"),
        ("model.recipe.batch_size=0", "must be a whole number, 1 or more"),
        ("model.recipe.learning_rate=fast", "must be a number"),
        ("model.widths=8", "must be a list"),
        ("split=3", "such as split.folds"),
        ("seed=-1", "0 or more"),
        ("seed=${nothing}", "key 'nothing' not found"),
        ("fold=0,1", "Add -m"),
        ("fold", "KEY=VALUE"),
        ("data=hmcqu", "Add data.root=..."),
        ("hydra/launcher=slurm", "needs -m"),
        ("trainer.strategy=fsdp", "auto or ddp"),
    ],
)
def test_a_wrong_setting_is_one_line_before_any_work(jobs, setting, message, capsys):
    with pytest.raises(SystemExit) as stop:
        train(["experiment=mi_displacement", setting])
    assert message in str(stop.value)
    assert "\n" not in str(stop.value)
    assert not jobs
    assert not capsys.readouterr().err


def test_a_missing_experiment_lists_them(jobs):
    with pytest.raises(SystemExit, match=r"Add experiment=NAME.*seg_fast"):
        train(["fold=1"])


def test_what_only_looks_wrong_is_accepted(jobs):
    loose = ["head.grid.C=0.1", "head.params.max_iter=null", "model.recipe.weight_decay=0"]
    train(["experiment=mi_displacement", *loose, "+trainer.strategy=ddp"])
    assert jobs[0]["pipeline"]["head"]["grid"] == {"C": 0.1}


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["model.decoder=pan"], 1),
        (["-m", "model.decoder=pan"], 5),
        (["model.decoder=pan", "-m", "model.encoder=vgg11", "fold=0,1"], 2),
    ],
)
def test_naming_a_decoder_narrows_the_grid(jobs, arguments, count):
    train(["experiment=seg_grid", *arguments])
    assert [job["model"]["decoder"] for job in jobs] == ["pan"] * count


@pytest.mark.parametrize("sweep", [[], ["-m"]])
@pytest.mark.parametrize("name", ["é [1], a=b (2)", "it's $x {y}", "2024", "a\\b %j"])
def test_paths_are_taken_as_typed(jobs, tmp_path, sweep, name):
    train([*sweep, "experiment=seg_fast", "data=hmcqu", f"data.root={name}", f"output={name}"])
    assert [(job["data"]["root"], job["output"]) for job in jobs] == [(name, name)]
    assert {path.name for path in tmp_path.iterdir()} <= {name}


def test_the_slurm_preset_asks_for_the_trainers_devices():
    preset = ["hydra/launcher=slurm", "trainer.devices=4", "trainer.num_nodes=2"]
    with hydra.initialize_config_dir(str(config.CONF), version_base="1.3"):
        asked = hydra.compose("train", ["experiment=seg_fast", *preset], True).hydra.launcher
    assert (asked["nodes"], asked["gpus_per_node"], asked["tasks_per_node"]) == (2, 4, 1)


@pytest.mark.parametrize("argument", ["--help", "experiment=seg_fats"])
def test_help_and_a_mistyped_experiment_import_nothing_heavy(argument):
    command = [sys.executable, "-X", "importtime", *TRAIN[1:], argument]
    lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "cardio_dl.cli.train" in imported
    assert not imported & {"hydra", "numpy", "torch"}
