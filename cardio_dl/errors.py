"""The two ways in which work stops for a reason that the user can act on, and common checks."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class InputError(Exception):
    """A file or setting is wrong. The message names it and gives the remedy."""


class Rejected(Exception):
    """A readable input cannot be judged. The message is the reason."""

    def __init__(
        self, reason: str, columns: dict[str, Any] | None = None, detail: Any = None
    ) -> None:
        super().__init__(reason)
        # What is known all the same, for the input's row and as a `Prediction.detail`.
        self.columns, self.detail = columns or {}, detail


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, by whole name or last part, or nothing."""
    known = sorted(known, key=len)
    last = word.rpartition(".")[2]
    close = [name for name in known if name.rpartition(".")[2] == last]
    close += difflib.get_close_matches(word, known, 1, 0.8)
    for part in difflib.get_close_matches(last, [name.rpartition(".")[2] for name in known], 1):
        close += [name for name in known if name.rpartition(".")[2] == part]
    return f" Did you mean {close[0]}?" if close else ""


def check_range(name: str, value: object, low: int, high: int, whole: bool = True) -> None:
    """The setting `name` must be a number from `low` to `high`."""
    if not isinstance(value, int if whole else int | float) or not low <= value <= high:
        kind = "whole number" if whole else "number"
        raise InputError(f"{name}={value} must be a {kind} from {low} to {high}.")


def check_choice(name: str, value: object, known: Iterable[object]) -> None:
    """The setting `name` must be one of `known`."""
    if value not in (known := list(known)):
        raise InputError(f"{name}={value} is unknown. Choose from: {', '.join(map(str, known))}.")


def check_read(names: Iterable[str], known: Iterable[str], prefix: str = "") -> None:
    """Each of these settings must be one that something reads."""
    for name in sorted({*names} - {*known}):
        raise InputError(f"Nothing reads {prefix}{name}.{suggestion(name, known)}")


@contextmanager
def decoding(path: Path, kind: str, remedy: str) -> Iterator[None]:
    """Decoders meet a damaged file with exceptions of every type. Each becomes `InputError`."""
    try:
        yield
    except InputError, NameError, ImportError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error
    except Exception as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        raise InputError(
            f"{path} is damaged, or is not {kind} ({cause[:200]}). {remedy}"
        ) from error
