"""Progress bars, on standard error and only in a terminal."""

import sys
from collections.abc import Collection, Iterable
from typing import TypeVar

T = TypeVar("T")


def track(items: Collection[T], description: str) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from rich import progress
    from rich.console import Console

    return progress.track(items, description, console=Console(stderr=True), transient=True)
