"""An output folder in which nothing of the user's is ever replaced."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from cardio_dl.errors import InputError
from cardio_dl.io.storage import atomic, digest, file_digest

_RECORD = ".cardio-dl"
# File systems allow 255 bytes in a name, and a number may be added.
_LONGEST_STEM = 220


class OutputFolder:
    """Keeps a record of what it wrote. Only such a file, unchanged since, may be replaced.

    An entry is a digest of a file's name, its content and the input that it came from.
    """

    def __init__(self, folder: Path, inputs: Collection[Path] = ()) -> None:
        self.folder = folder = folder.expanduser()
        self._inputs = {path.resolve() for path in inputs}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / _RECORD).open("a+b") as record:
                record.seek(0)
                self._written = set(record.read().split())
        except OSError as error:
            raise InputError(
                f"Results cannot be written in {folder}: {error.strerror}. Choose another folder."
            ) from error

    def require(self, *names: str) -> None:
        """Stop, before any work is done, if a user's file holds one of these names."""
        for name in names:
            if not self._is_free(self.folder / name):
                raise InputError(
                    f"{self.folder / name} is yours: it is an input, or was edited, or was not "
                    "written by this command. Move it, or choose another output folder."
                )

    def write(
        self, stem: str, suffix: str, write: Callable[[Path], object], source: Path | None = None
    ) -> Path:
        """Have `write(path)` make the file. Where the name is taken, it becomes `a (2).npz`."""
        stem = os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore")
        numbers = itertools.chain([""], (f" ({n})" for n in itertools.count(2)))
        places = (self.folder / f"{stem}{number}{suffix}" for number in numbers)
        target = next(place for place in places if self._is_free(place, source))
        with atomic(target) as draft:
            write(draft)
            # Recorded first, so that a kill cannot leave a result that passes for a user's file.
            self.claim(draft, source)
        return target

    def claim(self, path: Path, source: Path | None = None) -> None:
        """Record a file as written by us."""
        entry = _entry(path, source)
        self._written.add(entry)
        with (self.folder / _RECORD).open("ab") as record:
            record.write(entry + b"\n")

    def discard(self, name: str) -> None:
        """Remove an earlier result that would pass for part of this one."""
        if self._is_free(self.folder / name):
            (self.folder / name).unlink(missing_ok=True)

    def _is_free(self, path: Path, source: Path | None = None) -> bool:
        if path.is_symlink() or path.resolve() in self._inputs:
            return False
        return not path.exists() or (path.is_file() and _entry(path, source) in self._written)


def result_names(files: Sequence[Path]) -> list[str]:
    """Each input's name, or `folder_name` where different files share that name."""
    files = [file.absolute() for file in files]
    counts = Counter(file.name.casefold() for file in set(files))
    return [f"{f.parent.name}_{f.name}" if counts[f.name.casefold()] > 1 else f.name for f in files]


def _entry(path: Path, source: Path | None) -> bytes:
    return digest([path.name, file_digest(path), source and source.resolve()]).encode()
