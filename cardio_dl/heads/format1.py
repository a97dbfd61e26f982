"""Heads of format 1 are skops archives, which hold scikit-learn's objects in their private layout.

Those of the shipped heads are read here as plain numbers, so that they open under any version.
"""

import io
import json
import zipfile
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from cardio_dl.heads import scorers

# What format 1 allowed, beyond the estimators that skops trusts by itself.
_TRUSTED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
]


@dataclass
class Archive:
    """A user's own choice of estimator, which only skops can read."""

    kind: ClassVar[str] = "skops"
    content: bytes

    def __post_init__(self) -> None:
        import skops.io

        self.estimator = skops.io.loads(self.content, trusted=_TRUSTED)

    def scores(self, features: np.ndarray) -> np.ndarray:
        return scorers.estimator_scores(self.estimator, features)


def read_scorer(content: bytes) -> Any:
    """The scorer in the bytes of an estimator.skops."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        saved = _value(json.loads(archive.read("schema.json")), archive)
    name, axes = saved["class"], []
    if name == "Pipeline":
        first, last = (step for _, step in saved["steps"])
        if first["class"] == "PCA" and not first["whiten"] and last["class"] == "SVC":
            name, saved, axes = "SVC", last, [first["mean_"], first["components_"]]
    if name.startswith(("DecisionTree", "ExtraTree", "RandomForest")):
        return scorers.Forest.of([_tree(one["tree_"]) for one in saved.get("estimators_", [saved])])
    if name == "SVC" and saved["kernel"] in ("rbf", "linear") and saved["probability"] is not True:
        numbers = (saved[n] for n in ("support_vectors_", "_n_support", "dual_coef_", "intercept_"))
        gamma = saved["_gamma"] if saved["kernel"] == "rbf" else None
        return scorers.SupportVectors(*numbers, gamma, *axes)  # type: ignore[call-arg]
    if name == "KNeighborsClassifier":
        settings = {n: saved[n] for n in ("n_neighbors", "weights", "metric", "p", "algorithm")}
        settings["_target_"] = f"sklearn.neighbors.{name}"
        return scorers.Refitted(settings, 0, saved["_fit_X"], saved["_y"])
    return Archive(content)


def _tree(saved: dict[str, Any]) -> SimpleNamespace:
    nodes = saved["nodes"]
    children = {f"children_{side}": nodes[f"{side}_child"] for side in ("left", "right")}
    splits = {name: nodes[name] for name in ("feature", "threshold")}
    return SimpleNamespace(**children, **splits, value=saved["values"])


def _value(node: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    """A node of the schema as plain values. An object becomes its attributes and its `class`."""
    content = node.get("content")
    if node.get("is_json"):
        return json.loads(node["content"])
    if node.get("type") == "numpy":
        return np.load(io.BytesIO(archive.read(node["file"])))[()]
    if isinstance(content, list):
        return [_value(item, archive) for item in content]
    if not isinstance(content, dict):
        return None
    if node["__loader__"] == "DictNode":
        return {name: _value(item, archive) for name, item in content.items()}
    state = _value(content, archive) if "__loader__" in content else None
    return (state if isinstance(state, dict) else {}) | {"class": node["__class__"]}
