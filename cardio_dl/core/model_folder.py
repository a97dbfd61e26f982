"""Model folders: model.json, the learned state, and a card. Loading one runs no code of its own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any

from cardio_dl import __version__
from cardio_dl.core.folders import list_files
from cardio_dl.core.pipeline import Pipeline, build
from cardio_dl.core.storage import atomic, bytes_digest, digest, file_digest, read_json, write_json
from cardio_dl.errors import InputError

if TYPE_CHECKING:
    from cardio_dl.cohorts.cohort import Cohort, Sample

FORMAT = 2
SHIPPED = Path(__file__).parent.parent / "pretrained"
# In a run's folder, beside its model: the dataset's name, and the training patients' ids.
TRAINING_PATIENTS = "training_patients.json"
# Settings that stay with the run, since they can hold paths and no model reads them.
_OF_THE_RUN = ("callbacks", "datamodule", "finder", "init_from", "trainer")
# The key under which an ONNX graph names another file that holds its weights.
_EXTERNAL_DATA = re.compile(rb"[\x00\x08]location\x12")


@dataclass(frozen=True)
class Model:
    pipeline: Pipeline
    classes: tuple[str, ...]
    simulated: bool
    # Digests of the training patients' ids. Those can be guessed, so only a run keeps them.
    patients: frozenset[str] = frozenset()
    # Digests of the training files, which cannot.
    digests: frozenset[str] = frozenset()
    card: str = ""
    # Of the folder that it was loaded from.
    checksum: str = ""

    @classmethod
    def of(cls, pipeline: Pipeline, cohort: Cohort, score: float | None) -> Model:
        """`pipeline`, which was fitted on `cohort` with the inner validation `score`."""
        kinds = " > ".join(f"`{part.kind}`" for part in pipeline.parts())
        patients = len({sample.patient for sample in cohort})
        origin = " All of them are simulated." if cohort.simulated else ""
        card = (
            "# Model card\n\nResearch software, not a medical device: do not use it for diagnosis."
            f"\n\n- Pipeline: {kinds}. Its settings are in model.json.\n"
            f"- Classes: {', '.join(cohort.classes)}.\n"
            f"- Trained on `{cohort.name}`: {len(cohort)} samples of {patients} patients.{origin}\n"
            f"- Data credit and licence: {cohort.credit or 'not stated'}\n"
            f"- Inner validation score: {'none' if score is None else f'{score:.3f}'}. It is not a "
            "test score; cross-validate for that.\n"
        )
        files = {file_digest(part.path) for sample in cohort for part in sample.recordings}
        for base in origins(pipeline):
            files |= base.digests
            quoted = indent(base.card, "> ")
            card += f"\nIt started from a model whose licence applies too:\n\n{quoted}"
        return cls(pipeline, cohort.classes, cohort.simulated, digests=frozenset(files), card=card)

    def trained_on(self, cohort: Cohort) -> list[Sample]:
        """The samples of `cohort` whose patient, or whose very file, this model learned from."""
        return [
            sample
            for sample in cohort
            if digest([cohort.name, sample.patient]) in self.patients
            or any(file_digest(part.path) in self.digests for part in sample.recordings)
        ]

    def save(self, folder: Path) -> None:
        """Write a folder to share: it holds no patient's picture, trace, id or file name."""
        with atomic(folder) as draft:
            (draft / "state").mkdir(parents=True)
            self.pipeline.save(draft / "state")
            files = sorted(path for path in draft.rglob("*") if path.is_file())
            description = {
                "format": FORMAT,
                "written_by": f"cardio-dl {__version__}",
                "classes": self.classes,
                "simulated": self.simulated,
                "pipeline": self.pipeline.spec(without=_OF_THE_RUN),
                "files": {path.relative_to(draft).as_posix(): file_digest(path) for path in files},
                "digests": sorted(self.digests),
            }
            write_json(draft / "model.json", description)
            write_json(draft / "checksum.json", digest(read_json(draft / "model.json")))
            notes = dict.fromkeys(part.keeps() for part in self.pipeline.parts())
            kept = "".join(f"\n{note}\n" for note in notes if note and note not in self.card)
            (draft / "README.md").write_text(self.card + kept, encoding="utf-8")


def model_file(name: str | Path) -> Path:
    """The model.json of a model, a run or a shipped model. Or else a .ckpt file."""
    shipped = {folder.name: folder for folder in sorted(SHIPPED.glob("*/"))}
    path = shipped.get(str(name), Path(name).expanduser())
    for file in (path / "model" / "model.json", path / "model.json", path):
        if file.is_file() and file.name.endswith(("model.json", ".ckpt")):
            return file
    raise InputError(
        f"{name} is not a model: it holds no model.json. Give a run's model folder, "
        f"or one of: {', '.join(shipped)}."
    )


def load_model(name: str | Path) -> Model:
    """Open a model folder, a run's folder, or a shipped model such as "echo-mi"."""
    if (file := model_file(name)).suffix == ".ckpt":
        raise InputError(f"{name} is a checkpoint. Give its run's folder.")
    try:
        return _open(file.parent, read_json(file))
    except Exception as error:
        damage = f"It is damaged ({type(error).__name__}: {error}). Copy or train it again."
        reason = error if isinstance(error, InputError) else damage
        raise InputError(f"The model in {file.parent} cannot be used. {reason}") from error


def origins(pipeline: Pipeline) -> list[Model]:
    """The models that its networks start from. A checkpoint stands for its run's model."""
    sources = (groups.get("init_from") for groups in pipeline.trainings())
    files = {model_file(source).resolve() for source in filter(None, sources)}
    runs = (run for file in files if file.suffix == ".ckpt" for run in file.parents[:3])
    files |= {run / "model" / "model.json" for run in runs}
    return [load_model(f.parent) for f in sorted(files) if f.suffix == ".json" and f.exists()]


def counterpart[P: Pipeline](pipeline: P) -> P | None:
    """The fitted part with the same task, in a model that its networks start from."""
    sources = dict.fromkeys(groups.get("init_from") for groups in pipeline.trainings())
    models = (load_model(one) for one in sources if one and model_file(one).suffix == ".json")
    parts: Any = (part for model in models for part in model.pipeline.parts())
    return next((part for part in parts if part.task() == pipeline.task()), None)


def _open(folder: Path, description: Mapping[str, Any]) -> Model:
    if description["format"] > FORMAT:
        raise InputError(f"It has the newer format {description['format']}. Upgrade cardio-dl.")
    _check_files(folder, description["files"])
    spec = description["pipeline"]
    pipeline = build(_from_format_1(spec) if description["format"] == 1 else spec)
    checksum = folder / "checksum.json"
    if checksum.is_file() and read_json(checksum) != digest(description):
        raise ValueError("model.json is not as it was saved")
    pipeline.load(folder / "state")
    # Format 1 kept the patients' digests in the model itself.
    patients, card = set(description.get("patients", ())), folder / "README.md"
    if (listed := folder.resolve().parent / TRAINING_PATIENTS).is_file():
        patients |= {digest([data, one]) for data, ids in read_json(listed).items() for one in ids}
    return Model(
        pipeline,
        tuple(description["classes"]),
        bool(description["simulated"]),
        frozenset(patients),
        frozenset(description["digests"]),
        card.read_text("utf-8", "replace") if card.is_file() else "",
        digest(description),
    )


def _from_format_1(spec: Any) -> Any:
    """Format 1 had a network and its training in `model`, and its inputs in `model.recipe`."""

    def training(model: dict[str, Any]) -> dict[str, Any]:
        inputs = model.get("recipe", {}).items()
        shown = {key: value for key, value in inputs if key in ("size", "zoom", "keep_layout")}
        return {"model": model, "inputs": shown}

    if not isinstance(spec, dict) or "kind" not in spec:
        return spec
    spec = {name: _from_format_1(value) for name, value in spec.items()}
    if spec["kind"] == "tracking":
        # The beat now sets the sampling.
        spec.pop("rate", None)
    if spec["kind"] == "mi_segments":
        # What its heads learned as EF keeps its definition under this name.
        spec["overall"] = [n.replace("ejection_fraction", "wall_emptying") for n in spec["overall"]]
    if "segmenters" in spec:
        spec["segmenters"] = {name: training(model) for name, model in spec["segmenters"].items()}
    if "model" in spec:
        spec["training"] = training(spec.pop("model"))
    return spec


def _check_files(folder: Path, digests: Mapping[str, str]) -> None:
    """The state is exactly the files that were saved, and leads nowhere else."""
    listed = {folder / name: content for name, content in digests.items()}
    for path in {*listed, folder / "state", *(folder / "state").rglob("*")}:
        if not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path} lies outside it. Copy the folder with its files, not links.")
    if added := set(list_files(folder / "state")) - listed.keys():
        raise ValueError(f"{min(added).name} was not saved with it")
    for path, content in listed.items():
        if not path.is_file() or content not in _digests(path):
            raise ValueError(f"{path.name} is missing, or not as it was saved")
        if path.suffix == ".onnx" and _EXTERNAL_DATA.search(path.read_bytes()):
            raise InputError(f"{path.name} takes its weights from a file outside it.")


def _digests(path: Path) -> set[str]:
    """Git may give a text file either kind of line end."""
    if path.suffix != ".json":
        return {file_digest(path)}
    lines = path.read_bytes().replace(b"\r\n", b"\n")
    return {bytes_digest(lines), bytes_digest(lines.replace(b"\n", b"\r\n"))}
