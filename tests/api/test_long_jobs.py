"""A job that is killed goes on where it stopped, and never with a stale row."""

import multiprocessing
import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

import cardio_dl
from tests.api.test_outputs import shown
from tests.api.test_predict import Brightness, clip, model_of

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
MODEL = replace(model_of(), checksum="saved")


@pytest.fixture
def killed(tmp_path, monkeypatch):
    """Run a command until it is killed at `d`. Gives the names of the files worked on from then."""
    monkeypatch.chdir(tmp_path)
    for name in "abcde":
        clip(Path("in", name))
    parent, worked = os.getpid(), []

    def watched(method):
        def work(self, given):
            worked.append(getattr(given, "path", given).name)
            if worked[-1] == "d" and os.getpid() != parent:
                os.kill(os.getpid(), signal.SIGKILL)
            return method(self, given)

        return work

    for name in ("predict", "segment"):
        monkeypatch.setattr(Brightness, name, watched(getattr(Brightness, name)))

    def killed(command, model=MODEL):
        options = {"paths": "in", "out": "out", "model": model, "jobs": 1}
        job = multiprocessing.get_context("fork").Process(target=command, kwargs=options)
        job.start()
        job.join()
        assert job.exitcode == -signal.SIGKILL
        return worked

    return killed


@pytest.mark.parametrize("command", [cardio_dl.predict, cardio_dl.segment])
def test_it_resumes_to_the_same_results_even_after_another_job(killed, command):
    worked = killed(command)
    command("typo", "out", model=MODEL)
    worked.clear()
    command("in", "out", model=MODEL)
    assert sorted(worked) == ["d", "e"]
    assert not Path("out/.cardio-dl-unfinished").exists()
    resumed = shown()
    command("in", "out", model=MODEL)
    assert len(worked) == 7 and shown() == resumed


def test_a_changed_file_is_judged_again_though_its_size_and_time_are_not(killed):
    worked, before = killed(cardio_dl.predict), Path("in/b").stat()
    os.utime(clip(Path("in/b"), 50), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Path("in/b").stat().st_size == before.st_size
    assert cardio_dl.predict("in", "out", model=MODEL)[1]["p_mi"] == 0.2
    assert sorted(worked) == ["b", "d", "e"]


def test_an_error_is_tried_again(killed):
    Path("in/a").write_text("damaged")
    worked = killed(cardio_dl.predict)
    cardio_dl.predict("in", "out", model=MODEL)
    assert sorted(worked) == ["a", "d", "e"]


@pytest.mark.parametrize(
    ("command", "first", "second"),
    [
        (cardio_dl.predict, MODEL, {"model": replace(MODEL, checksum="retrained")}),
        (cardio_dl.predict, MODEL, {"model": replace(MODEL, pipeline=Brightness(view="a2c"))}),
        (cardio_dl.predict, MODEL, {"model": MODEL, "view": "a4c"}),
        (cardio_dl.segment, MODEL, {"model": MODEL, "format": "png"}),
        (cardio_dl.predict, model_of(), {"model": model_of()}),
    ],
)
def test_another_model_or_option_starts_over(killed, command, first, second):
    worked = killed(command, first)
    command("in", "out", **second)
    assert sorted(worked) == [*"abcde"]
