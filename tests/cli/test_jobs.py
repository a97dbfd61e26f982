"""Sweeps, W&B, kills, full disks and several processes, through the real command."""

import json
import os
import resource
import shutil
import signal
import socket
import time

import pytest
import wandb

from benchmarks.unattended import TINY, offline_runs, results, share_phantom, start
from cardio_dl.cli.evaluate import main as evaluate
from cardio_dl.cli.train import main as train
from cardio_dl.core.storage import read_json
from cardio_dl.io.tables import read_csv
from tests import processes

WANDB = ["logger=wandb", "logger.offline=true"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    output = tmp_path_factory.mktemp("unbroken")
    assert finished(start(train, [*TINY, f"output={output}"])) == 0
    return output


@pytest.fixture
def fresh(unbroken, tmp_path):
    """An output folder in which nothing is trained yet."""
    share_phantom(unbroken, tmp_path / "runs")
    return tmp_path / "runs"


@pytest.fixture
def warm(unbroken, tmp_path):
    """An output folder in which fold 0 is finished."""
    return shutil.copytree(unbroken, tmp_path / "runs")


@pytest.fixture(autouse=True)
def _own_wandb_folders(tmp_path, monkeypatch):
    for name in ("WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "wandb-home"))


def finished(process):
    process.join(240)
    process.kill()
    return process.exitcode


def await_checkpoint(process, output):
    while not any(output.glob(".cache/networks/*/*/last.ckpt")):
        assert process.is_alive()
        time.sleep(0.005)


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(unbroken, fresh):
    command = [*TINY, f"output={fresh}"]
    job = start(processes.train_to, fresh.parent / "first.log", command)
    await_checkpoint(job, fresh)
    job.kill()
    assert finished(job) == -signal.SIGKILL
    assert not list(fresh.rglob("metrics.json"))

    assert finished(start(processes.train_to, fresh.parent / "second.log", command)) == 0
    assert "Resuming the network" in (fresh.parent / "second.log").read_text()
    assert results(fresh) == results(unbroken)
    assert not [*fresh.rglob(".partial-*")]


def test_two_copies_of_a_command_train_once(unbroken, fresh):
    logs = [fresh.parent / f"{copy}.log" for copy in range(2)]
    jobs = [start(processes.train_to, log, [*TINY, f"output={fresh}"]) for log in logs]
    assert [finished(job) for job in jobs] == [0, 0]
    said = "".join(log.read_text() for log in logs)
    assert said.count("Fitting the network") == said.count("Already finished") == 1
    assert results(fresh) == results(unbroken)


def test_a_full_disk_leaves_nothing_that_passes_for_whole(unbroken, fresh):
    command, log = [*TINY, f"output={fresh}"], fresh.parent / "job.log"
    # Too little for a scan, and then too little for the training frames.
    for room in (3_000, 2_000_000):
        limit = {resource.RLIMIT_FSIZE: room}
        assert finished(start(processes.train_to, log, command, {}, limit)) == 1
        assert "File too large. Fix that" in log.read_text()
        assert "Traceback" not in log.read_text()
        assert not list(fresh.rglob("metrics.json"))
    assert finished(start(train, command)) == 0
    assert results(fresh) == results(unbroken)


@pytest.mark.parametrize("launcher", ["basic", "local", "submitit_local"])
def test_a_failed_job_loses_no_other(warm, launcher, capsys):
    swept = ["+head.params.solver=wrong,saga", f"hydra/launcher={launcher}"]
    with pytest.raises(SystemExit, match=r"(?s)1 of 2 jobs failed.*solver=wrong") as stop:
        train([*TINY, *swept, "-m", f"output={warm}"])
    assert "saga\n" not in f"{stop.value}\n".partition("\n  ")[2]
    assert len(list(warm.glob("*/*/fold0/metrics.json"))) == 2
    assert len(list(warm.glob(".cache/fitted/segmenter-*/"))) == 1

    capsys.readouterr()
    evaluate([f"runs={warm}", f"output={warm / 'report'}", "draws=100", "figures=[]"])
    assert "solver=wrong" in capsys.readouterr().out


def test_fold_each_tests_every_patient_once(fresh):
    train([*TINY, "experiment=seg_fast", "split.folds=2", "fold=each", f"output={fresh}"])
    tested = [row["id"] for path in fresh.rglob("predictions.csv") for row in read_csv(path)]
    assert len(tested) == len(set(tested)) == 20


def test_wandb_gets_one_grouped_run_a_job_and_nothing_that_names_a_patient(warm):
    command = [*TINY, *WANDB, f"output={warm}"]
    for _ in range(2):
        train(["-m", *command, "head=lr,threshold"])
    runs = offline_runs(warm)
    assert len(runs) == len({run["group"] for run in runs}) == 2
    for run in runs:
        (folder,) = warm.glob(f"*/*{run['config']['settings']}/fold0")
        *epochs, scores = run["history"]
        (curve,) = map(read_csv, folder.glob("logs/*/metrics.csv"))
        assert [e["segmenter/val/score"] for e in epochs] == [float(e["val/score"]) for e in curve]
        assert scores["test/iou"] == read_json(folder / "metrics.json")["iou"]
        assert run["exit_code"] == 0
        assert run["config"]["trainer"]["max_epochs"] == len(epochs)
        assert "simulated" in run["name"]

        tables = {
            p.name[:3]: json.loads(p.read_text()) for p in run["folder"].rglob("*.table.json")
        }
        assert sum(count for *_, count in tables["con"]["data"]) == scores["test/samples"]
        assert [1.0, "mi", 1.0] in tables["roc"]["data"]
        sent = [p for p in run["folder"].rglob("*") if p.is_file() and p.parent.name != "logs"]
        assert {path.suffix for path in sent} == {".wandb", ".json"}
        assert not any(b"SIM000" in path.read_bytes() for path in sent)
        assert not any(bytes(warm) in path.read_bytes() for path in sent)
        assert str(warm) not in json.dumps([run["config"], run["history"], run["name"]])

    evaluate([f"runs={warm}", f"output={warm / 'report'}", "draws=100", "figures=[]", *WANDB])
    (comparison,) = offline_runs(warm / "report")
    assert [row["summary.nrows"] for row in comparison["history"][:1]] == [2]


def test_wandb_gets_overlays_and_ids_when_asked(warm):
    train([*TINY, *WANDB, "logger.patient_data=true", f"output={warm}"])
    (run,) = offline_runs(warm)
    (table,) = run["folder"].rglob("predictions*.table.json")
    assert "SIM000" in table.read_text()


def test_a_stopped_wandb_run_is_closed_and_resumes_under_its_id(fresh):
    command, log = [*TINY, *WANDB, f"output={fresh}"], fresh.parent / "job.log"
    folders = {name: value for name, value in os.environ.items() if name.startswith("WANDB")}
    job = start(processes.train_to, log, command, folders)
    await_checkpoint(job, fresh)
    job.terminate()
    assert finished(job) == 128 + signal.SIGTERM
    (stopped,) = offline_runs(fresh)
    assert stopped["exit_code"] == 1

    train(command)
    (resumed,) = offline_runs(fresh)
    assert (resumed["id"], resumed["exit_code"]) == (stopped["id"], 0)
    curve = [row for row in resumed["history"] if "segmenter/val/score" in row]
    assert [row["segmenter/epoch"] for row in curve] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("sweep", [[], ["-m"]])
def test_wandb_without_a_login_stops_before_any_work(tmp_path, monkeypatch, sweep):
    monkeypatch.setattr("cardio_dl.report.wandb_runs.mode", lambda _logger: "online")
    monkeypatch.setattr(wandb, "login", lambda prompt, verify: prompt or verify)
    monkeypatch.delattr(wandb, "init")
    with pytest.raises(SystemExit, match=r"wandb login.*logger\.offline=true"):
        train([*sweep, *TINY, "logger=wandb", f"output={tmp_path / 'runs'}"])
    assert not list(tmp_path.glob("runs/[!.]*"))


def test_ddp_scores_the_patients_that_one_process_does(unbroken, tmp_path):
    """Three test patients, on two devices of one node and on two nodes of one device."""
    command = [*TINY, "split.folds=4", "trainer.accelerator=cpu", "trainer.max_epochs=10"]
    outputs = {name: tmp_path / name for name in ("alone", "devices", "nodes")}
    for output in outputs.values():
        share_phantom(unbroken, output)
    train([*command, f"output={outputs['alone']}"])
    devices = ["-m", *command, "trainer.devices=2", f"output={outputs['devices']}"]
    assert finished(start(processes.train_on_one_thread, tmp_path / "devices.log", devices)) == 0

    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    for _ in ("trained", "already finished"):
        nodes = [
            start(
                processes.train_on_one_thread,
                tmp_path / f"node{node}.log",
                [*command, "trainer.num_nodes=2", f"output={output}"],
                meeting | {"NODE_RANK": str(node)},
            )
            for node, output in enumerate([outputs["nodes"], tmp_path / "never written"])
        ]
        assert [finished(node) for node in nodes] == [0, 0]
    assert not (tmp_path / "never written").exists()

    rows = {name: read_csv(*output.rglob("predictions.csv")) for name, output in outputs.items()}
    ids = [row["id"] for row in rows["alone"]]
    assert len(ids) == len(set(ids)) == 3
    assert [row["id"] for row in rows["devices"]] == ids
    assert all(float(row["iou"]) > 0.5 for row in rows["devices"])
    assert rows["nodes"] == rows["devices"]


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        (["trainer.num_nodes=2"], {}, "MASTER_ADDR.*NODE_RANK"),
        (["-m", "trainer.num_nodes=2"], {"NODE_RANK": "0"}, "Leave out -m"),
        (["trainer.devices=0"], {}, "trainer.devices=0"),
    ],
)
def test_ranks_that_cannot_meet_are_refused(tmp_path, monkeypatch, arguments, environment, message):
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0", "GLOO_SOCKET_IFNAME": ""}
    for name, value in (meeting | environment).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=message):
        train([*TINY, "trainer.accelerator=cpu", f"output={tmp_path}", *arguments])


def test_training_evaluating_and_predicting_use_no_network(tmp_path):
    assert finished(start(processes.whole_session_offline, tmp_path)) == 0
    assert (tmp_path / "predicted" / "report.html").exists()
    assert (tmp_path / "sockets.txt").read_text() == ""


def test_pretrained_weights_without_a_network_are_one_message(fresh):
    command = [*TINY[1:5], "experiment=seg_unet_resnet18", "model.pretrained=true"]
    job = start(processes.train_offline, fresh.parent, [*command, f"output={fresh}"])
    assert finished(job) == 1
    *_, last = (fresh.parent / "job.log").read_text().splitlines()
    assert last.startswith("Error: ")
    assert "model.pretrained=false" in last
    # Each further attempt would follow a pause, twice as long as the one before.
    assert len((fresh.parent / "sockets.txt").read_text().splitlines()) <= 3
