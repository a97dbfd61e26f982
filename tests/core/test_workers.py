"""Work spread over threads gives what a plain loop would."""

import os
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from pydicom import examples

from cardio_dl.core.cache import cache, caching
from cardio_dl.core.parallel import cores, parallel_map


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def test_results_keep_their_order_and_an_error_keeps_its_place():
    def work(number):
        time.sleep(0.002 * (number % 3))
        return 1 / (20 - number)

    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(parallel_map(work, range(30)))
    assert results == [1 / (20 - number) for number in range(20)]


def test_the_cores_are_shared_out_and_a_launcher_s_share_is_kept(monkeypatch):
    assert [[*parallel_map(lambda _: cores(), range(n))] for n in (1, 2, 4)] == [
        [4],
        [2, 2],
        [1] * 4,
    ]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert set(parallel_map(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}


def test_every_core_is_used(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32), raising=False)
    assert cores() == 32


def test_workers_share_the_run_s_cache(tmp_path):
    computed = []

    @cache
    def compute():
        computed.append(1)
        return {"a": np.arange(3)}

    with caching(tmp_path):
        found = list(parallel_map(lambda _: compute()["a"].sum(), range(8)))
    assert (found, computed) == ([3] * 8, [1])


def test_the_command_writes_the_same_files_with_one_job_or_two(tmp_path):
    for name in "abc":
        shutil.copy(examples.get_path("ybr_color"), tmp_path / f"{name}.dcm")
    (tmp_path / "d.avi").write_text("damaged")
    for jobs in "12":
        command = ["predict", *sorted(tmp_path.glob("?.*")), "--out", tmp_path / jobs]
        done = subprocess.run([sys.executable, "-m", "cardio_dl", *command, "--jobs", jobs])
        assert done.returncode == 1
    for name in ("predictions.csv", "report.html"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
