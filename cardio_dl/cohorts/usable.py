"""What can be read from a cohort's training samples."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.parallel import parallel_map
from cardio_dl.errors import Rejected

T = TypeVar("T")
log = logging.getLogger(__name__)


def usable(cohort: Cohort, read: Callable[[Sample], T], title: str) -> tuple[Cohort, list[T]]:
    """The samples that `read` does not reject, and what it gives. The log names the others."""

    def attempt(sample: Sample) -> T | Rejected:
        try:
            return read(sample)
        except Rejected as reason:
            return reason.with_traceback(None)

    kept, results = [], []
    for result, sample in zip(parallel_map(attempt, cohort.samples, title), cohort):
        if isinstance(result, Rejected):
            log.warning("Nothing is learned from %s. %s", sample.id, result)
        else:
            kept.append(sample)
            results.append(result)
    return replace(cohort, samples=tuple(kept)), results
