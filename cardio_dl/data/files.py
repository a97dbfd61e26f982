"""Finding a file from the path that someone typed, perhaps on another computer."""

import unicodedata
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from cardio_dl.errors import InputError


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Finder:
    """Looks paths up from one folder as Windows would: any letter case, and either slash."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, typed: str) -> Path:
        """A full path from another computer is matched by its longest ending that exists here."""
        typed = typed.strip('"')
        if typed.startswith("~/"):
            typed = str(Path(typed).expanduser())
        path = PureWindowsPath(typed)
        names = path.parts[bool(path.anchor) :]
        attempts = [(self.folder, names)]
        if path.anchor:
            attempts = [(Path(path.anchor.replace("\\", "/")), names)]
            attempts += [(self.folder, names[start:]) for start in range(len(names))]
        for folder, rest in attempts:
            if found := self._descend(folder, rest):
                return found
        raise InputError(
            f"the file {typed} is missing. Correct the path, which may be relative to "
            f"{self.folder}, or delete the row."
        )

    def _descend(self, place: Path, names: tuple[str, ...]) -> Path | None:
        for name in names:
            if name == "..":
                place = place.resolve().parent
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
