"""What people type in a label table: classes, views, segments and frame numbers."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cardio_dl.cohorts.cohort import MI_CLASSES
from cardio_dl.cohorts.segments import Segment, View
from cardio_dl.errors import InputError
from cardio_dl.io.tables import column_name

_YES = {"1", "yes", "y", "true", "positive", "pos"}
_NO = {"0", "no", "n", "false", "negative", "neg", "normal", "healthy", "control"}
_MI = {"mi", "infarct", "infarction", "myocardialinfarction"}
_NOT_MI = {prefix + name for prefix in ("non", "no", "not") for name in _MI}
_MEASUREMENT = r"[-+<>~\u2264\u2265]?\d*[.,]?\d+(?:%|mm|cm2?|ml|ms|bpm|mmhg)?"
_VIEWS = {
    View.A4C: r"(?:a|ap|apical)?(?:(?:4|four)(?:c|ch|chambers?)?|ch4)(?:view)?",
    View.A2C: r"(?:a|ap|apical)?(?:(?:2|two)(?:c|ch|chambers?)?|ch2)(?:view)?",
}

# The column names under which a segment's label may stand.
SEGMENT_COLUMNS = {
    name: segment
    for segment in Segment
    for name in (
        segment.key,
        *(f"{word}{gap}{segment.value}" for word in ("seg", "segment", "aha") for gap in ("", "_")),
    )
}


@contextmanager
def at_row(table: Path, number: int) -> Iterator[None]:
    """Make an `InputError` name the row in which it arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{table}, row {number}: {error}") from error


def plain(text: str) -> str:
    """Text without the differences that a reader would not count: case, spaces, accents' coding."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def key(text: str) -> str:
    """What all spellings of an id or a number share: `plain`, and 12 for 12.0."""
    return _whole(plain(text))


def _whole(text: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def class_name(text: object) -> str:
    """`Non-MI` as `non_mi`. Grades keep their sign: `2+`, `minus_1`."""
    name = re.sub(r"^-(?=\d)", "minus ", unicodedata.normalize("NFC", str(text)))
    return "+".join(map(column_name, name.split("+")))


def _word(text: str) -> str:
    text = re.sub(r"(?<=\d)[.,]0+$", "", plain(text))
    return text if re.fullmatch(r"[-\d.,]+", text) else re.sub(r"[-_.\u2010-\u2015]", "", text)


def _means_absent(text: str) -> bool:
    """Whether a label, such as `normal` or `no_regurgitation`, says that nothing is wrong."""
    return _word(text) in _NO | _NOT_MI or class_name(text).split("_")[0] in ("no", "non", "none")


def find_label(text: str, classes: Sequence[str] = MI_CLASSES) -> str | None:
    """The class that a cell names. Beside a healthy class, `1` and `yes` name the other."""
    if class_name(text) in classes:
        return class_name(text)
    word = _word(text)
    for name in classes:
        if word == _word(name) or (name == "mi" and word in _MI):
            return name
    if list(map(_means_absent, classes)) == [False, True]:
        if word in _YES:
            return classes[0]
        if word in _NO or (classes[0] == "mi" and word in _NOT_MI):
            return classes[1]
    return None


def read_infarcted(text: str, segment: Segment) -> bool:
    if (label := find_label(text)) is None:
        raise InputError(
            f"segment {segment.value} has the unknown label {text!r}. Write MI or non-MI."
        )
    return label == "mi"


def read_classes(names: Sequence[object] | None) -> tuple[str, ...]:
    """The `data.classes` setting."""
    if names is None:
        return MI_CLASSES
    classes = tuple(map(class_name, names)) if isinstance(names, list | tuple) else ()
    if len(classes) < 2 or len(set(classes) - {""}) < len(classes):
        raise InputError(f"data.classes={names} must list different names, as in [mi,normal].")
    return classes


def check_not_measured(labels: Collection[str], source: Path) -> None:
    """Whole numbers up to 10 are grades. Other numbers, such as EF, cannot name classes."""
    numbers = sorted({k for k in map(key, labels) if re.fullmatch(_MEASUREMENT, k)})
    measured = [number for number in numbers if not re.fullmatch(r"[-+]?0*(\d|10)", number)]
    if measured and 2 * len(numbers) > len(set(map(key, labels))):
        raise InputError(
            f"{source} has numbers such as {measured[0]} for labels, and each would become a "
            "class. Sort them into named classes, such as reduced and preserved."
        )


def classes_among(labels: Collection[str], source: Path) -> tuple[str, ...]:
    """The classes that `labels` name, in alphabetical order but with the healthy one last."""
    check_not_measured(labels, source)
    names = {class_name(_whole(label)) for label in labels}
    if all(map(find_label, names)):
        return MI_CLASSES
    if len(names) < 2:
        raise InputError(f"{source} has the one class {min(names)}. List all in data.classes.")
    return tuple(sorted(names, key=lambda name: (_means_absent(name), name)))


def find_view(text: str) -> str | None:
    return next((v.value for v, form in _VIEWS.items() if re.fullmatch(form, _word(text))), None)


def read_view(text: str) -> str:
    if (view := find_view(text)) is None:
        raise InputError(f"the view {text!r} is unknown. Write A4C or A2C.")
    return view


def read_whole(text: str, what: str, least: int) -> int:
    word = _word(text)
    if not re.fullmatch(r"\d{1,9}", word) or int(word) < least:
        shown = repr(text) if text else "empty"
        raise InputError(f"{what} is {shown}. Write a whole number, counting from {least}.")
    return int(word)


def read_cycle(first: str, last: str) -> tuple[int, int] | None:
    """Frame numbers typed from 1, as indices from 0."""
    if not first and not last:
        return None
    start = read_whole(first, "the cycle's first frame", 1)
    end = read_whole(last, "the cycle's last frame", 1)
    if end < start:
        raise InputError(f"the cycle ends at frame {end}, before its start at {start}. Swap them.")
    return start - 1, end - 1
