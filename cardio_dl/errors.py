"""The two ways in which work stops for a reason that the user can act on."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A file or setting is wrong. The message names it and gives the remedy."""


class Rejected(Exception):
    """A readable input cannot be judged. The message is the reason."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, by whole name or last part, or nothing."""
    known = sorted(known, key=len)
    last = word.rpartition(".")[2]
    close = [name for name in known if name.rpartition(".")[2] == last]
    close += difflib.get_close_matches(word, known, 1, 0.8)
    for part in difflib.get_close_matches(last, [name.rpartition(".")[2] for name in known], 1):
        close += [name for name in known if name.rpartition(".")[2] == part]
    return f" Did you mean {close[0]}?" if close else ""
