"""A wrong command gets one message."""

import hydra
import pytest

from cardio_dl.cli import config
from cardio_dl.cli import train as command
from cardio_dl.cli.settings import pipeline_of
from cardio_dl.cli.train import main as train


@pytest.fixture
def jobs(monkeypatch, tmp_path):
    """The configs that pass the checks. Nothing is trained."""
    seen = []

    def train(cfg, _experiment, overrides, _devices):
        pipeline_of(cfg, overrides)
        seen.append(cfg)

    monkeypatch.setattr(command, "train", train)
    monkeypatch.chdir(tmp_path)
    return seen


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("experiment=mi_displacment", "Did you mean mi_displacement?"),
        ("epochs=3", "no setting epochs. Did you mean trainer.max_epochs?"),
        ("trainer.max_epoch=3", "Did you mean trainer.max_epochs?"),
        ("trainer.max_epochs=ten", "trainer.max_epochs=ten must be a whole number"),
        ("inputs.zoom=no", "must be true or false"),
        ("datamodule.batch_size=1.5", "must be a whole number"),
        ("optimizer.lr=fast", "must be a number"),
        ("model.widths=8", "must be a list"),
        ("split=3", "such as split.folds"),
        ("seed=-1", "0 or more"),
        ("seed=${nothing}", "key 'nothing' not found"),
        ("fold=0,1", "Add -m"),
        ("fold", "KEY=VALUE"),
        ("data=hmcqu", "Add data.root=..."),
        ("hydra/launcher=slurm", "needs -m"),
        ("+optimiser.lr=1", "Nothing reads optimiser. Did you mean optimizer?"),
        ("+inputs.sise=64", "Nothing reads inputs.sise. Did you mean size?"),
        ("+pipeline.veiw=a2c", "pipeline's veiw. Did you mean view?"),
        ("export=first", "Choose from: best, last"),
        ("loss._target_=nobody.Loss", "nobody.Loss cannot be imported"),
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
    loose = ["head.grid.alpha=0.1", "head.params.max_iter=null", "optimizer.weight_decay=0"]
    train(["experiment=mi_displacement", *loose, "+trainer.strategy=ddp"])
    assert jobs[0]["pipeline"]["head"]["grid"] == {"alpha": 0.1}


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


@pytest.mark.parametrize(("settings", "count"), [(["trainer.devices=4"], 4), (["trainer=ddp"], 2)])
def test_the_slurm_preset_asks_for_a_task_and_a_gpu_for_each_device(settings, count):
    preset = ["hydra/launcher=slurm", *settings, "trainer.num_nodes=3"]
    with hydra.initialize_config_dir(str(config.CONF)):
        asked = hydra.compose("train", ["experiment=seg_fast", *preset], True).hydra.launcher
    assert (asked["nodes"], asked["gpus_per_node"], asked["tasks_per_node"]) == (3, count, count)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("experiment=mi_active_polynomials optimizer=sgd", "Nothing reads optimizer"),
        ("experiment=regurgitation_jet +callbacks=early_stopping", "Nothing reads callbacks"),
        ("experiment=ecg_traces_image optimizer.lr=1", "Did you mean twin.optimizer.lr?"),
        ("experiment=mi_ensemble segmenters.fast.inputs.size=64", "Nothing reads segmenters.fast"),
    ],
)
def test_a_setting_of_a_network_that_is_not_trained_is_refused(jobs, settings, message):
    with pytest.raises(SystemExit, match=message):
        train(settings.split())


def test_a_sweep_agents_arguments_are_accepted(jobs):
    train(
        ["--experiment=seg_fast", "--optimizer.lr=0.01", "--inputs.zoom=True", "--init_from=None"]
    )
    assert (jobs[0]["optimizer"]["lr"], jobs[0]["inputs"]["zoom"], jobs[0]["init_from"]) == (
        0.01,
        True,
        None,
    )


def test_a_named_network_has_its_own_groups_and_shares_the_trainer(jobs):
    own = ["optimizer@twin.optimizer=sgd", "+trainer.gradient_clip_val=1"]
    train(["experiment=ecg_traces_image", "use=both", *own])
    train(["experiment=ecg_traces_image", "trainer.max_epochs=2"])
    beats, twin = jobs[0]["pipeline"]["training"], jobs[0]["pipeline"]["image"]["training"]
    assert [n["optimizer"]["_target_"] for n in (beats, twin)] == [
        "torch.optim.AdamW",
        "torch.optim.SGD",
    ]
    assert [n["trainer"]["max_epochs"] for n in (beats, twin, jobs[1]["twin"])] == [25, 6, 2]
    assert twin["trainer"]["gradient_clip_val"] == 1


def test_a_users_own_yaml_reads_as_the_shipped_experiments_do(jobs, tmp_path):
    files = {
        "experiment/mine": "# @package _global_\ndefaults:\n  - override /model: encoder_decoder\n"
        "  - override /optimizer: sgd\nmodel: {decoder: pan}\ntrainer: {max_epochs: 7}\n",
        "model/tiny": "_target_: lab.Tiny\nwidth: 8\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / f"{name}.yaml").write_text(text)
    for settings in (["experiment=mine"], ["experiment=mi_tracking", "model=tiny"]):
        train([f"--config-dir={tmp_path}", *settings])
    mine = jobs[0]["pipeline"]["training"]
    assert (
        mine["model"]["decoder"],
        mine["optimizer"]["momentum"],
        mine["trainer"]["max_epochs"],
    ) == ("pan", 0.9, 7)
    assert jobs[1]["pipeline"]["features"]["wall"]["training"]["model"] == {
        "_target_": "lab.Tiny",
        "width": 8,
    }


def test_another_class_does_not_inherit_the_arguments_of_the_one_that_it_replaces(jobs):
    train(["experiment=seg_fast", "optimizer._target_=torch.optim.Rprop"])
    assert jobs[0]["optimizer"] == {"_target_": "torch.optim.Rprop", "lr": 5e-3}


def test_help_lists_the_groups(capsys):
    with pytest.raises(SystemExit):
        train([])
    assert "optimizer: adam, adamw, sgd" in capsys.readouterr().out
