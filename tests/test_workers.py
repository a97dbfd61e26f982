"""Work spread over threads gives what a plain loop would."""

import os
import threading
import time

import numpy as np
import pytest

from cardio_dl.data.memo import remember, remembering
from cardio_dl.workers import cores, in_order, in_runs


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
        results.extend(in_order(work, range(30)))
    assert results == [1 / (20 - number) for number in range(20)]


@pytest.mark.parametrize("count", [0, 1, 5, 6, 7, 24, 25, 101])
def test_runs_cover_each_step_once(count):
    assert in_runs(list, count) == list(range(count))


def test_the_cores_are_shared_out_and_a_launcher_s_share_is_kept(monkeypatch):
    assert [[*in_order(lambda _: cores(), range(n))] for n in (1, 2, 4)] == [[4], [2, 2], [1] * 4]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert set(in_order(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}


def test_workers_share_the_run_s_cache(tmp_path):
    computed = []

    def compute():
        computed.append(1)
        return {"a": np.arange(3)}

    with remembering(tmp_path):
        found = list(in_order(lambda _: remember("key", compute)["a"].sum(), range(8)))
    assert (found, computed) == ([3] * 8, [1])
