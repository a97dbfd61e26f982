"""An output folder that shows one run's results, and loses neither earlier ones nor a user's files.

A run writes drafts, and they get their names only once it has ended. Before that the earlier run's
files leave for `earlier/`, so that the files of two runs never stand together, even after a kill.
"""

import itertools
import os
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from cardio_dl.api.journal import Journal
from cardio_dl.core.storage import DRAFT, digest, file_digest, locked, read_json, write_json
from cardio_dl.errors import InputError
from cardio_dl.io.tables import read_csv, write_csv

# Commands that end with the same file take each other's place. Others stand side by side.
REPORT, SEGMENTATIONS = "report.html", "segmentations.csv"
# These columns say where files lie, which is no part of an answer.
_PLACES = ("file", "output", "overlay", "folder")
# File systems allow 255 bytes in a name, and a number may be added.
_LONGEST_STEM = 220


class Rows(list[dict[str, Any]]):
    """A row for each input, with the `files` written and the folder that `earlier` ones went to."""

    # From `predict`: the rows of studies.csv.
    studies: Sequence[dict[str, Any]] = ()
    files: Sequence[Path] = ()
    earlier: Path | None = None


class OutputFolder:
    """Use `results_in`. A file is ours if it is on record, and unchanged since."""

    def __init__(self, folder: Path, scratch: Path, last: str, inputs: Collection[Path]) -> None:
        self.folder, self.scratch = folder, scratch
        self.journal = Journal(folder / ".cardio-dl-unfinished")
        self.files: list[Path] = []
        self.earlier: Path | None = None
        self._inputs = set(map(os.path.realpath, inputs))
        self._required: set[str] = set()
        self._drafts: dict[str, Path] = {}
        self._answers: set[str] = set()
        self._record = folder / f".cardio-dl-{Path(last).stem}.json"
        # The run that the folder shows: its `files`, its `answers`, and its `place` in earlier/.
        self._before: dict[str, Any] = {"files": {}, "answers": []}
        with suppress(FileNotFoundError, ValueError):
            self._before = read_json(self._record)
        # A mask's name to its input. The masks of inputs that this run lacks stay where they are.
        asked = set(map(digest, self._inputs))
        self._sources = {n: s for n, s in self._before.get("sources", {}).items() if s not in asked}
        self._staying = set(self._sources)
        listed = _listed_by_digest(folder, last, inputs)
        if older := {name: file_digest(folder / name) for name in listed if not self._ours(name)}:
            files = self._before["files"] | older
            self._before |= {"files": files, "answers": ["unknown"]}
        self.require(last)

    def require(self, *names: str) -> None:
        """Stop, before any work is done, if a user's file holds one of these names."""
        self._required.update(names)
        for name in names:
            if not self._is_free(name):
                raise InputError(
                    f"{self.folder / name} is yours: it is an input, or was edited, or was not "
                    "written by this command. Move it, or choose another output folder."
                )

    def write(self, stem: str, suffix: str, write: Callable[[Path], object]) -> Path:
        """Have `write(draft)` make a file, and give its path to be: `a (2).npz` if `a` is taken."""
        write(self._draft(name := self._free_stem(stem, [suffix]) + suffix))
        return self.folder / name

    def copy(self, stem: str, parts: Mapping[str, Path], source: Path | None = None) -> Path:
        """As `write`, for files that share a stem, by their suffixes. Gives the first's path."""
        stem = self._free_stem(stem, parts)
        for suffix, file in parts.items():
            shutil.copyfile(file, self._draft(stem + suffix))
            if source:
                self._sources[stem + suffix] = digest(os.path.realpath(source))
        return self.folder / (stem + next(iter(parts)))

    def _free_stem(self, stem: str, suffixes: Collection[str]) -> str:
        def is_free(name: str) -> bool:
            return name in self._required or (name not in self._drafts and self._is_free(name))

        stems = _numbered(os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore"))
        return next(stem for stem in stems if all(is_free(stem + end) for end in suffixes))

    def _draft(self, name: str) -> Path:
        return self._drafts.setdefault(name, self.scratch / f"{len(self._drafts)}.partial")

    def answered(self, question: object, row: Mapping[str, Any], *details: object) -> None:
        """Note what became of one input. `question` identifies it and the model.

        A run supersedes another if it gives all of its answers again. An error is answered by any
        row, a rejection by any but an error, and a verdict only by the same values.
        """
        values = {key: value for key, value in row.items() if key not in _PLACES}
        answers = {"error": [], "rejected": ["read"]}.get(row["status"], ["read", values, *details])
        self._answers.update(digest([question, answer]) for answer in ["asked", *answers])

    def publish(self) -> None:
        """The last file written comes last and leaves first, so it never lacks the others."""
        ours = [name for name in reversed(self._before["files"]) if self._ours(name)]
        # A file can have been edited or added while the run went on.
        others = [n for n in self._drafts if os.path.lexists(self.folder / n) and not self._ours(n)]
        if ours or others:
            self.earlier = self._set_aside([*ours, *others])
        files = {name: file_digest(draft) for name, draft in self._drafts.items()}
        known, masks = self._before["files"], self._before.get("sources", {})
        record = {
            "files": {n: known.get(n) for n in self._sources} | files,
            "sources": self._sources,
        }
        write_json(self._record, record | {"answers": sorted(self._answers)})
        remade = all(known[name] == files.get(name) for name in ours if name in masks)
        for name, draft in self._drafts.items():
            self.files.append(_move(draft, self.folder / name))
        if self.earlier and remade and not others and self._answers >= {*self._before["answers"]}:
            for name in ours:
                _move(self.earlier / name, self.scratch / "superseded.partial")
            _prune(self.folder, [self.earlier / name for name in ours])
            self.earlier = None

    def _set_aside(self, names: list[str]) -> Path:
        if not self._before.get("place"):
            written = time.localtime((self.folder / names[0]).lstat().st_mtime)
            parent = next(n for n in _numbered("earlier") if not (self.folder / n).is_file())
            places = _numbered(f"{parent}/{time.strftime('%Y-%m-%d_%H-%M-%S', written)}")
            # Recorded first, so that after a kill the rest follow to the same place.
            self._before["place"] = next(p for p in places if not (self.folder / p).exists())
            write_json(self._record, self._before)
        place = self.folder / self._before["place"]
        relink = SEGMENTATIONS in names and self._ours(SEGMENTATIONS)
        for name in names:
            _move(self.folder / name, place / name)
        _prune(self.folder, [self.folder / name for name in names])
        if relink:
            # Its `output` column would otherwise name the new run's masks.
            rows, moved = read_csv(place / SEGMENTATIONS), {Path(name).parts[0] for name in names}
            for row in rows:
                if (name := Path(row["output"]).name) in moved:
                    row["output"] = str(place / name)
            write_csv(draft := self.scratch / "relinked.partial", rows)
            _move(draft, place / SEGMENTATIONS)
        return place

    def _ours(self, name: str) -> bool:
        path, content = self.folder / name, self._before["files"].get(name)
        if not (content and path.is_file()) or path.is_symlink() or name in self._staying:
            return False
        return os.path.realpath(path) not in self._inputs and file_digest(path) == content

    def _is_free(self, name: str) -> bool:
        path = self.folder / name
        return self._ours(name) or not (os.path.lexists(path) or path.parent.is_file())


@contextmanager
def results_in(folder: Path, last: str, inputs: Collection[Path] = ()) -> Iterator[OutputFolder]:
    """Hold `folder` for one run, whose files appear if the block ends well. Other runs wait."""
    folder = folder.expanduser()
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder, ".cardio-dl.lock"))
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix=DRAFT, dir=folder))
        except OSError as error:
            raise InputError(
                f"Results cannot be written in {folder}: {error.strerror}. Choose another folder."
            ) from error
        yield (results := OutputFolder(folder, Path(scratch), last, inputs))
        results.publish()
        results.journal.clear()


def account(results: OutputFolder | Rows, summary: str) -> Iterator[str]:
    """A command's last lines: where earlier results went, and what was written."""
    if results.earlier:
        yield f"Earlier results were moved to {results.earlier}"
    # Masks, traces and overlays are written first, and can be many. So can a report's pages.
    by_depth = sorted(results.files, key=lambda path: -len(path.parts))
    files = [str(path) for path in reversed(by_depth)]
    if len(files) > 7:
        files[6:] = [f"and {len(files) - 6} more files"]
    yield f"{summary} Wrote {', '.join(files)}"


def result_names(files: Sequence[Path]) -> list[str]:
    """Each input's name, or `folder_name` where different files share that name."""
    files = [file.absolute() for file in files]
    counts = Counter(file.name.casefold() for file in set(files))
    return [f"{f.parent.name}_{f.name}" if counts[f.name.casefold()] > 1 else f.name for f in files]


def _numbered(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem} ({number})" for number in itertools.count(2))


def _move(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, target)
    return target


def _prune(folder: Path, gone: Iterable[Path]) -> None:
    """Remove the folders within `folder` that these files left empty."""
    for parent in sorted({parent for path in gone for parent in path.parents}, reverse=True):
        if folder in parent.parents:
            with suppress(OSError):
                parent.rmdir()


def _listed_by_digest(folder: Path, last: str, inputs: Collection[Path]) -> list[str]:
    """The results of version 0.1, whose record has a digest of each table's name and content."""
    record = folder / ".cardio-dl"
    entries = record.read_text("ascii", "replace").split() if record.is_file() else []
    tables = [p for p in folder.iterdir() if p.suffix in (".csv", ".json", ".html") and entries]
    found = [p.name for p in tables if digest([p.name, file_digest(p), None]) in entries]
    found = [name for name in found if (name == SEGMENTATIONS) == (last == SEGMENTATIONS)]
    suffix = ".npz" if last == SEGMENTATIONS else ".traces.csv"
    own = [
        n + suffix for n in result_names([*inputs]) if found and (folder / (n + suffix)).is_file()
    ]
    return [*overlays_in(folder) * ("metrics.json" in found), *own, *found]


def overlays_in(folder: Path) -> list[str]:
    pictures = sorted(folder.glob("overlays/*.jpg"))
    return [f"overlays/{picture.name}" for picture in pictures if picture.stem.isdigit()]
