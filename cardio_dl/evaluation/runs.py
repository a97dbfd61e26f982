"""Finding runs, and pooling the folds of each configuration."""

import csv
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import yaml

from cardio_dl.core.folders import list_files
from cardio_dl.core.storage import read_json
from cardio_dl.errors import InputError
from cardio_dl.evaluation.outcomes import Outcomes, Row
from cardio_dl.io.tables import read_csv

# In a run's folder: its training patients, each predicted by a model fitted without them.
VALIDATION = "validation.csv"
# In a run's folder, and a key of its run.json: the scores of the model that the run started from.
BEFORE = "before"
_DESCRIBED = ("name", "settings", "data", "simulated", "classes", "split", "fold", "folds")


@dataclass(frozen=True)
class Experiment:
    """The test predictions of one configuration."""

    name: str
    data: str
    simulated: bool
    classes: tuple[str, ...]
    # Rows of predictions.csv, each with its `fold` and the `folder` that holds its overlays.
    rows: tuple[Row, ...]
    split: str = ""
    folds: tuple[int, ...] = ()
    missing: tuple[int, ...] = ()
    # Split by sample, so that a test patient may have been trained on.
    leaky: bool = False
    # Each finished fold's run.json with its `folder`, and the first one's config.yaml.
    runs: tuple[Row, ...] = ()
    config: Row = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.name + " (simulated)" * self.simulated + " (leaky split)" * self.leaky


def find_experiments(root: Path) -> tuple[list[Experiment], list[str]]:
    """Every configuration at any depth under `root`, and notes on what is missing from them."""
    if not root.is_dir():
        raise InputError(f"runs={root} is not a folder. Give the `output` folder of train.py.")
    configurations = defaultdict(list)
    # Links can lead to one run by several paths.
    files = {f.resolve(): f for f in list_files(root, ["run.json"]) if f.name == "run.json"}
    for run in (_read(file.parent) for file in files.values()):
        if run["fold"] != "all":
            configurations[run.get("experiment"), run["settings"]].append(run)
    experiments = [_pooled(runs) for runs in configurations.values()]
    _check_splits(experiments)
    times = Counter(experiment.name for experiment in experiments)
    experiments = [
        replace(one, name=f"{one.name} [{settings}]") if times[one.name] > 1 else one
        for one, (_, settings) in zip(experiments, configurations)
    ]
    notes = [
        f"{one.name}: missing fold{'s' * (len(one.missing) > 1)} {_listed(one.missing)}."
        for one in experiments
        if one.missing
    ]
    for run in (run for runs in configurations.values() for run in runs if run["rows"] is None):
        if (error := run["folder"] / "error.txt").is_file():
            message = " ".join(error.read_text(encoding="utf-8", errors="replace").split())
            notes.append(f"{run['name']}, fold {run['fold']}, failed: {message}")
    if not (finished := [experiment for experiment in experiments if experiment.rows]):
        remedy = "Train some folds with that folder as `output`; fold=all has no test patients."
        raise InputError(" ".join([f"{root} holds no finished test fold.", *notes, remedy]))
    return finished, notes


def _listed(folds: tuple[int, ...]) -> str:
    return ", ".join(map(str, folds))


def _read(folder: Path) -> dict[str, Any]:
    """What run.json says, with the run's `folder` and, once it is finished, its `rows`."""
    try:
        described = read_json(folder / "run.json")
        run = described | {key: described[key] for key in _DESCRIBED}
        run |= {"experiment": described.get("experiment"), "folder": folder, "rows": None}
        if (folder / "metrics.json").exists() and run["fold"] != "all":
            place = {"fold": run["fold"], "folder": folder}
            run["rows"] = [row | place for row in read_csv(folder / "predictions.csv")]
            # Parsing now lets a bad cell be blamed on its run.
            Outcomes.of(run["rows"], run["classes"])
            scored = read_json(folder / "metrics.json").get("samples", 0)
            if len(run["rows"]) < scored:
                raise ValueError(f"predictions.csv has {len(run['rows'])} of its {scored} rows")
    except (OSError, ValueError, KeyError, TypeError, csv.Error) as error:
        raise InputError(
            f"The run in {folder} is damaged ({type(error).__name__}: {error}). "
            "Delete that folder and train its fold again."
        ) from error
    return run


def _config(folder: Path) -> Row:
    try:
        return dict(yaml.safe_load((folder / "config.yaml").read_bytes()))
    except OSError, ValueError, TypeError, yaml.YAMLError:
        return {}


def _pooled(runs: list[dict[str, Any]]) -> Experiment:
    first = runs[0]
    for run in runs:
        if run["split"] != first["split"]:
            raise InputError(
                f"{first['folder']} and {run['folder']} come from different splits, and cannot be "
                "pooled. Train one of them again, or move it away."
            )
    config = _config(first["folder"].parent if BEFORE in first else first["folder"])
    leaky = config.get("split", {}).get("by") == "sample"
    finished = sorted((run for run in runs if run["rows"] is not None), key=lambda r: r["fold"])
    rows = tuple(row for run in finished for row in run["rows"])
    tested: dict[str, Row] = {}
    samples: dict[str, Row] = {}
    for row in rows:
        again = samples.setdefault(row["id"], row)
        if again is not row or (
            not leaky
            and (again := tested.setdefault(row["patient"], row))["folder"] != row["folder"]
        ):
            raise InputError(
                f"Patient {row['patient']} is repeated: tested in {again['folder']} and again in "
                f"{row['folder']}. Move the copy away, or train that fold again."
            )
    folds = tuple(run["fold"] for run in finished)
    missing = tuple(fold for fold in range(first["folds"]) if fold not in folds)
    described = first["name"], first["data"], first["simulated"], tuple(first["classes"])
    return Experiment(
        *described, rows, first["split"], folds, missing, leaky, tuple(finished), config
    )


def _check_splits(experiments: list[Experiment]) -> None:
    """Refuse folds that look like parts of one experiment but were drawn from different splits."""
    alike = defaultdict(list)
    for experiment in experiments:
        if experiment.missing and experiment.folds:
            words = experiment.name.split()
            alike[tuple(word for word in words if not word.startswith("split."))].append(experiment)
    for one, other in (pair for group in alike.values() for pair in combinations(group, 2)):
        if one.split != other.split and not set(one.folds) & set(other.folds):
            raise InputError(
                f"Fold {_listed(one.folds)} of {one.name} ({one.rows[0]['folder'].parent}) and "
                f"fold {_listed(other.folds)} of {other.name} ({other.rows[0]['folder'].parent}) "
                "come from different splits, and cannot be pooled. Train every fold with the same "
                "patients and split settings, or evaluate each folder alone."
            )
