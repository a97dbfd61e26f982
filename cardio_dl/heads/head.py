"""A fitted head, and its folder. Using one needs NumPy alone, unless it is `scorers.Refitted`."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from cardio_dl.core.storage import read_json, write_json
from cardio_dl.errors import InputError
from cardio_dl.heads import format1, scorers


@dataclass(frozen=True)
class Scaling:
    """Per-feature imputing and standardising: (x, or `fill` where missing, - centre) / spread."""

    fill: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, standardise: bool) -> Self:
        """Take means and deviations from `features`, (n, d)."""
        known = np.isfinite(features)
        fill = np.where(known, features, 0).sum(axis=0) / known.sum(axis=0).clip(1)
        if not standardise:
            return cls(fill, np.zeros_like(fill), np.ones_like(fill))
        filled = np.where(known, features, fill)
        spread = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 1.0)
        return cls(fill, filled.mean(axis=0), spread)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (np.where(np.isfinite(features), features, self.fill) - self.centre) / self.spread


@dataclass(frozen=True)
class Head:
    """A fitted classifier with its preprocessing.

    `chosen` holds the grid's winning settings. `inner_score` is their mean F1 on the inner folds
    (macro-F1 beyond two classes) whatever the `scoring`, so that a sweep can compare heads; it is
    NaN when the cohort is too small to split. `sharpness` turns the margins of an estimator without
    probabilities, such as an SVM, into softmax(sharpness * margin), which changes no verdict.
    """

    classes: tuple[str, ...]
    scaling: Scaling
    scorer: Any
    sharpness: float | None
    chosen: dict[str, Any]
    inner_score: float
    # The training rows' probabilities from the inner folds that left them out. They are not saved.
    out_of_fold: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))

    @property
    def keeps_rows(self) -> bool:
        """Whether it holds the features of single training samples. An archive may."""
        return isinstance(self.scorer, scorers.SupportVectors | scorers.Refitted | format1.Archive)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(n, d) features, NaN where missing, to (n, classes); the argmax is the verdict."""
        features = np.asarray(features, dtype=float)
        if features.ndim != 2 or features.shape[1] != len(self.scaling.fill):
            raise InputError(
                f"This head takes {len(self.scaling.fill)} features a sample, not an array of "
                f"shape {features.shape}. Use the features and view that it was trained on."
            )
        scores = self.scorer.scores(self.scaling(features))
        return scores if self.sharpness is None else scorers.softmax(self.sharpness * scores)

    def by_class(self, features: np.ndarray) -> dict[str, float]:
        """Each class's probability for one sample's features, (d,)."""
        return dict(zip(self.classes, self.probabilities(features[None])[0].tolist()))

    def save(self, folder: Path) -> None:
        """Write head.json, and the scorer's own file, into `folder`."""
        description = {
            "kind": self.scorer.kind,
            "classes": self.classes,
            "scaling": numbers_of(self.scaling),
            "sharpness": self.sharpness,
            "chosen": self.chosen,
            "inner_score": None if np.isnan(self.inner_score) else self.inner_score,
        }
        write_json(folder / "head.json", description)
        if isinstance(self.scorer, format1.Archive):
            (folder / "estimator.skops").write_bytes(self.scorer.content)
        else:
            (folder / "numbers.json").write_text(json.dumps(numbers_of(self.scorer)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote. No code that the folder names is run."""
        saved = read_json(folder / "head.json")
        if saved["kind"] == "skops":
            scorer = format1.read_scorer((folder / "estimator.skops").read_bytes())
        else:
            scorer = scorers.KINDS[saved["kind"]](**as_arrays(read_json(folder / "numbers.json")))
        score = np.nan if saved["inner_score"] is None else saved["inner_score"]
        scaling, classes = Scaling(**as_arrays(saved["scaling"])), tuple(saved["classes"])
        return cls(classes, scaling, scorer, saved["sharpness"], saved["chosen"], score)


def numbers_of(stored: Any) -> dict[str, Any]:
    """A dataclass's fields, with its arrays as lists."""
    return {item.name: np.asarray(getattr(stored, item.name)).tolist() for item in fields(stored)}


def as_arrays(numbers: dict[str, Any]) -> dict[str, Any]:
    return {name: np.array(v) if isinstance(v, list) else v for name, v in numbers.items()}
