"""What every pipeline promises, and how one is built from plain settings."""

import importlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cardio_dl.core.config import code_digest
from cardio_dl.core.storage import digest, read_json, write_json
from cardio_dl.errors import InputError, check_read
from cardio_dl.kinds import KINDS

if TYPE_CHECKING:
    from cardio_dl.cohorts.cohort import Cohort, Sample
    from cardio_dl.training.workspace import Workspace

_DEFINED: dict[str, type[Pipeline]] = {}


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
    # The echo view that was recognised, where the pipeline looks.
    view: str | None = None

    @property
    def label(self) -> str | None:
        return max(self.probabilities, key=self.probabilities.__getitem__, default=None)


@dataclass(kw_only=True)
class Pipeline:
    """A dataclass whose fields are its settings: plain values, or other pipelines.

    What it learns goes in attributes that are not fields. Unless a subclass does otherwise, its
    nested pipelines are fitted, saved and loaded with it, and the first of them finds the wall.
    """

    # Its name in config and in model.json: a key of `KINDS`, or a user's class by its import path.
    kind: ClassVar[str]
    # The subject whose files it reads, and whether that subject's report draws its predictions.
    modality: ClassVar[str] = "echo"
    drawn: ClassVar[bool] = False
    # Whether it knows an echo's view, so that no enclosing pipeline need look at the picture.
    knows_view: ClassVar[bool] = False
    # Attributes that `fit` sets to plain values. Each is saved as a JSON file of its name.
    learned: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        package, _, module = cls.__module__.rpartition(".")
        ours = package == f"cardio_dl.{KINDS.get(module)}"
        cls.kind = module if ours else f"{cls.__module__}.{cls.__name__}"
        _DEFINED[cls.kind] = cls

    def select(self, cohort: Cohort) -> Cohort:
        """The samples of a test cohort on which this pipeline is scored."""
        return cohort.where(lambda sample: sample.label)

    def learns_from(self, cohort: Cohort) -> Cohort:
        """The training samples that `fit` is given. Its cached result depends on no others."""
        return cohort

    def check(self, cohort: Cohort) -> None:
        """Raise `InputError` for a file that would fail later. It runs before any other work."""

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        """Learn from all the training patients' samples. Returns the inner validation score."""
        score = None
        for name, part in self.nested().items():
            vars(self)[name], score = workspace.fitted(part, cohort)
        return score

    def predict(self, sample: Sample) -> Prediction:
        """Raises `Rejected` if the sample cannot be judged, `InputError` if it cannot be read."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        """Write what was learned into an existing folder, without pickle."""
        for name, part in self.nested().items():
            (folder / name).mkdir()
            part.save(folder / name)
        for name in self.learned:
            write_json(folder / f"{name}.json", getattr(self, name))

    def load(self, folder: Path) -> None:
        """Read back what `save` wrote."""
        for name, part in self.nested().items():
            part.load(folder / name)
        for name in self.learned:
            setattr(self, name, read_json(folder / f"{name}.json"))

    def use_device(self, device: str) -> None:
        """Run this part's own network on that torch device, if it has one."""

    def segment(self, path: Path) -> dict[str, Any]:
        """`wall` and other structures as 0 or 1, (frames, height, width), at the file's own size.

        Anything else in the result, such as `view`, is a column of the file's row.
        """
        for part in self.nested().values():
            return part.segment(path)
        raise InputError("This model has no wall finder. Use echo-mi, or a trained segmenter.")

    def score(self, sample: Sample, prediction: Prediction) -> dict[str, float]:
        """Agreement with the sample's references other than its label, such as `iou`."""
        return next((part.score(sample, prediction) for part in self.nested().values()), {})

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray | None:
        """An RGB picture, (height, width, 3), by which a person can check the prediction."""
        if hasattr(prediction.detail, "picture"):
            return prediction.detail.picture()
        return next((part.overlay(sample, prediction) for part in self.nested().values()), None)

    def keeps(self) -> str:
        """For the card: what this part's saved state holds of single training samples."""
        return ""

    def task(self) -> tuple[Any, ...]:
        """Equal for two pipelines if one can take over what the other learned."""
        return (self.kind,)

    def nested(self) -> dict[str, Pipeline]:
        """The pipelines directly within this one, by the names of their folders."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Pipeline)}

    def parts(self) -> Iterator[Pipeline]:
        """This pipeline, and all those nested in it."""
        yield self
        for part in self.nested().values():
            yield from part.parts()

    def trainings(self) -> list[dict[str, Any]]:
        """The groups of each network that it trains."""
        return [groups for part in self.parts() if (groups := getattr(part, "training", None))]

    def spec(self, without: Collection[str] = ()) -> dict[str, Any]:
        """The settings as plain values, from which `build` makes the same pipeline."""

        def plain(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {key: plain(item) for key, item in value.items() if key not in without}
            return value.spec(without) if isinstance(value, Pipeline) else value

        settings = {item.name: vars(self)[item.name] for item in fields(self) if item.init}
        return plain({"kind": self.kind} | settings)

    def fingerprint(self) -> str:
        """Changes with all but a head that its cached results can depend on."""
        graphs = [g.digest for part in self.parts() for g in getattr(part, "graphs", {}).values()]
        return digest([spec := self.spec(without=["head"]), code_digest(spec), graphs])


def build(spec: Mapping[str, Any]) -> Pipeline:
    """Make the pipeline that `spec` describes. Only this package's own modules are imported."""
    if (kind := spec.get("kind")) in KINDS:
        importlib.import_module(f"cardio_dl.{KINDS[kind]}.{kind}")
    if kind not in _DEFINED:
        raise InputError(
            f"There is no pipeline of kind {kind!r}. If it is your own, import its module first."
        )
    known = [item.name for item in fields(_DEFINED[kind]) if item.init]
    check_read(spec, ["kind", *known], f"the {kind} pipeline's ")
    nested = {n: build(v) for n, v in spec.items() if isinstance(v, Mapping) and "kind" in v}
    return _DEFINED[kind](**{name: spec[name] for name in known if name in spec} | nested)
