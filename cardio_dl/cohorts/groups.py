"""Which samples belong together: those of one patient, one `group` or one copied file."""

from collections import defaultdict
from pathlib import Path

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.storage import file_digest


def group_names(cohort: Cohort) -> list[str]:
    """For each sample, a name shared by all the samples that no split may part from it.

    Samples are joined by their patient, their `group`, and files that are copies of each other.
    Samples that are rows of one and the same file are not copies.
    """
    from scipy.cluster.hierarchy import DisjointSet

    patients = DisjointSet(sample.patient for sample in cohort)
    groups, files = dict[str, str](), dict[str, tuple[Path, str]]()
    for sample in cohort:
        if sample.group:
            patients.merge(sample.patient, groups.setdefault(sample.group, sample.patient))
        for part in sample.recordings:
            path, owner = files.setdefault(file_digest(part.path), (part.path, sample.patient))
            if path != part.path:
                patients.merge(sample.patient, owner)
    names = {patient: name for own in patients.subsets() for name in [min(own)] for patient in own}
    return [names[sample.patient] for sample in cohort]


def grouped(cohort: Cohort) -> list[list[Sample]]:
    """The samples of each of those names."""
    groups = defaultdict(list)
    for name, sample in zip(group_names(cohort), cohort):
        groups[name].append(sample)
    return list(groups.values())
