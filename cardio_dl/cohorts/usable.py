"""What can be read from a cohort's training samples."""

import logging
from collections.abc import Callable
from dataclasses import replace

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.parallel import parallel_map
from cardio_dl.errors import InputError, Rejected

log = logging.getLogger(__name__)


def usable[T](
    cohort: Cohort, read: Callable[[Sample], T], title: str, training: bool = True
) -> tuple[Cohort, list[T]]:
    """The labelled samples that `read` does not reject, and what it gives. Others are logged."""

    def attempt(sample: Sample) -> T | Rejected:
        try:
            return read(sample)
        except Rejected as reason:
            return reason.with_traceback(None)

    cohort, kept, results = cohort.where(lambda sample: sample.label), [], []
    for result, sample in zip(parallel_map(attempt, cohort.samples, title), cohort):
        if isinstance(result, Rejected):
            log.warning("Nothing is learned from %s. %s", sample.id, result)
        else:
            kept.append(sample)
            results.append(result)
    if training and len({sample.label for sample in kept}) < 2:
        raise InputError(
            f"{len(kept)} of {len(cohort)} labelled training samples of {cohort.name} can be used, "
            "and they do not cover two classes. Mend any that are named above, or add others."
        )
    return replace(cohort, samples=tuple(kept)), results
