"""What a benchmark module hands to `python -m benchmarks`, and how it is measured."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Case:
    """One piece of work, done by us and by the alternative, timed in turn in one run."""

    work: str
    beside: str
    ours: Callable[[], object]
    theirs: Callable[[], object]
    # The speed-up aimed for: the alternative's time over ours.
    target: float
    repeats: int = 3


def python(*arguments: object) -> None:
    """Run Python afresh in the project's folder."""
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, cwd=ROOT)


def compare(case: Case) -> tuple[float, float, int]:
    """Our median seconds, the alternative's, and the bytes by which our memory rose at its peak.

    With several repeats, a first run of each warms up, and memory is watched only then.
    """
    seconds, peak = _watched(case.ours)
    if case.repeats == 1:
        return seconds, _timed(case.theirs), peak
    case.theirs()
    ours, theirs = zip(*((_timed(case.ours), _timed(case.theirs)) for _ in range(case.repeats)))
    return statistics.median(ours), statistics.median(theirs), peak


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _watched(work: Callable[[], object]) -> tuple[float, int]:
    before = peak = _resident()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(_timed, work)
        while wait([job], timeout=0.02).not_done:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, _resident())
    return job.result(), max(peak, _resident()) - before


def _resident() -> int:
    process = psutil.Process()
    return sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
