"""The data files in a folder, without what operating systems and editors leave there."""

import os
from collections.abc import Collection
from pathlib import Path

_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}


def list_files(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """Every file at any depth, sorted. `suffixes` are lower case, such as `.nii.gz`."""
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        # A link can lead back to a folder above it.
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if _is_data(name) and Path(parent, name).resolve() not in visited
        ]
        found += (
            Path(parent, name)
            for name in names
            if _is_data(name) and (suffixes is None or name.lower().endswith(tuple(suffixes)))
        )
    return sorted(found)


def _is_data(name: str) -> bool:
    # A dot hides .DS_Store and ._*; Office marks an open file with ~$.
    return not name.startswith((".", "~$")) and name.lower() not in _LITTER
