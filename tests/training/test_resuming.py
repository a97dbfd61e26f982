"""An interrupted fit ends where an unbroken one does, whatever it draws at random."""

from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import Callback

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.cache import cache, caching
from cardio_dl.core.storage import atomic, build_once
from cardio_dl.io.tables import read_csv
from cardio_dl.training.fit import fit
from tests.configs import composed


class Noisy(torch.nn.Sequential):
    def __init__(self, num_classes):
        super().__init__(torch.nn.Dropout(), torch.nn.Linear(4, num_classes))


class Break(Callback):
    def __init__(self, step):
        self.step = step

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step == self.step:
            raise ConnectionAbortedError


def jittered(inputs):
    return inputs + torch.randn(4)


def rows(cohort, _training):
    return [(np.random.default_rng(int(s.id)).random(4, np.float32), int(s.id) % 2) for s in cohort]


def fitted(folder, *settings, breaks_at=None):
    """The weights after five epochs of three steps."""
    config = composed(
        "loss=cross_entropy", "datamodule.batch_size=5", "trainer.max_epochs=5", *settings
    )["training"]
    config["model"], config["augmentation"] = {"_target_": f"{__name__}.Noisy"}, jittered
    config["module"] = {"_target_": "cardio_dl.ClassificationModule", "num_classes": 2}
    config["callbacks"]["break"] = Break(breaks_at)
    cohort = Cohort("toy", tuple(Sample(str(n), str(n), Path(__file__)) for n in range(15)))
    return fit(config, cohort, rows, 0, folder)[0].network[1].weight.tolist()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "settings",
    [
        "seed=0",
        "scheduler=cosine +scheduler.T_max=5",
        "datamodule.validation=0",
        "datamodule.num_workers=1",
        "export=best",
    ],
)
def test_resuming_twice_changes_neither_weights_nor_curve(tmp_path, settings):
    expected = fitted(tmp_path / "unbroken", *settings.split())
    for step in (4, 12):
        with pytest.raises(ConnectionAbortedError):
            fitted(tmp_path / "broken", *settings.split(), breaks_at=step)
    # It would break at once if it began again. The second time, nothing is left to train.
    for _ in range(2):
        assert fitted(tmp_path / "broken", *settings.split(), breaks_at=0) == expected
    first, second = map(read_csv, tmp_path.glob("*/logs/metrics.csv"))
    assert first == second
    assert [row["epoch"] for row in first] == list("12345")


@pytest.mark.filterwarnings("ignore")
def test_workers_change_no_weight(tmp_path):
    assert fitted(tmp_path / "none") == fitted(tmp_path / "two", "datamodule.num_workers=2")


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
        assert cache(lambda: [1, 2])() == [1, 2]
