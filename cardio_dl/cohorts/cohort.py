"""A cohort: the table of samples that every dataset returns and every pipeline takes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cardio_dl.core.storage import digest

MI_CLASSES = ("mi", "non_mi")


@dataclass(frozen=True)
class Sample:
    """One recording or sheet, with what is known about it."""

    id: str
    patient: str
    path: Path
    label: str | None = None
    view: str | None = None
    # `Segment.key` to whether that segment is infarcted.
    segments: Mapping[str, bool] = field(default_factory=dict)
    # Yes-or-no targets beside the label, which can overlap, by the names of their columns.
    findings: Mapping[str, bool] = field(default_factory=dict)
    # Reference wall masks, one for each frame of `cycle`, or for every frame without one.
    mask: Path | None = None
    # The first and last frame of one beat, counted from 0. Both ends belong to it.
    cycle: tuple[int, int] | None = None
    # Samples of one group share a fold, even where their patients differ.
    group: str | None = None
    # The test fold that the dataset's authors assigned.
    fold: int | None = None
    # Plain values that only some datasets have, such as `reference_frame`.
    extras: Mapping[str, Any] = field(default_factory=dict)
    # A two-view study holds its A4C and A2C recordings here.
    parts: tuple[Sample, ...] = ()

    @classmethod
    def of(cls, path: Path, view: str | None = None) -> Sample:
        """A bare file, as `predict` gets it."""
        return cls(id=path.name, patient=path.name, path=path, view=view)

    @property
    def recordings(self) -> tuple[Sample, ...]:
        return self.parts or (self,)

    def fingerprint(self) -> str:
        """Changes with any label or file content, but not with where the files lie."""
        return digest(vars(self))


@dataclass(frozen=True)
class Cohort:
    name: str
    samples: tuple[Sample, ...]
    classes: tuple[str, ...] = MI_CLASSES
    # Who made and labelled the data, and its licence. It goes on the model card.
    credit: str = ""
    simulated: bool = False

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def __len__(self) -> int:
        return len(self.samples)

    def where(self, keep: Callable[[Sample], object]) -> Cohort:
        return replace(self, samples=tuple(filter(keep, self.samples)))

    def fingerprint(self) -> str:
        return digest([self.classes, self.samples])
