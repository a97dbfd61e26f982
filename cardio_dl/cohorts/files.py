"""Finding a file from the path that someone typed, perhaps on another computer."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import product
from pathlib import Path, PureWindowsPath

from cardio_dl.errors import InputError


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _parsed(typed: str) -> PureWindowsPath:
    typed = typed.strip('"')
    return PureWindowsPath(Path(typed).expanduser() if typed.startswith("~/") else typed)


class Finder:
    """Looks paths up from a table's folder as Windows would: any letter case, and either slash.

    `typed` are all of the table's paths, which together show whether it was moved.
    """

    def __init__(self, folder: Path, typed: Iterable[str]) -> None:
        self.folder = folder
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._full = {path for path in map(_parsed, typed) if path.anchor}

    def find(self, typed: str) -> Path:
        """A full path from another computer is matched by its longest ending that exists here."""
        path = _parsed(typed)
        names = path.parts[bool(path.anchor) :]
        start = Path(path.anchor.replace("\\", "/")) if path.anchor else self.folder
        if found := self._descend(start, names):
            return found
        for kept in range(len(names), 0, -1) if path.anchor else ():
            if found := self._descend(self.folder, names[-kept:]):
                if self._was_moved(path, kept):
                    return found
                raise InputError(
                    f"the file {typed} is missing, and {found} may be another file of that name. "
                    f"Correct the path, or write {'/'.join(names[-kept:])} if it is the same."
                )
        raise InputError(
            f"the file {typed} is missing. Correct the path, which may be relative to "
            f"{self.folder}, or delete the row."
        )

    def _was_moved(self, path: PureWindowsPath, kept: int) -> bool:
        """Whether the table's folder has taken the place of all but the last `kept` names."""
        old, suffix = path.parents[kept - 1], _key(path.suffix)
        if _key(old.name) == _key(self.folder.resolve().name):
            return True
        if kept > 1:
            return self._endings[path.relative_to(old)] <= 1
        # Scanners give many files one name, so a name alone counts only if a whole folder moved.
        everything = self._within[old, suffix] == self._within[None, suffix]
        return everything and self._within[old, None] > 1 and not Path(old.as_posix()).exists()

    @cached_property
    def _endings(self) -> Counter[PureWindowsPath]:
        return Counter(path.relative_to(folder) for path in self._full for folder in path.parents)

    @cached_property
    def _within(self) -> Counter[tuple[PureWindowsPath | None, str | None]]:
        """How many full paths there are by folder above them and by suffix. None is any."""
        return Counter(
            pair for p in self._full for pair in product((None, *p.parents), (None, _key(p.suffix)))
        )

    def _descend(self, place: Path, names: tuple[str, ...]) -> Path | None:
        for name in names:
            if name == "..":
                # A relative path stays relative, since it is shown in results.
                is_plain = place.name not in ("", "..") and not place.is_symlink()
                place = place.parent if is_plain else place / ".."
                continue
            try:
                matches = self._listing(place).get(_key(name), [])
            except PermissionError:
                # Shared disks have folders that may be entered but not listed.
                matches = [place / name]
            matches = [match for match in matches if match.name == name] or matches
            if not matches:
                return None
            if len(matches) > 1:
                either = " or ".join(match.name for match in matches)
                raise InputError(f"{name} in {place} could be {either}. Write the name in full.")
            place = matches[0]
        return place if place.is_file() else None

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        """A folder's entries by name and, where that is no entry's name, by name less suffix."""
        if folder not in self._listings:
            names, stems = defaultdict(list), defaultdict(list)
            for entry in sorted(folder.iterdir()) if folder.is_dir() else ():
                names[_key(entry.name)].append(entry)
                stems[_key(entry.stem)].append(entry)
            self._listings[folder] = stems | names
        return self._listings[folder]
