"""Stratified splits that keep a patient, and every copy of a recording, on one side."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.groups import grouped
from cardio_dl.core.storage import build_once, digest, read_json, write_json
from cardio_dl.errors import InputError, check_choice, check_range, check_read, decoding

NEVER_TESTED = -1


@dataclass(frozen=True)
class Split:
    """The `split.*` settings."""

    folds: int = 5
    seed: int = 0
    # The share of patients in a single test set, which is fold 0.
    holdout: float | None = None
    # "sample" ignores patients and copies. It leaks, and exists to measure by how much.
    by: str = "patient"
    # Use the folds that the dataset's authors assigned.
    published: bool = False
    # A saved split to use in place of a new one.
    file: str | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Split:
        check_read(settings, [item.name for item in fields(cls)], "split.")
        split = cls(**settings)
        check_range("split.folds", split.folds, 2, 100_000)
        share = split.holdout
        if share is not None and not (isinstance(share, float) and 0 < share < 1):
            raise InputError(f"split.holdout={share} must lie between 0 and 1, such as 0.2.")
        check_choice("split.by", split.by, ("patient", "sample"))
        return split

    def unit(self, sample: Sample) -> str:
        """The name under which a sample's fold is saved."""
        return sample.id if self.by == "sample" else sample.patient


def train_test(
    cohort: Cohort, settings: Mapping[str, Any], fold: int | str, folder: Path | None
) -> tuple[Cohort, Cohort, str]:
    """The training and test samples of a fold, and an id that equal splits share.

    With a `folder`, the split is saved in its splits/ and reused for the same patients and
    settings, whatever becomes of their labels and files. `fold="all"` tests nobody.
    """
    split = Split.of(settings)
    if fold == "all":
        return cohort, cohort.where(lambda _: False), "all"
    folds = _assignment(cohort, split, folder)
    count = max(folds.values()) + 1
    if type(fold) is not int or not 0 <= fold < count:
        choices = ", ".join(map(str, range(count)))
        raise InputError(f"There is no fold {fold}. Choose from {choices} or all.")
    test = cohort.where(lambda sample: folds[split.unit(sample)] == fold)
    if not test.samples:
        raise InputError(f"Fold {fold} of {count} has none of these patients. Choose another.")
    return cohort.where(lambda sample: folds[split.unit(sample)] != fold), test, digest(folds)


def fold_count(cohort: Cohort, settings: Mapping[str, Any], folder: Path) -> int:
    """How many test folds the split has."""
    return max(_assignment(cohort, Split.of(settings), folder).values()) + 1


def inner_split(cohort: Cohort, fraction: float, seed: int) -> tuple[Cohort, Cohort]:
    """Training and validation samples, with about `fraction` of the patients in validation."""
    if not fraction:
        return cohort, cohort.where(lambda _: False)
    groups = grouped(cohort)
    if len(groups) < 2:
        raise InputError(f"Validation needs 2 training patients or more; {_census(groups)}.")
    held = {sample.patient for group in _held_out(groups, fraction, seed) for sample in group}
    return cohort.where(lambda s: s.patient not in held), cohort.where(lambda s: s.patient in held)


def _strata(groups: list[list[Sample]], seed: int) -> list[list[list[Sample]]]:
    """Groups by their labels. Within a stratum, alike groups are neighbours, in seeded order."""

    def place(group: list[Sample]) -> tuple[Any, ...]:
        views = sorted({(sample.view or "", sample.label or "") for sample in group})
        patients = {sample.patient for sample in group}
        lot = digest([seed, min(patients), min(sample.id for sample in group)])
        return -len(patients), views, any(sample.mask for sample in group), lot

    strata = defaultdict(list)
    for group in sorted(groups, key=place):
        strata[tuple(sorted({sample.label or "" for sample in group}))].append(group)
    return [strata[labels] for labels in sorted(strata)]


def _held_out(groups: list[list[Sample]], fraction: float, seed: int) -> list[list[Sample]]:
    """Evenly spaced groups of each stratum, never all of one; at least one in all."""
    strata = _strata(groups, seed)
    held: list[list[Sample]] = []
    seen = 0
    for stratum in strata:
        seen += len(stratum)
        count = min(round(seen * fraction) - len(held), len(stratum) - 1)
        held += [stratum[int((index + 0.5) * len(stratum) / count)] for index in range(count)]
    return held or [max(strata, key=len)[0]]


def _per_class(groups: Iterable[list[Sample]]) -> Counter[str]:
    return Counter(label for group in groups for label in {s.label for s in group if s.label})


def _census(groups: list[list[Sample]]) -> str:
    classes = ", ".join(f"{count} {name}" for name, count in sorted(_per_class(groups).items()))
    return f"there are {len(groups)} ({classes or 'unlabelled'}), counting copies as one"


def _require(groups: list[list[Sample]], folds: int) -> None:
    if len(groups) < folds or min(_per_class(groups).values(), default=2) < 2:
        raise InputError(
            f"Too few patients to split: {folds} are needed, with 2 of each class, and "
            f"{_census(groups)}. Add patients, lower split.folds, or train on everyone with "
            "fold=all."
        )


def _draw(cohort: Cohort, split: Split) -> dict[str, int]:
    groups = [[sample] for sample in cohort] if split.by == "sample" else grouped(cohort)
    _require(groups, 2 if split.holdout else split.folds)
    folds = {split.unit(sample): NEVER_TESTED for sample in cohort}
    if split.holdout:
        tested = [(0, group) for group in _held_out(groups, split.holdout, split.seed)]
    else:
        ordered = [group for stratum in _strata(groups, split.seed) for group in stratum]
        tested = [(index % split.folds, group) for index, group in enumerate(ordered)]
    return folds | {split.unit(sample): fold for fold, group in tested for sample in group}


def _assignment(cohort: Cohort, split: Split, folder: Path | None) -> dict[str, int]:
    """Each patient's test fold."""
    if split.published:
        folds = {split.unit(s): s.fold for s in cohort if s.fold is not None}
        if not folds:
            raise InputError(f"{cohort.name} has no folds of its own. Remove split.published.")
        folds = {split.unit(sample): NEVER_TESTED for sample in cohort} | folds
        _check_groups(cohort, split, folds, cohort.name, "Give them one fold.")
        return folds

    units = sorted({split.unit(sample) for sample in cohort})
    if split.file:
        path = Path(split.file).expanduser()
    elif folder is None:
        return _draw(cohort, split)
    else:
        path = folder / "splits" / f"{cohort.name}-{digest([asdict(split), units])}.json"
        build_once(path, lambda draft: write_json(draft, _draw(cohort, split)))
    with decoding(path, "a saved split", "Use a file from an output's splits folder."):
        folds = {name: int(fold) for name, fold in read_json(path).items()}
    if absent := [unit for unit in units if unit not in folds]:
        raise InputError(
            f"{path} gives no fold for {len(absent)} of these patients, such as {absent[0]}. "
            "Add them, or leave out split.file."
        )
    remedy = "Give them one fold." if split.file else "Delete that file to draw a new split."
    _check_groups(cohort, split, folds, str(path), remedy)
    return folds


def _check_groups(
    cohort: Cohort, split: Split, folds: Mapping[str, int], source: str, remedy: str
) -> None:
    for group in grouped(cohort) if split.by == "patient" else ():
        if len({folds[sample.patient] for sample in group}) > 1:
            names = ", ".join(sorted({sample.patient for sample in group}))
            raise InputError(
                f"{source} puts patients {names} in different folds, though they share data. "
                + remedy
            )
