"""What a benchmark module hands to `python -m benchmarks`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """One piece of work, done by us and by the alternative, timed in turn in one run."""

    work: str
    beside: str
    ours: Callable[[], object]
    theirs: Callable[[], object]
    # The speed-up aimed for: the alternative's time over ours.
    target: float
    repeats: int = 3
