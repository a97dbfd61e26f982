"""Which samples belong together: those of one patient, one `group` or one copied file."""

from collections import Counter, defaultdict
from pathlib import Path

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.storage import file_digest


def group_names(cohort: Cohort) -> list[str]:
    """For each sample, a name shared by all the samples that no split may part from it.

    Samples are joined by their patient, their `group`, and files that are copies of each other.
    Samples that are rows of one and the same file are not copies.
    """
    leader = {sample.patient: sample.patient for sample in cohort}

    def find(patient: str) -> str:
        while leader[patient] != patient:
            patient = leader[patient]
        return patient

    copies = _copies({part.path for sample in cohort for part in sample.recordings})
    first_with: dict[tuple[str, str], str] = {}
    for sample in cohort:
        links = [("content", copies[p.path]) for p in sample.recordings if p.path in copies]
        for link in links + ([("group", sample.group)] if sample.group else []):
            one, other = sorted(map(find, (sample.patient, first_with.get(link, sample.patient))))
            leader[other] = first_with[link] = one
    return [find(sample.patient) for sample in cohort]


def _copies(paths: set[Path]) -> dict[Path, str]:
    """The digests of the files that have a twin. Only files of equal size are read."""
    sizes = {path: path.stat().st_size for path in paths}
    of_size = Counter(sizes.values())
    digests = {path: file_digest(path) for path in paths if of_size[sizes[path]] > 1}
    of_digest = Counter(digests.values())
    return {path: name for path, name in digests.items() if of_digest[name] > 1}


def grouped(cohort: Cohort) -> list[list[Sample]]:
    """The samples of each of those names."""
    groups = defaultdict(list)
    for name, sample in zip(group_names(cohort), cohort):
        groups[name].append(sample)
    return list(groups.values())
