"""Content digests, and writes that are whole or absent."""

import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

DRAFT = ".partial-"


def digest(value: Any) -> str:
    """A short, stable name for a JSON-like value.

    A path in it stands for that file's content, and a sample, cohort or pipeline for its
    `fingerprint`.
    """
    return bytes_digest(json.dumps(value, sort_keys=True, default=_plain).encode())


def _plain(value: object) -> str:
    if hasattr(value, "fingerprint"):
        return value.fingerprint()
    return file_digest(value) if isinstance(value, Path) and value.is_file() else str(value)


def bytes_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """A short name for a file's content. An unchanged file is read once per process."""
    stat = path.stat()
    return _file_digest(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@cache
def _file_digest(path: Path, *_stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def clear_drafts(folder: Path) -> None:
    """Delete what killed writers left in `folder`. Call it while holding that folder's lock."""
    for draft in folder.glob(f"{DRAFT}*"):
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def locked(folder: Path, name: str = ".lock") -> Iterator[None]:
    """Hold `folder` against other processes, and clear what killed ones left in it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / name).acquire(timeout=1)
    except Timeout:
        logging.getLogger(__name__).warning("Waiting for another run, which has %s.", folder)
        held = FileLock(folder / name).acquire()
    with held:
        clear_drafts(folder)
        yield


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or folder; it becomes `target` only on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT, dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if target.is_dir() and draft.is_dir():
            shutil.move(target, Path(scratch, target.name + ".replaced"))
        os.replace(draft, target)


def write_json(target: Path, value: Any) -> None:
    with atomic(target) as draft:
        draft.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def build_once(target: Path, build: Callable[[Path], object]) -> Path:
    """Have `build(path)` write a file or folder unless `target` exists. Parallel jobs wait."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(target.name + ".lock")):
            if not target.exists():
                # Under the lock one name will do, and so a killed build's remains get replaced.
                scratch = target.with_name(DRAFT + target.name)
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                try:
                    build(scratch / target.name)
                    os.replace(scratch / target.name, target)
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
    return target
