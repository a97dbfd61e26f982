"""Work on several cores. Threads serve, since decoding, OpenCV and ONNX release the GIL."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar, copy_context
from itertools import islice

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from cardio_dl.errors import InputError

_SHARE: ContextVar[int | None] = ContextVar("cores", default=None)


def cores() -> int:
    """How many cores the work under way may use. Launchers give a share as OMP_NUM_THREADS."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    given = os.environ.get("OMP_NUM_THREADS", "")
    return _SHARE.get() or min(usable or 1, (given.isdigit() and int(given)) or sys.maxsize)


def parallel_map[T, R](
    work: Callable[[T], R], items: Sequence[T], title: str = "", jobs: int | None = None
) -> Iterator[R]:
    """`work` of each item, in order. Workers run only a little ahead, so results do not pile up.

    A long loop has a `title`, under which a terminal shows its progress.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}. Give 1 or more.")
    jobs = min(jobs or cores(), len(items))
    shown = tqdm(items, title, leave=False, disable=None) if title and len(items) > 1 else items
    if jobs <= 1:
        yield from map(work, shown)
        return
    context, pool = copy_context(), ThreadPoolExecutor(jobs)
    context.run(_SHARE.set, max(cores() // jobs, 1))
    # BLAS's threads spin for a while after each product, on the cores that the workers need.
    with threadpool_limits(1, "blas") if title else nullcontext():
        try:
            waiting = (pool.submit(context.copy().run, work, item) for item in items)
            running = deque(islice(waiting, 2 * jobs))
            for _ in shown:
                result = running.popleft().result()
                running.extend(islice(waiting, 1))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)
