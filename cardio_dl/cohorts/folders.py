"""A folder for each class, holding files or a folder for each patient."""

from collections.abc import Collection, Sequence
from pathlib import Path

from cardio_dl.cohorts import cells
from cardio_dl.cohorts.cohort import MI_CLASSES, Cohort, Sample
from cardio_dl.core.folders import list_files
from cardio_dl.errors import InputError
from cardio_dl.io.clips import is_recording


def load(
    root: Path,
    classes: Sequence[str] | str | None = None,
    view: str | None = None,
    credit: str = "",
    suffixes: Collection[str] | None = None,
) -> Cohort:
    """Read `root`/class/patient/file or, where each file is another patient, `root`/class/file."""
    if not root.is_dir():
        raise InputError(f"{root} is a file. Name a folder of class folders, or use data=table.")
    files = [
        path.relative_to(root)
        for path in list_files(root, suffixes)
        if path.parent != root and (suffixes or is_recording(path))
    ]
    folders = sorted({file.parts[0] for file in files})
    if not folders:
        raise InputError(
            f"{root} has no class folders with files in them. Make one for each class, such as "
            "mi and non_mi; see docs/datasets.md."
        )
    listed = classes and classes != "auto"
    names = cells.read_classes(classes) if listed else cells.classes_among(folders, root)
    labels = {folder: cells.find_label(folder, names) for folder in folders}
    for folder, label in labels.items():
        if label is None:
            raise InputError(
                f"{root / folder} is none of {', '.join(names)}. Move it, or change data.classes."
            )
    view = cells.read_view(view or "a4c") if view or names == MI_CLASSES else None
    samples = tuple(
        Sample(
            id=file.as_posix(),
            patient="/".join(file.parts[:2]),
            path=root / file,
            label=labels[file.parts[0]],
            view=view,
            # A patient folder's name under two classes may be one person, so they share a fold.
            group=cells.plain(file.parts[1]) if len(file.parts) > 2 else None,
        )
        for file in files
    )
    return Cohort("folders", samples, names, credit)
