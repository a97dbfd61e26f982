"""Many files at once, in threads: decoding, OpenCV and ONNX Runtime all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from cardio_dl.errors import InputError
from cardio_dl.progress import track

T = TypeVar("T")
R = TypeVar("R")

# Each worker holds a decoded clip, so their number sets the memory.
_DEFAULT_MOST = 4


def in_order(
    work: Callable[[T], R], items: Sequence[T], jobs: int | None, title: str
) -> Iterator[R]:
    """`work` of each item. Workers run only a little ahead, so results do not pile up."""
    if jobs is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        jobs = min(cores or 1, _DEFAULT_MOST)
    if jobs < 1:
        raise InputError(f"--jobs is {jobs}. Give 1 or more.")
    if min(jobs, len(items)) == 1:
        yield from map(work, track(items, title) if len(items) > 1 else items)
        return
    pool = ThreadPoolExecutor(jobs)
    try:
        waiting = (pool.submit(work, item) for item in items)
        running = deque(islice(waiting, 2 * jobs))
        for _ in track(items, title):
            result = running.popleft().result()
            running.extend(islice(waiting, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
