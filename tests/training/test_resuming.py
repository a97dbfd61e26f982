"""An interrupted fit ends where an unbroken one does, whatever it draws at random."""

import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from lightning import LightningModule

from cardio_dl.core.cache import cached, caching
from cardio_dl.core.storage import atomic, build_once
from cardio_dl.io.tables import read_csv
from cardio_dl.training.recipes import Recipe
from cardio_dl.training.workspace import Workspace


class Fragile(LightningModule):
    def __init__(self, breaks_at, interval):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(4, 1))
        self.breaks_at, self.interval = breaks_at, interval

    def training_step(self, batch, _index):
        if self.global_step == self.breaks_at:
            raise ConnectionAbortedError
        loss = (self.layers(batch[0]) - 1).square().mean()
        self.log("train/loss", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, _batch, _index):
        self.log("val/score", -abs(self.current_epoch - 2.0))

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), 0.1)
        rate = 1 - 1 / self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, rate)
        return [optimizer], [{"scheduler": schedule, "interval": self.interval}]


def jittered(item, rng):
    return (item if rng is None else item + np.float32(rng.normal()),)


def fit(workspace, breaks_at=None, interval="step", validation=4, workers=0, keep_best=False):
    items = list(np.random.default_rng(0).random((12, 4), np.float32))
    workspace.seed_torch()
    module = Fragile(breaks_at, interval)
    module.recipe = Recipe(
        epochs=5, batch_size=4, learning_rate=0.1, one_cycle=not keep_best, workers=workers
    )
    workspace.train(module, items, items[:validation], jittered, accelerator="cpu", devices=1)
    return module.layers[1].weight.tolist()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [{}, {"interval": "epoch"}, {"validation": 0}, {"workers": 1}, {"keep_best": True}],
    ids=str,
)
def test_resuming_twice_changes_neither_weights_nor_curve(tmp_path, options):
    def workspace(name):
        return Workspace(tmp_path / name, logs=tmp_path / name / "logs")

    expected = fit(workspace("unbroken"), **options)
    for step in (4, 12):
        with pytest.raises(ConnectionAbortedError):
            fit(workspace("broken"), step, **options)
    # It would break at once if it began again.
    assert fit(workspace("broken"), 0, **options) == expected
    first, second = (read_csv(path) for path in tmp_path.glob("*/logs/*/metrics.csv"))
    assert first == second
    assert [row["epoch"] for row in first] == list("12345")


@pytest.mark.filterwarnings("ignore")
def test_a_second_network_of_one_fit_does_not_resume_the_first(tmp_path):
    workspace = Workspace(tmp_path)
    assert fit(workspace) != fit(workspace, interval="epoch")


def test_a_failed_write_leaves_what_was_there(tmp_path):
    target = tmp_path / "result"
    target.write_text("whole")
    with pytest.raises(OSError, match="full"), atomic(target) as draft:
        draft.write_text("ha")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_a_killed_build_is_not_built_upon(tmp_path):
    (tmp_path / ".partial-entry" / "entry" / "stale").mkdir(parents=True)
    entry = build_once(tmp_path / "entry", lambda draft: draft.mkdir())
    assert not [*entry.iterdir(), *tmp_path.glob(".partial-*")]


def test_a_cache_that_cannot_be_written_still_gives_the_arrays(tmp_path):
    (tmp_path / "file").touch()
    with caching(tmp_path / "file" / "arrays"):
        assert cached("key", lambda: {"values": [1, 2]})["values"].tolist() == [1, 2]


def test_a_kill_that_lands_in_a_finaliser_still_ends_the_job():
    script = """
import signal, time
from cardio_dl.cli.process import unwinding_on_sigterm

class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

with unwinding_on_sigterm():
    Doomed()
    time.sleep(20)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 128 + signal.SIGTERM
