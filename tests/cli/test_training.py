"""Users' own classes, checkpoints, fine-tuning and sweepers, through the real command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

import cardio_dl
from benchmarks.unattended import TINY, TRAIN
from cardio_dl.cli.train import main as train
from cardio_dl.core import config
from cardio_dl.core.storage import read_json
from cardio_dl.echo.datasets import phantom
from cardio_dl.io.tables import read_csv
from cardio_dl.training import weights
from tests.published import write_features

SMALL = ["experiment=seg_fast", *TINY[1:-1], "trainer.max_epochs=2"]
MINE = """
from pathlib import Path
import lightning, torch
from helper import SCALE

class Loss(torch.nn.Module):
    def forward(self, logits, target):
        return SCALE * torch.nn.functional.mse_loss(logits.sigmoid(), target)

class Mark(lightning.Callback):
    def on_fit_end(self, trainer, module):
        with Path("marks.txt").open("a") as file:
            print(type(module.loss).__name__, type(trainer.optimizers[0]).__name__, file=file)
"""


def new_run(output, *settings):
    before = set(output.glob("*/*/fold*"))
    train([*settings, f"output={output}"])
    (run,) = set(output.glob("*/*/fold*")) - before
    return run


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return new_run(tmp_path_factory.mktemp("runs"), *SMALL, "export=best")


def test_own_classes_are_used_and_an_edit_trains_again(tmp_path):
    own = "optimizer=sgd loss=bce loss._target_=mine.Loss +callbacks.mark._target_=mine.Mark"
    command = [*TRAIN, *SMALL, *own.split(), "+trainer.gradient_clip_val=1", "logger=tensorboard"]
    for text in (MINE, MINE, MINE + "# edited"):
        (tmp_path / "mine.py").write_text(text)
        (tmp_path / "helper.py").write_text("SCALE = 2")
        subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "marks.txt").read_text() == "Loss SGD\n" * 2
    assert len([*tmp_path.glob("runs/seg_fast/*/fold0/logs/segmenter/*/events.out.*")]) >= 2


@pytest.mark.parametrize("edited", ["lab/__init__.py", "lab/losses.py", "helper.py"])
def test_the_digest_follows_a_users_package_and_what_it_imports(tmp_path, monkeypatch, edited):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "lab").mkdir()
    for name in ("lab/__init__.py", "lab/losses.py", "helper.py", "unrelated.py"):
        (tmp_path / name).write_text("import helper, numpy\nraise SystemExit\n")

    def digest_after(name):
        (tmp_path / name).write_text((tmp_path / name).read_text() + "#")
        config.source_digest.cache_clear()
        return config.code_digest({"loss": {"_target_": "lab.Loss"}})

    assert digest_after("unrelated.py") == digest_after("unrelated.py") != digest_after(edited)


def test_editing_the_package_returns_no_earlier_run_or_cache_entry(tmp_path):
    shutil.copytree(Path(cardio_dl.__file__).parent, tmp_path / "cardio_dl")
    shutil.copytree(Path(TRAIN[1]).parent / "conf", tmp_path / "conf")
    command = [
        sys.executable,
        "-m",
        "cardio_dl",
        "train",
        "experiment=regurgitation_jet",
        "data.patients=6",
        "data.clips=1",
    ]
    for _ in range(2):
        subprocess.run(command, cwd=tmp_path, check=True)
        with (tmp_path / "cardio_dl/doppler/jet.py").open("a") as source:
            source.write("\njet_measurements = lambda clip: {'frames': len(clip.frames)}\n")
    tables = [read_csv(path) for path in tmp_path.glob("runs/*/*/fold0/predictions.csv")]
    assert sorted("frames" in rows[0] for rows in tables) == [False, True]


def test_settings_that_change_no_result_find_the_same_run(first, capsys):
    idle = ["datamodule.num_workers=1", "trainer.enable_progress_bar=false", "logger=tensorboard"]
    train([*SMALL, "export=best", *idle, f"output={first.parents[2]}"])
    assert f"Already finished: {read_json(first / 'run.json')['name']}, " in capsys.readouterr().err
    assert any(first.glob("logs/segmenter/*/events.out.*"))


def test_a_run_keeps_best_and_last_and_says_what_made_it(first):
    best, _ = (
        cardio_dl.SegmentationModule.load_from_checkpoint(first / f"checkpoints/{n}.ckpt")
        for n in ("best", "last")
    )
    torch.testing.assert_close(
        load_file(first / "model/state/network.safetensors"),
        best.network.state_dict(),
        check_stride=False,
    )
    made = read_json(first / "run.json")
    assert made["code"] == {"version": cardio_dl.__version__, "digest": config.code_digest()}
    assert made["libraries"]["torch"] == torch.__version__.partition("+")[0]
    assert made["device"].startswith("1 x ")


@pytest.mark.parametrize(
    ("source", "frozen"), [("model", True), ("checkpoints/best.ckpt", True), (".", False)]
)
def test_training_starts_from_a_model_or_checkpoint(first, source, frozen):
    settings = [f"init_from={first / source}", f"freeze_encoder={frozen}", "optimizer.lr=1e-4"]
    tuned = new_run(first.parents[2], *SMALL, *settings)
    old, new = (load_file(run / "model/state/network.safetensors") for run in (first, tuned))
    kept = {name.partition(".")[0] for name in old} - {
        n.partition(".")[0] for n in old if not torch.equal(old[n], new[n])
    }
    assert kept == ({"stem", "down"} if frozen else set())
    torch.testing.assert_close(new["head.0.weight"], old["head.0.weight"], atol=0.01, rtol=0)
    assert str(first.parents[3]) not in (tuned / "model/model.json").read_text()


def test_patients_that_the_first_model_learned_from_are_not_scored(first, capsys):
    tuned = new_run(
        first.parents[2], *SMALL, f"init_from={first / 'checkpoints/last.ckpt'}", "fold=1"
    )
    assert "2 test patients are not scored" in capsys.readouterr().err
    assert "iou" not in read_json(tuned / "metrics.json")


def test_a_classifier_starts_from_one_of_other_classes(tmp_path):
    small = [
        "experiment=regurgitation_dcnn",
        "model.name=test_resnet",
        "data.patients=8",
        "data.clips=1",
        "trainer.max_epochs=1",
        "fold=all",
    ]
    three = new_run(tmp_path, *small)
    four = new_run(
        tmp_path, *small, "data.healthy=true", f"init_from={three}", "freeze_encoder=true"
    )
    old, new = (load_file(run / "model/state/network.safetensors") for run in (three, four))
    assert {name for name in old if not torch.equal(old[name], new[name])} == {
        "head.weight",
        "head.bias",
    }
    assert len(new["head.bias"]) == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("init_from=echo-views", "holds another network"),
        ("init_from=absent.ckpt", "is not a model"),
        ("+loss.dice_wieght=1", "Nothing reads loss.dice_wieght.*Did you mean loss.dice_weight"),
        ("+trainer.gradient_clip=1", "Did you mean trainer.gradient_clip_val"),
        ("+optimizer.weight_dekay=1", "Did you mean optimizer.weight_decay"),
        ("+datamodule.workers=1", "Did you mean datamodule.num_workers"),
        ("+data.patient=1", "Did you mean data.patients"),
        ("+logger.prefx=a", "Did you mean logger.prefix"),
        ("scheduler=none +scheduler.gamma=1", "scheduler has no _target_"),
        ("trainer.precision=7", "trainer cannot be built"),
    ],
)
def test_a_wrong_argument_gets_a_message(first, settings, message):
    with pytest.raises(SystemExit, match=message):
        train([*SMALL, *settings.split(), f"output={first.parents[2]}"])


def test_on_a_gpu_torch_runs_the_networks_in_place_of_onnx(tmp_path):
    """`cpu:0` stands for the GPU. The shipped model's two forms of its weights must agree."""
    sample = phantom.load(tmp_path, patients=1).samples[0]
    segmenter = cardio_dl.load_model("echo-mi").pipeline.features.wall
    expected = segmenter.segment(sample.path)["wall"]
    segmenter.use_device("cpu:0")
    segmenter.graphs["network"].__dict__["_session"] = None
    assert (segmenter.segment(sample.path)["wall"] != expected).mean() < 1e-4


def test_a_job_scores_on_the_device_that_trained(first, monkeypatch):
    used, real = [], weights.on_device
    monkeypatch.setattr("cardio_dl.cli.train._device", lambda *_: "cpu:0")
    monkeypatch.setattr(
        weights,
        "on_device",
        lambda network, device: lambda batch: used.append(device) or real(network, device)(batch),
    )
    run = new_run(first.parents[2], *TINY)
    assert used.count("cpu:0") >= 10
    assert read_json(run / "metrics.json")["failed"] == 0


def test_an_optuna_sweep_maximises_and_leaves_its_best_settings(tmp_path):
    data = ["experiment=mi_published_features", f"data.root={write_features(tmp_path / 'data')}"]
    sweep = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=6", "hydra.sweeper.sampler.seed=0"]
    swept = ["head=threshold", "head.params.threshold=choice(0.01,0.2)"]
    train(["-m", *data, *sweep, *swept, f"output={tmp_path}"])
    best = yaml.safe_load((tmp_path / "optimization_results.yaml").read_text())
    assert (best["best_params"], best["best_value"]) == ({"head.params.threshold": 0.2}, 1)
    assert len([*tmp_path.glob("*/*/fold0")]) == 2


SRUN = """#!/bin/bash
# Stands in for SLURM: the tasks that the script asks for, on this machine.
while [[ $1 == -* ]]; do [[ $1 == --unbuffered ]] && shift || shift 2; done
for task in $(seq 0 $((SLURM_NTASKS - 1))); do
  SLURM_PROCID=$task SLURM_LOCALID=$task "$@" &
done
wait
"""
SBATCH = """#!/bin/bash
export SLURM_NTASKS=$(grep -oP 'ntasks-per-node=\\K\\d+' "$1") SLURM_JOB_ID=$$ SLURM_NODEID=0
export SLURM_NTASKS_PER_NODE=$SLURM_NTASKS SLURM_JOB_NUM_NODES=1 SLURM_NODELIST=127.0.0.1
bash -c "$(cat "$1")" >"$LOG" 2>&1 &
echo "Submitted batch job $$"
"""


def test_the_slurm_launcher_trains_with_ddp(tmp_path):
    for name, text in {"srun": SRUN, "sbatch": SBATCH, "sacct": "#!/bin/bash\n"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    fake = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LOG": str(tmp_path / "job.log")}
    command = [
        *TRAIN,
        "-m",
        *SMALL,
        "hydra/launcher=slurm",
        "trainer=ddp",
        "trainer.accelerator=cpu",
    ]
    subprocess.run(command, cwd=tmp_path, env=os.environ | fake, check=True, timeout=300)
    (run,) = tmp_path.glob("runs/seg_fast/*/fold0")
    assert read_json(run / "run.json")["device"].startswith("2 x cpu")
    assert read_json(run / "metrics.json")["samples"] == 4
    assert (tmp_path / "job.log").read_text().count("Fitting the network (cpu x 2") == 1
