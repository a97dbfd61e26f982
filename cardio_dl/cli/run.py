"""A run's folder: its name, its lock, and the files that describe and finish it."""

import logging
import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from cardio_dl import __version__
from cardio_dl.cli.config import PATH_KEYS
from cardio_dl.cli.process import explained
from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.config import code_digest
from cardio_dl.core.model_folder import TRAINING_PATIENTS
from cardio_dl.core.pipeline import Pipeline
from cardio_dl.core.storage import atomic, digest, locked, read_json, write_json
from cardio_dl.evaluation.metrics import summarise
from cardio_dl.evaluation.outcomes import patient_rows
from cardio_dl.evaluation.runs import BEFORE
from cardio_dl.io.tables import write_csv
from cardio_dl.training.workspace import COSMETIC, Workspace

log = logging.getLogger(__name__)

# These say where or how a run is kept, so they are no part of its name.
_UNNAMED = "|".join(
    [
        *PATH_KEYS,
        r"experiment|fold|validation_folds|logger[\w.]*",
        *(rf"[\w.]+\.{key}" for key in COSMETIC),
    ]
)
_LIBRARIES = (
    "torch torchvision lightning timm segmentation-models-pytorch scikit-learn numpy scipy "
    "onnxruntime opencv-python-headless av pydicom hydra-core"
)


@dataclass(frozen=True)
class Run:
    folder: Path
    config: dict[str, Any]
    # The content of run.json.
    description: dict[str, Any]

    @classmethod
    def of(
        cls,
        config: dict[str, Any],
        experiment: str,
        overrides: list[str],
        pipeline: Pipeline,
        cohort: Cohort,
        workspace: Workspace,
        split: str,
        folds: int,
    ) -> Run:
        changes = (one.lstrip("+") for one in overrides)
        named = sorted(one for one in changes if not re.match(f"({_UNNAMED})=", one))
        named += ["adapted"] * any(re.match(r"\+*init_from=(?!null)", one) for one in overrides)
        settings = digest([workspace.key_of(pipeline, cohort), split])[:8]
        gpu = workspace.device == "cuda" and sys.modules["torch"].cuda.get_device_name()
        found = (one for name in _LIBRARIES.split() for one in metadata.distributions(name=name))
        description = {
            "format": 3,
            "experiment": experiment,
            "name": " ".join([experiment, *named]),
            "settings": settings,
            "data": cohort.name,
            "simulated": cohort.simulated,
            "classes": cohort.classes,
            "split": split,
            "fold": config["fold"],
            "folds": folds,
            "seed": config["seed"],
            "code": {"version": __version__, "digest": code_digest()},
            "libraries": {"python": platform.python_version()} | {d.name: d.version for d in found},
            "device": f"{workspace.devices} x {gpu or workspace.device} ({platform.machine()})",
        }
        # The hash alone identifies the settings, however a command spelled them.
        parent, stem = workspace.cache.parent / experiment, re.sub(r"[^\w.]+", "-", " ".join(named))
        with locked(parent):
            folder = next(
                parent.glob(f"*{settings}"), parent / f"{stem[:80]}-{settings}".lstrip("-")
            )
            folder.mkdir(exist_ok=True)
        return cls(folder / f"fold{config['fold']}", config, description)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder against other copies of the job, and leave in it why the job failed."""
        with locked(self.folder):
            try:
                (self.folder / "error.txt").unlink(missing_ok=True)
                yield
            except Exception as error:
                with suppress(OSError), atomic(self.folder / "error.txt") as draft:
                    message = explained(error) or f"{type(error).__name__}: {error}"
                    draft.write_text(f"{message}\n", encoding="utf-8", errors="backslashreplace")
                raise

    def start(self) -> bool:
        """Say what was asked for, unless the run is finished."""
        finished = (self.folder / "metrics.json").exists()
        title = "{name}, fold {fold}".format(**self.description)
        log.info("Already finished: %s." if finished else "Training %s.", title)
        if not finished:
            write_json(self.folder / "run.json", self.description)
            with atomic(self.folder / "config.yaml") as draft:
                draft.write_text(yaml.safe_dump(self.config, sort_keys=False), encoding="utf-8")
        return not finished

    def finish(
        self, training: Cohort, rows: list[Any], score: float | None, networks: dict[str, Path]
    ) -> None:
        """metrics.json is written last, and marks the run as finished."""
        for name, source in networks.items():
            shutil.copytree(source / "logs", self.folder / "logs" / name, dirs_exist_ok=True)
            with atomic(self.folder / "checkpoints" / (name * (len(networks) > 1))) as draft:
                shutil.copytree(source / "checkpoints", draft, copy_function=_link)
        patients = sorted({sample.patient for sample in training})
        write_json(self.folder / TRAINING_PATIENTS, {training.name: patients})
        scores = summarise(rows, training.classes) if rows else {}
        if "patient_accuracy" in scores:
            write_csv(self.folder / "patients.csv", patient_rows(rows, training.classes))
        write_json(self.folder / "metrics.json", scores | {"inner_score": score})

    def record(self, facts: dict[str, Any]) -> None:
        """Add to run.json what is known only once the model is fitted."""
        write_json(self.folder / "run.json", self.description | facts)

    def report(self) -> float | None:
        """Print the headline scores, and return the inner one."""
        metrics = read_json(self.folder / "metrics.json")
        before = read_json(file) if (file := self.folder / BEFORE / "metrics.json").exists() else {}
        shown = [
            f"{name} {metrics[name]:.3f}"
            + (f" (before: {before[name]:.3f})" if name in before else "")
            for name in ("iou", "accuracy", "auc")
            if name in metrics
        ]
        origin = " (simulated)" * self.description["simulated"]
        log.info("%s%s: %s", ", ".join(shown) or "Trained", origin, self.folder)
        return metrics["inner_score"]


def _link(source: str, target: str) -> None:
    """Runs that share a network share its checkpoints' disk space, where the disk allows."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
