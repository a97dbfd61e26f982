"""What every pipeline promises, and the closed table of those that exist."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.errors import InputError
from cardio_dl.kinds import KINDS

if TYPE_CHECKING:
    from cardio_dl.training.workspace import Workspace

_KINDS: dict[str, type["Pipeline"]] = {}


@dataclass
class Prediction:
    """A pipeline's answer for one sample."""

    # Class name to probability. Empty where the pipeline gives no verdict, as a segmenter does.
    probabilities: dict[str, float] = field(default_factory=dict)
    # Further columns of predictions.csv.
    measurements: dict[str, float] = field(default_factory=dict)
    # Arrays for reports and for enclosing pipelines; the pipeline defines their type.
    detail: Any = None
    # Rows of features.csv, where one sample has several, such as one for each key frame.
    features: list[dict[str, Any]] = field(default_factory=list)

    @property
    def label(self) -> str | None:
        return max(self.probabilities, key=self.probabilities.__getitem__, default=None)


@dataclass(kw_only=True)
class Pipeline(ABC):
    """A dataclass whose fields are its settings: plain values, or other pipelines.

    A subclass in the module `cardio_dl.pipelines.<kind>` is named `kind: <kind>` in config and in
    model.json. What it learns goes in attributes that are not fields.
    """

    # The kind of file that it reads: "echo", "doppler" or "ecg".
    modality: ClassVar[str] = "echo"
    # The module of `cardio_dl.report` whose `section(prediction)` draws one prediction.
    report: ClassVar[str | None] = None
    # Raise it when a change of code changes what `fit` learns, so that caches are not reused.
    revision: ClassVar[int] = 1

    def __init_subclass__(cls) -> None:
        _KINDS[cls.__module__] = cls

    def select(self, cohort: Cohort) -> Cohort:
        """The samples of a test cohort on which this pipeline is scored."""
        return cohort.where(lambda sample: sample.label)

    def learns_from(self, cohort: Cohort) -> Cohort:
        """The training samples that `fit` is given. Its cached result depends on no others."""
        return cohort

    def check(self, cohort: Cohort) -> None:  # noqa: B027
        """Raise `InputError` for a file or label that would fail later. It runs before training."""

    @abstractmethod
    def fit(self, cohort: Cohort, workspace: "Workspace") -> float | None:
        """Learn from all the training patients' samples. Returns the inner validation score."""

    @abstractmethod
    def predict(self, sample: Sample) -> Prediction:
        """Raises `Rejected` if the sample cannot be judged, `InputError` if it cannot be read."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learned into an existing folder, without pickle."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Read back what `save` wrote."""

    def segment(self, path: Path) -> np.ndarray:
        """The wall as 0 or 1, (frames, height, width), at the file's own size."""
        raise InputError("This model has no wall finder. Use echo-mi, or a trained segmenter.")

    def score(self, sample: Sample, prediction: Prediction) -> dict[str, float]:
        """Agreement with the sample's references other than its label, such as `iou`."""
        return {}

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray | None:
        """An RGB picture, (height, width, 3), by which a person can check the prediction."""
        return None

    def keeps(self) -> str:
        """For the card: what this part's saved state holds of single training samples."""
        held = [
            v
            for value in vars(self).values()
            for v in (value.values() if isinstance(value, dict) else [value])
        ]
        if not any(getattr(value, "keeps_rows", False) for value in held):
            return ""
        return (
            "Its head keeps training rows: the features and class of single training samples, "
            "without ids. Share it only where you could share such a table."
        )

    def parts(self) -> Iterator["Pipeline"]:
        """This pipeline, and all those nested in it."""
        yield self
        for item in fields(self):
            value = getattr(self, item.name)
            for part in value if isinstance(value, list | tuple) else [value]:
                if isinstance(part, Pipeline):
                    yield from part.parts()

    def spec(self) -> dict[str, Any]:
        """The settings as plain values, from which `build` makes the same pipeline."""
        settings = {item.name: _plain(getattr(self, item.name)) for item in fields(self)}
        return {"kind": type(self).__module__.rpartition(".")[2], **settings}


def save_part(part: Pipeline, folder: Path) -> None:
    """Save a nested pipeline in a new folder of its own."""
    folder.mkdir()
    part.save(folder)


def _plain(value: Any) -> Any:
    if isinstance(value, Pipeline):
        return value.spec()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def build(spec: Mapping[str, Any]) -> Pipeline:
    """Make the pipeline that `spec` describes. Only this package's own modules can be named."""
    kind = spec.get("kind")
    module = f"cardio_dl.{KINDS.get(str(kind))}.{kind}"
    if kind in KINDS:
        importlib.import_module(module)
    if module not in _KINDS:
        raise InputError(f"There is no pipeline of kind {kind!r}. See docs/architecture.md.")
    settings = {name: _built(value) for name, value in spec.items() if name != "kind"}
    if unknown := settings.keys() - {item.name for item in fields(_KINDS[module])}:
        raise InputError(f"The {kind} pipeline has no setting {min(unknown)!r}. Remove it.")
    return _KINDS[module](**settings)


def _built(value: Any) -> Any:
    if isinstance(value, Mapping) and "kind" in value:
        return build(value)
    return [_built(item) for item in value] if isinstance(value, list) else value
