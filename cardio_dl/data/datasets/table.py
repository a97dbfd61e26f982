"""A user's own cohort: a CSV or Excel table with a row for each file."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cardio_dl.data import cells
from cardio_dl.data.cohort import MI_CLASSES, Cohort, Sample
from cardio_dl.data.files import Finder
from cardio_dl.echo.segments import SEGMENTS, View
from cardio_dl.errors import InputError
from cardio_dl.io.tables import Row, read_rows

# Each column's names. Where a table has several of them, the first is used.
_COLUMNS = {
    "patient": ("patient", "patient_id", "patientid", "subject", "subject_id", "case", "case_id"),
    "file": ("file", "path", "file_path", "filepath", "file_name", "filename", "video", "image"),
    "label": ("label", "class", "diagnosis", "mi"),
    "view": ("view",),
    "mask": ("mask", "mask_file", "mask_path"),
    "cycle": ("cycle",),
    "cycle_start": ("cycle_start", "start_frame", "first_frame"),
    "cycle_end": ("cycle_end", "end_frame", "last_frame", "end_of_cycle"),
    "reference_frame": ("reference_frame", "reference_image", "reference", "ed_frame"),
    "anchors": ("anchors",),
    "group": ("group",),
    "fold": ("fold",),
}
_EXPECTED = {name for names in _COLUMNS.values() for name in names} | {*cells.SEGMENT_COLUMNS}
_BLANK = {"", "-", "na", "n/a", "#n/a", "nan", "null"}

log = logging.getLogger(__name__)


def load(
    root: Path,
    classes: Sequence[str] | str | None = None,
    wall_label: int | None = None,
    credit: str = "",
    wall_motion: bool = True,
) -> Cohort:
    """docs/datasets.md lists the columns. `classes="auto"` takes the labels as they come.

    For `wall_motion`, MI labels need an apical view, and `normal` beside `mi` means `non_mi`.
    """
    rows = _rows(root)
    columns = _columns(root, rows[0])
    if classes == "auto":
        labels = [_filled(row[columns["label"]]) for row in rows if "label" in columns]
        names = cells.classes_among(filter(None, labels), root)
        if not wall_motion and set(map(cells.class_name, labels)) - {""} == {"mi", "normal"}:
            names = ("mi", "normal")
    else:
        names = cells.read_classes(classes)
    find = Finder(root.parent).find
    numbered = _Reader(root, columns, names, wall_label, find, wall_motion).samples(rows)
    pairs = {(sample.group, sample.label) for sample in numbered.values() if sample.label}
    if 1 < len(pairs) == len(dict(pairs)) == len({label for _, label in pairs}):
        # Clinical tables often call the arms of a study, such as case and control, its groups.
        log.warning("%s: the column `group` only repeats the labels, so it is ignored.", root)
        numbered = {number: replace(sample, group=None) for number, sample in numbered.items()}
    unlabelled = [str(n) for n, sample in numbered.items() if not (sample.label or sample.mask)]
    if 0 < len(unlabelled) < len(numbered):
        log.warning("%s: these rows have no label or mask: %s.", root, ", ".join(unlabelled))
    return Cohort("table", _reconciled(root, numbered), names, credit)


def load_inputs(table: Path) -> Cohort:
    """The files to predict for. Labels and masks are not read, and a file may be missing."""
    table = table.absolute()
    finder = Finder(table.parent)

    def find(typed: str) -> Path:
        try:
            return finder.find(typed)
        except InputError:
            return table.parent / typed

    unread = {*_COLUMNS["label"], *_COLUMNS["mask"], *_COLUMNS["fold"], *cells.SEGMENT_COLUMNS}
    rows = [Row(r.number, (c for c in r.items() if c[0] not in unread)) for r in _rows(table)]
    reader = _Reader(table, _columns(table, rows[0]), (), None, find)
    return Cohort("table", _reconciled(table, reader.samples(rows)))


def _rows(table: Path) -> list[Row]:
    if table.is_dir():
        raise InputError(f"{table} is a folder. Name the table in it, or use data=folders.")
    if not (rows := [row for row in read_rows(table, _EXPECTED) if not _is_note(row)]):
        raise InputError(f"{table} has no rows under its header. Add one for each file.")
    return rows


def _columns(table: Path, row: Row) -> dict[str, str]:
    columns = {key: n for key, names in _COLUMNS.items() for n in reversed(names) if n in row}
    annotated = columns.keys() & {"label", "mask"} or row.keys() & cells.SEGMENT_COLUMNS.keys()
    for needed in ("file", "patient") if annotated else ("file",):
        if needed not in columns:
            raise InputError(
                f"{table} has no column `{needed}` (it has {', '.join(row)}). Add or rename one."
            )
    return columns


def _is_note(row: Row) -> bool:
    """A footnote: a lone first cell that starts with a mark or holds a sentence, not a file."""
    first, *others = row.values()
    is_text = re.match(r"[*#†]|\S+\s+\S+\s+\S", first) and not re.search(r"\.\w+$", first)
    return bool(is_text and others and not any(others))


@dataclass
class _Reader:
    table: Path
    columns: dict[str, str]
    classes: tuple[str, ...]
    wall_label: int | None
    find: Callable[[str], Path]
    wall_motion: bool = True

    def samples(self, rows: list[Row]) -> dict[int, Sample]:
        """By the number of their row."""
        numbered = {}
        for row in rows:
            with cells.at_row(self.table, row.number):
                numbered[row.number] = self.sample(row)
        return numbered

    def sample(self, row: Row) -> Sample:
        cell = defaultdict(str, {key: _filled(row[name]) for key, name in self.columns.items()})
        for needed in ("file", "patient"):
            if needed in self.columns and not cell[needed]:
                raise InputError(f"the {needed} is empty. Fill it in, or delete the row.")
        path = self.find(cell["file"])
        name = path.relative_to(self.table.parent) if self.table.parent in path.parents else path
        infarcted = {
            segment.key: cells.read_infarcted(row[column], segment)
            for column, segment in cells.SEGMENT_COLUMNS.items()
            if _filled(row.get(column, ""))
        }
        view = self._view(cell, infarcted)
        shown = [segment.key for known in View if known == view for segment in SEGMENTS[known]]
        segments = {key: infarcted[key] for key in shown if key in infarcted}

        extras: dict[str, Any] = {} if self.wall_label is None else {"wall_label": self.wall_label}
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
            mask=self.find(cell["mask"]) if cell["mask"] else None,
            cycle=_cycle(cell),
            group=cells.plain(cell["group"]) or None,
            fold=cells.read_whole(cell["fold"], "the fold", 0) if cell["fold"] else None,
            extras=extras,
        )

    def _view(self, cell: dict[str, str], infarcted: dict[str, bool]) -> str | None:
        if not self.wall_motion or self.classes != MI_CLASSES:
            return cells.find_view(cell["view"]) or cells.class_name(cell["view"]) or None
        if cell["view"]:
            return cells.read_view(cell["view"])
        views = [v.value for v in View if any(s.key in infarcted for s in SEGMENTS[v])]
        if len(views) == 1:
            return views[0]
        if not (views or cell["label"] or cell["mask"]):
            return None
        if views or "view" in self.columns:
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


def _filled(text: str) -> str:
    return "" if cells.plain(text) in _BLANK else text


def _cycle(cell: dict[str, str]) -> tuple[int, int] | None:
    if not cell["cycle"]:
        start = cell["cycle_start"] or (cell["cycle_end"] and cell["reference_frame"])
        return cells.read_cycle(start, cell["cycle_end"])
    if not (ends := re.fullmatch(r"(\d+)\s*(?:[-\u2013]|to|\.\.)\s*(\d+)", cell["cycle"])):
        raise InputError(
            f"the cycle is {cell['cycle']!r}. Write its first and last frame, as in `3 to 21`."
        )
    return cells.read_cycle(*ends.groups())


def _reconciled(table: Path, numbered: dict[int, Sample]) -> tuple[Sample, ...]:
    """Check rows against each other, and give each patient one spelling."""
    rows_of: dict[str, dict[int, Sample]] = defaultdict(dict)
    row_of: dict[Path, int] = {}
    spelling: dict[str, str] = {}
    for number, sample in numbered.items():
        key = cells.plain(sample.patient)
        spelling.setdefault(key, sample.patient)
        with cells.at_row(table, number):
            if (first := row_of.setdefault(sample.path, number)) != number:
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
    alike = defaultdict(list)
    for key in spelling:
        alike[_unpadded(key)].append(key)
    samples = []
    for sample in numbered.values():
        key = cells.plain(sample.patient)
        padded = f"patient {_unpadded(key)}" if len(alike[_unpadded(key)]) > 1 else None
        samples.append(replace(sample, patient=spelling[key], group=sample.group or padded))
    return tuple(samples)


def _unpadded(patient: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", patient)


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
