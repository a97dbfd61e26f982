"""How a piece of work is timed beside its alternative."""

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
HEADER = (
    "| Work | Beside | Ours, s | Beside, s | Speed-up | Target | Our peak, MB |\n"
    "|---|---|--:|--:|--:|--:|--:|"
)


@dataclass(frozen=True)
class Timing:
    """A row of the table. Times are in seconds."""

    work: str
    beside: str
    ours: float
    theirs: float
    # The speed-up aimed for: the alternative's time over ours.
    target: float
    # The bytes by which our memory rose.
    peak: int

    def __str__(self) -> str:
        ratio = self.theirs / self.ours
        figures = (f"{float(f'{x:.3g}'):g}" for x in (self.ours, self.theirs, ratio, self.target))
        return f"| {self.work} | {self.beside} | {' | '.join(figures)} | {self.peak / 1e6:.0f} |"


def python(*arguments: object, status: int = 0) -> str:
    """Run Python afresh in the project's folder. Returns all that it printed."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    if done.returncode != status:
        raise RuntimeError(done.stderr)
    return done.stdout + done.stderr


def compare(
    work: str,
    beside: str,
    ours: Callable[[], object],
    theirs: Callable[[], object],
    target: float,
    repeats: int = 3,
) -> Timing:
    """Median times, taken in turn.

    With several repeats, a first run of each warms up, and memory is watched only then.
    """
    _, seconds, peak = watched(ours)
    if repeats == 1:
        return Timing(work, beside, seconds, _timed(theirs)[1], target, peak)
    theirs()
    times = zip(*((_timed(ours)[1], _timed(theirs)[1]) for _ in range(repeats)))
    return Timing(work, beside, *map(statistics.median, times), target, peak)


def _timed[T](work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def watched[T](work: Callable[[], T]) -> tuple[T, float, int]:
    """What `work` returns, its seconds, and the bytes by which memory rose at its peak."""
    before = peak = _resident()
    with ThreadPoolExecutor(1) as pool:
        job, pause = pool.submit(_timed, work), 0.005
        while wait([job], timeout=pause).not_done:
            # Looking takes a core for a moment, so long work is looked at less often.
            pause = min(1.1 * pause, 0.5)
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, _resident())
    return *job.result(), max(peak, _resident()) - before


def _resident() -> int:
    process = psutil.Process()
    return sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
