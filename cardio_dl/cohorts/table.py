"""A user's own cohort: a CSV or Excel table with a row for each file."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cardio_dl.cohorts import cells
from cardio_dl.cohorts.cohort import MI_CLASSES, Cohort, Sample
from cardio_dl.cohorts.columns import Columns
from cardio_dl.cohorts.segments import SEGMENTS, Segment, View
from cardio_dl.core.folders import list_files
from cardio_dl.errors import InputError
from cardio_dl.io.clips import header_of
from cardio_dl.io.exports import FrameFiles, split_cines
from cardio_dl.io.frames import CHAMBER_LABELS
from cardio_dl.io.tables import Row

log = logging.getLogger(__name__)


def load(
    root: Path,
    classes: Sequence[str] | str | None = None,
    wall_label: int | list[int] | None = None,
    credit: str = "",
    wall_motion: bool = True,
) -> Cohort:
    """docs/datasets.md lists the columns. `classes="auto"` takes the labels as they come.

    For `wall_motion`, MI labels need an apical view, and `normal` beside `mi` means `non_mi`.
    """
    values = wall_label if isinstance(wall_label, list) else [wall_label]
    if wall_label is not None and not (values and all(type(v) in (int, float) for v in values)):
        raise InputError(f"data.wall_label={wall_label} must be a number, or a list such as [1,2].")
    columns = Columns.read(root)
    if classes == "auto":
        labels = columns.labels()
        names = cells.classes_among(labels, root)
        if not wall_motion and set(map(cells.class_name, labels)) - {""} == {"mi", "normal"}:
            names = ("mi", "normal")
    else:
        names = cells.read_classes(classes)
    reader = _Reader(root, names, wall_label, columns.finder.find, wall_motion)
    numbered = reader.samples(columns.by_role(names))
    pairs = {(sample.group, sample.label) for sample in numbered.values() if sample.label}
    if 1 < len(pairs) == len(dict(pairs)) == len({label for _, label in pairs}):
        # Clinical tables often call the arms of a study, such as case and control, its groups.
        log.warning("%s: the column `group` only repeats the labels, so it is ignored.", root)
        numbered = {number: replace(sample, group=None) for number, sample in numbered.items()}
    unlabelled = [str(n) for n, sample in numbered.items() if not (sample.label or sample.mask)]
    if len(unlabelled) == len(numbered) and "corrected_frames" in columns.rows[0]:
        raise InputError(
            f"{root} has no `corrected_frames`. Write those of each mask, as in `3 9`."
        )
    if 0 < len(unlabelled) < len(numbered):
        log.warning("%s: these rows have no label or mask: %s.", root, ", ".join(unlabelled))
    return Cohort("table", _reconciled(root, numbered), names, credit)


def load_inputs(table: Path) -> Cohort:
    """The files to predict for. Labels and masks are not read, and a file may be missing.

    `extras["columns"]` has a row's cells other than its file, patient and view.
    """
    columns = Columns.read(table)

    def find(typed: str) -> Path:
        try:
            return columns.finder.find(typed)
        except InputError:
            return table.parent / typed

    names = [*columns.rows[0]]
    numbered = _Reader(table, (), None, find).samples(rows := columns.by_role(()))
    for (number, sample), own in zip(numbered.items(), columns.others(names, rows)):
        numbered[number] = replace(sample, extras={**sample.extras, "columns": own})
    return Cohort("table", _reconciled(table, numbered))


@dataclass
class _Reader:
    table: Path
    classes: tuple[str, ...]
    wall_label: int | list[int] | None
    find: Callable[[str], Path]
    wall_motion: bool = True
    _cines: dict[Path, dict[Path, Path]] = field(default_factory=dict)

    def samples(self, rows: list[Row]) -> dict[int, Sample]:
        """By the number of their row."""
        numbered = {}
        for row in rows:
            with cells.at_row(self.table, row.number):
                numbered[row.number] = self.sample(row)
        return numbered

    def sample(self, row: Row) -> Sample:
        if row.get("mask") and row.get("chamber_mask"):
            raise InputError("there is both a `mask` and a `chamber_mask`. Keep one.")
        # A mask that nobody corrected is a model's own output, and no reference.
        chambers = row.get("chamber_mask", "")
        row["mask"] = (chambers or row.get("mask", "")) * (row.get("corrected_frames") != "")
        cell = defaultdict(str, row)
        for needed in ("file", "patient"):
            if row.get(needed) == "":
                raise InputError(f"the {needed} is empty. Fill it in, or delete the row.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+", cell["patient"]):
            raise InputError(
                f"the patient is {cell['patient']}, a number that a spreadsheet has rounded. "
                "Format the column as text, and enter the ids again."
            )
        path = self._whole(self.find(cell["file"]))
        elsewhere = path.is_absolute() and self.table.parent.absolute() not in path.parents
        name = path if elsewhere else Path(os.path.relpath(path, self.table.parent))
        infarcted = {s.key: cells.read_infarcted(row[s.key], s) for s in Segment if row.get(s.key)}
        view = self._view(row, infarcted)
        shown = [segment.key for known in View if known == view for segment in SEGMENTS[known]]
        segments = {key: infarcted[key] for key in shown if key in infarcted}

        extras: dict[str, Any] = {} if self.wall_label is None else {"wall_label": self.wall_label}
        if chambers:
            extras |= {"wall_label": CHAMBER_LABELS["myocardium"], "structures": CHAMBER_LABELS}
        if cell["mask"] and cell["corrected_frames"].lower() not in ("", "all"):
            typed = re.findall(r"[^\s,;&]+", cell["corrected_frames"].replace("and", " "))
            extras["corrected"] = [cells.read_whole(t, "a corrected frame", 1) - 1 for t in typed]
        if cell["anchors"]:
            extras["anchors"] = cell["anchors"]
        if re.search(r"\.[A-Za-z]\w+$", reference := cell["reference_frame"]):
            extras["reference_image"] = self.find(reference)
        elif reference:
            extras["reference_frame"] = cells.read_whole(reference, "the reference frame", 1) - 1
        return Sample(
            id=name.as_posix(),
            patient=" ".join(cell["patient"].split()) or name.as_posix(),
            path=path,
            label=self._label(cell["label"], segments),
            view=view,
            segments=segments,
            mask=self._mask(cell["mask"]) if cell["mask"] else None,
            cycle=_cycle(cell),
            group=cells.plain(cell["group"]) or None,
            fold=cells.read_whole(cell["fold"], "the fold", 0) if cell["fold"] else None,
            extras=extras,
        )

    def _whole(self, path: Path) -> Path:
        """The first file of a cine that has a file for each frame stands for the cine."""
        if path.parent not in self._cines and header_of(path).series:
            cines = split_cines((f, header_of(f)) for f in path.parent.iterdir() if f.is_file())
            self._cines[path.parent] = {cine: cine for cine in cines}
        return self._cines.get(path.parent, {}).get(path, path)

    def _mask(self, typed: str) -> Path:
        folder = self.table.parent / typed.replace("\\", "/")
        pictures = list_files(folder, [".png"])
        return FrameFiles(pictures) if pictures else self.find(typed)

    def _view(self, row: Row, infarcted: dict[str, bool]) -> str | None:
        text = row.get("view", "")
        if not self.wall_motion or self.classes != MI_CLASSES:
            return cells.find_view(text) or cells.class_name(text) or None
        if text:
            return cells.read_view(text)
        views = [v.value for v in View if any(s.key in infarcted for s in SEGMENTS[v])]
        if len(views) == 1:
            return views[0]
        if not (views or row.get("label") or row.get("mask")):
            return None
        if views or "view" in row:
            raise InputError("the view is not given. Write A4C or A2C in a column `view`.")
        return View.A4C.value

    def _label(self, text: str, segments: dict[str, bool]) -> str | None:
        infarcted = any(segments.values())
        if not text:
            if self.classes != MI_CLASSES or not (infarcted or len(segments) == 6):
                return None
            return "mi" if infarcted else "non_mi"
        label = cells.find_label(text, self.classes)
        if label is None:
            raise InputError(
                f"the label {text!r} is unknown. Write {' or '.join(self.classes)}, or list your "
                "own classes as in data.classes=[mi,abnormal,normal]."
            )
        if label == "non_mi" and infarcted:
            raise InputError(f"the label is {text!r}, but a segment is MI. Correct one of them.")
        return label


def _cycle(cell: dict[str, str]) -> tuple[int, int] | None:
    if not cell["cycle"]:
        start = cell["cycle_start"] or (cell["cycle_end"] and cell["reference_frame"])
        return cells.read_cycle(start, cell["cycle_end"])
    if not (ends := re.fullmatch(r"(\d+)\s*(?:[-\u2013]|to|\.\.)\s*(\d+)", cell["cycle"])):
        raise InputError(
            f"the cycle is {cell['cycle']!r}. Write its first and last frame, as in `3 to 21`."
        )
    for end, name in zip(ends.groups(), ("cycle_start", "cycle_end")):
        if cell[name] and cells.read_whole(cell[name], f"`{name}`", 1) != int(end):
            raise InputError(
                f"`cycle` is {cell['cycle']!r}, but `{name}` is {cell[name]!r}. Correct one."
            )
    return cells.read_cycle(*ends.groups())


def _reconciled(table: Path, numbered: dict[int, Sample]) -> tuple[Sample, ...]:
    """Check rows against each other, and give each patient and group one spelling."""
    rows_of: dict[str, dict[int, Sample]] = defaultdict(dict)
    row_of: dict[Path, int] = {}
    spelling: dict[str, str] = {}
    for number, sample in numbered.items():
        key = cells.key(sample.patient)
        spelling.setdefault(key, sample.patient)
        with cells.at_row(table, number):
            file = sample.path.parent.resolve() / sample.path.name
            if (first := row_of.setdefault(file, number)) != number:
                raise InputError(f"{sample.id} is also in row {first}. Delete one of them.")
            for earlier, other in rows_of[key].items():
                if conflict := _conflict(sample, other):
                    raise InputError(
                        f"patient {sample.patient} has {conflict} in row {earlier}. Correct one."
                    )
        # Later rows are compared with one row of each kind, so that long tables stay quick.
        if all(_claims(other) != _claims(sample) for other in rows_of[key].values()):
            rows_of[key][number] = sample

    # 7 may be 007 after a spreadsheet dropped its zeros. They stay two patients, in one fold.
    alike = Counter(map(_unpadded, spelling))
    shared = {key: f"patient {key}" for key, count in alike.items() if count > 1}
    groups: dict[str, str] = {}
    for sample in numbered.values():
        if sample.group:
            group = groups.setdefault(_unpadded(sample.group), sample.group)
            if _unpadded(sample.patient) in shared:
                shared[_unpadded(sample.patient)] = group
    return tuple(
        replace(
            sample,
            patient=spelling[cells.key(sample.patient)],
            group=groups[_unpadded(sample.group)]
            if sample.group
            else shared.get(_unpadded(sample.patient)),
        )
        for sample in numbered.values()
    )


def _unpadded(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", cells.key(name))


def _claims(sample: Sample) -> tuple[object, ...]:
    return sample.label, sample.view, sample.segments, sample.fold


def _conflict(sample: Sample, other: Sample) -> str | None:
    # With segment labels, a label says what one view shows, and an infarct can lie out of view.
    per_view = sample.segments and other.segments and sample.view != other.view
    if sample.label and other.label and sample.label != other.label and not per_view:
        return f"conflicting labels: {sample.label} here, and {other.label}"
    for key, infarcted in sample.segments.items():
        if other.segments.get(key, infarcted) != infarcted:
            return f"conflicting labels for the {key} segment, here and"
    if None not in (sample.fold, other.fold) and sample.fold != other.fold:
        return f"fold {sample.fold} here, and fold {other.fold}"
    return None
