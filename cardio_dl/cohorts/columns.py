"""Which columns of a cohort table give the patient, file, label and so on, and if they agree."""

import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cardio_dl.cohorts import cells
from cardio_dl.cohorts.cohort import MI_CLASSES
from cardio_dl.cohorts.files import Finder
from cardio_dl.cohorts.segments import Segment
from cardio_dl.errors import InputError
from cardio_dl.io.tables import Row, read_rows


def _headings(words: str, endings: str = "") -> tuple[str, ...]:
    """Each word alone and with each ending: `patient`, `patient_id`, `patientid`."""
    tails = ("", *(gap + ending for ending in endings.split() for gap in ("_", "")))
    return tuple(word + tail for word in words.split() for tail in tails)


_NUMBER = "id no nr number code"
_CASES = _headings("case", _NUMBER)
_NAMES = _headings("patient_name patientname subject_name")
_FOLDERS = _headings("path folder directory")
# Each role's headings. Of several columns that agree, the first gives the spelling.
_ROLES = {
    "patient": (
        *_headings("patient patient_id patientid subject subject_id case case_id"),
        *_headings("patient subject participant case", _NUMBER),
        *("mrn", *_NAMES),
    ),
    "file": ("file", "path", *_headings("file video image", "path name file")),
    "label": ("label", "class", "diagnosis", "mi", "mi_label", "mi_status"),
    "view": ("view", "echo_view", "echoview"),
    "mask": _headings("mask wall_mask", "file path name"),
    "chamber_mask": ("chamber_mask",),
    "corrected_frames": ("corrected_frames",),
    "cycle": ("cycle",),
    "cycle_start": ("cycle_start", "start_frame", "first_frame", "start_of_cycle"),
    "cycle_end": ("cycle_end", "end_frame", "last_frame", "end_of_cycle"),
    "reference_frame": ("reference_frame", "reference_image", "reference", "ed_frame"),
    "anchors": ("anchors",),
    "group": ("group",),
    "fold": ("fold",),
    **{s.key: tuple(n for n, of in cells.SEGMENT_COLUMNS.items() if of == s) for s in Segment},
}
_EXPECTED = {name for names in _ROLES.values() for name in names}
_ANNOTATIONS = {"label", "mask", "chamber_mask", *(segment.key for segment in Segment)}
_BLANK = {"", "-", "na", "n/a", "#n/a", "nan", "null"}


@dataclass
class Columns:
    """A cohort table's rows under their own headings. A cell that says nothing is empty."""

    table: Path
    rows: list[Row]

    @classmethod
    def read(cls, table: Path) -> Columns:
        if table.is_dir():
            raise InputError(f"{table} is a folder. Name the table in it, or use data=folders.")
        if not (rows := [row for row in read_rows(table, _EXPECTED) if not _is_note(row)]):
            raise InputError(f"{table} has no rows under its header. Add one for each file.")
        for row in rows:
            row.update({name: "" for name, text in row.items() if cells.plain(text) in _BLANK})
        return cls(table, rows)

    @cached_property
    def finder(self) -> Finder:
        names = [name for role in ("file", "mask", "reference_frame") for name in self._named(role)]
        return Finder(self.table.parent, (text for name in names for text in self._filled(name)))

    def labels(self) -> list[str]:
        """The labels as they come, where no classes are given to tell the right column by."""
        names = self._named("label")
        if {"class", "diagnosis"} <= set(names) and "label" not in names:
            self._check_alike("label", "class", "diagnosis")
        return self._filled(names[0]) if names else []

    def by_role(self, classes: Sequence[str]) -> list[Row]:
        """The rows with a cell for each role that the table has. No `classes`: no annotations."""
        unread = () if classes else (*_ANNOTATIONS, "fold")
        roles = {r: names for r in _ROLES if r not in unread and (names := self._named(r))}
        for needed in ("file", "patient") if roles.keys() & _ANNOTATIONS else ("file",):
            if needed not in roles:
                raise InputError(
                    f"{self.table} has no column `{needed}` (it has {', '.join(self.rows[0])}). "
                    "Add or rename one."
                )
        texts = {role: self._texts(role, names, classes) for role, names in roles.items()}
        return [Row(r.number, zip(texts, own)) for r, own in zip(self.rows, zip(*texts.values()))]

    def others(self, names: Sequence[str], read: Sequence[Row]) -> list[dict[str, str]]:
        """Each row's cells under `names`, less those that gave `read` a file, patient or view."""
        given = [[row.get(role) for row in read] for role in ("file", "patient", "view")]
        kept = [name for name in names if [row[name] for row in self.rows] not in given]
        return [{name: row[name] for name in kept} for row in self.rows]

    def _filled(self, name: str) -> list[str]:
        return [row[name] for row in self.rows if row[name]]

    def _named(self, role: str) -> list[str]:
        """The columns that could serve a role. An empty one counts only if there is no other."""
        names = [name for name in dict.fromkeys(_ROLES[role]) if name in self.rows[0]]
        if role == "view":
            names += [n for n in self.rows[0] if n not in _EXPECTED and self._holds_views(n)]
        return [name for name in names if self._filled(name)] or names[:1]

    def _holds_views(self, name: str) -> bool:
        """Under any heading if every row names one, as a bare 2 or 4 does not."""
        views = (re.search("(?i)c", row[name]) and cells.find_view(row[name]) for row in self.rows)
        return any(views) if "view" in name.split("_") else all(views)

    def _texts(self, role: str, names: list[str], classes: Sequence[str]) -> list[str]:
        if role == "file":
            names = names + self._with_folders(names)
        if len(names) == 1:
            return [row[names[0]] for row in self.rows]
        if role == "patient":
            return self._patients(names)
        if role == "label":
            return self._labels(names, classes)
        if role in ("file", "mask"):
            names.sort(key=lambda name: -sum(bool(self._found(t)) for t in self._filled(name)))
            return self._merged(role, names, self._found)
        if role == "view":
            return self._merged(role, names, lambda text: cells.find_view(text) or cells.key(text))
        if role in _ANNOTATIONS:
            return self._merged(f"{role} segment", names, cells.find_label)
        # A column `reference` of free text is about something else.
        names.sort(key=lambda name: name == "reference")
        return self._merged(role.replace("_", " "), names, self._frame)

    def _merged(
        self, role: str, names: list[str], read: Callable[[str], Hashable | None]
    ) -> list[str]:
        """The first column, its gaps filled from the others. All that can be `read` must agree."""
        texts = []
        for row in self.rows:
            predicted = {read(row[name]): name for name in reversed(names) if row[name]}
            readable = sorted(
                (name for v, name in predicted.items() if v is not None), key=names.index
            )
            if len(readable) > 1:
                raise self._disagreement(role, row, *readable[:2])
            texts.append(row[names[0]] or (row[readable[0]] if readable else ""))
        return texts

    def _found(self, text: str) -> Path | None:
        with suppress(InputError):
            return self.finder.find(text)
        return None

    def _frame(self, text: str) -> Hashable | None:
        return int(key) if (key := cells.key(text)).isdecimal() else self._found(text)

    def _with_folders(self, names: list[str]) -> list[str]:
        """Add a column for each folder column and file column that together lead to a file."""
        added = []
        for folder, name in ((f, n) for f in _FOLDERS for n in names if f in self.rows[0]):
            paths = [row[folder] and f"{row[folder]}/{row[name]}" for row in self.rows]
            if any(map(self._found, filter(None, paths))):
                added.append(f"{folder}/{name}")
                for row, path in zip(self.rows, paths):
                    row[added[-1]] = path
        return added

    def _patients(self, names: list[str]) -> list[str]:
        """Names yield to ids, and so do cases where a patient has several or `case` is an arm."""
        if ids := [name for name in names if name not in (*_CASES, *_NAMES)]:
            names = [name for name in names if name not in _NAMES]
            for case in [name for name in names if name in _CASES]:
                arms = {cells.key(text) for text in self._filled(case)} - {"case"}
                visits = self._parted(ids[0], case) and not self._parted(case, ids[0])
                if visits or all(map(cells.find_label, arms)):
                    names.remove(case)
        chosen = max(names, key=lambda name: len(self._filled(name)))
        for name in names:
            self._check_alike("patient", chosen, name)
        return [row[chosen] for row in self.rows]

    def _labels(self, names: list[str], classes: Sequence[str]) -> list[str]:
        def unknown(name: str) -> list[str]:
            return [text for text in self._filled(name) if not cells.find_label(text, classes)]

        first, *others = sorted(names, key=lambda name: name != "label" and bool(unknown(name)))
        flags = [n for n in others if n.startswith("mi") and tuple(classes) != MI_CLASSES]
        for flag, row in ((f, row) for f in flags for row in self.rows if "mi" in classes):
            label, infarct = cells.find_label(row[first], classes), cells.find_label(row[flag])
            if label and infarct and (label == "mi") != (infarct == "mi") and "of_mi" not in label:
                raise self._disagreement("label", row, first, flag)
        # A column with other numbers, such as the NYHA class, is about something else.
        others = [n for n in others if n not in flags and not any(map(str.isdecimal, unknown(n)))]
        return self._merged("label", [first, *others], lambda text: cells.find_label(text, classes))

    def _parted(self, one: str, other: str) -> tuple[Row, Row] | None:
        """Two rows that are alike in column `one` but not in column `other`."""
        seen: dict[str, Row] = {}
        for row in self.rows:
            if row[one] and row[other]:
                first = seen.setdefault(cells.key(row[one]), row)
                if cells.key(first[other]) != cells.key(row[other]):
                    return first, row
        return None

    def _check_alike(self, role: str, one: str, other: str) -> None:
        """Two columns in different words, such as names and ids, must group the rows alike."""
        for same, different in ((one, other), (other, one)):
            if rows := self._parted(same, different):
                first, second = rows
                raise InputError(
                    f"{self.table}, rows {first.number} and {second.number}: `{same}` is "
                    f"{first[same]!r} in both, but `{different}` is {first[different]!r} and "
                    f"{second[different]!r}. {_remedy(role)}"
                )

    def _disagreement(self, role: str, row: Row, one: str, other: str) -> InputError:
        return InputError(
            f"{self.table}, row {row.number}: `{one}` is {row[one]!r}, but `{other}` is "
            f"{row[other]!r}. {_remedy(role)}"
        )


def _remedy(role: str) -> str:
    return f"Either column could give the {role}. Correct one, or rename the one that does not."


def _is_note(row: Row) -> bool:
    """A footnote: a lone first cell that starts with a mark or holds a sentence, not a file."""
    first, *others = row.values()
    is_text = re.match(r"[*#†]|\S+\s+\S+\s+\S", first) and not re.search(r"\.\w+$", first)
    return bool(is_text and others and not any(others))
