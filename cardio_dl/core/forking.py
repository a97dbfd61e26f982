"""A pool of forked processes, for work that holds the GIL. They inherit it, and need no imports."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import Any

_inherited: list[Callable[[Any], Any]] = []


def can_fork() -> bool:
    """Forking is safe only without other threads, native ones included. Linux can tell."""
    return len(list(Path("/proc/self/task").glob("*"))) == 1


class ForkedPool(ProcessPoolExecutor):
    """Only items and results are pickled."""

    def __init__(self, jobs: int, work: Callable[[Any], Any]) -> None:
        super().__init__(jobs, multiprocessing.get_context("fork"), _adopt, (work,))

    def start(self, item: Any) -> Future[Any]:
        return self.submit(_work, item)


def _adopt(work: Callable[[Any], Any]) -> None:
    _inherited.append(work)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(item: Any) -> Any:
    return _inherited[0](item)
