"""What a run computes once, such as decoded frames, kept on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from pathlib import Path
from typing import Any

from cardio_dl.core.config import code_digest
from cardio_dl.core.storage import build_once, digest

FOLDER: ContextVar[Path | None] = ContextVar("cache_folder", default=None)
# Larger results are memory-mapped. Each map holds a file open, so smaller ones are read.
_MAPPED_BYTES = 2**18


@contextmanager
def caching(folder: Path | None) -> Iterator[None]:
    """Within this block, `cache` keeps its results in `folder`."""
    token = FOLDER.set(folder)
    try:
        yield
    finally:
        FOLDER.reset(token)


def cache[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A result is found again by the package's code and the `digest` of the arguments."""

    @wraps(function)
    def cached(*arguments: P.args, **named: P.kwargs) -> Any:
        compute = partial(function, *arguments, **named)
        if (folder := FOLDER.get()) is None:
            return compute()
        import joblib

        key = digest([code_digest(), function.__module__, function.__qualname__, arguments, named])
        try:
            entry = build_once(folder / key, lambda draft: joblib.dump(compute(), draft))
            return joblib.load(entry, "r" if entry.stat().st_size > _MAPPED_BYTES else None)
        except OSError:
            # A full disk, or too many open files, must not be recorded as a sample that failed.
            return compute()

    return cached
