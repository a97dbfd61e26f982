"""Arrays that a run computes once, such as decoded frames, kept on disk and memory-mapped."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cardio_dl.core.config import code_digest
from cardio_dl.core.storage import build_once, digest

_FOLDER: ContextVar[Path | None] = ContextVar("cache_folder", default=None)


@contextmanager
def caching(folder: Path | None) -> Iterator[None]:
    """Within this block, `cached` keeps its results in `folder`."""
    token = _FOLDER.set(folder)
    try:
        yield
    finally:
        _FOLDER.reset(token)


def cache_folder() -> Path | None:
    """The folder that `caching` has set, once it exists."""
    return folder if (folder := _FOLDER.get()) and folder.is_dir() else None


def cached(key: Any, compute: Callable[[], Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """The named arrays that `compute` returns.

    `key` lists all that they depend on but the code. A path in it stands for the file's content.
    """

    @cache
    def arrays() -> dict[str, np.ndarray]:
        return {name: np.asarray(array) for name, array in compute().items()}

    def write(draft: Path) -> None:
        draft.mkdir()
        for index, (name, array) in enumerate(arrays().items()):
            # Given a real file, NumPy can miss that the disk filled during the last block.
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            (draft / f"{index:03}-{name}.npy").write_bytes(content.getbuffer())

    if (folder := _FOLDER.get()) is None:
        return arrays()
    try:
        entry = build_once(folder / digest([code_digest(), key]), write)
        return {path.stem.partition("-")[2]: _open(path) for path in sorted(entry.glob("*.npy"))}
    except OSError:
        # A full disk, or too many open files, must not be recorded as a sample that failed.
        return arrays()


def _open(path: Path) -> np.ndarray:
    # Each map holds a file descriptor, so small arrays are simply read.
    return np.asarray(np.load(path, mmap_mode="r" if path.stat().st_size > 2**16 else None))
