"""From a head's settings to scikit-learn estimators. Names are resolved here, when fitting."""

import itertools
import pkgutil
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cardio_dl.errors import InputError

Settings = dict[str, Any]

_TRANSFORM = "transform__"
_KEYS = {"name", "estimator", "params", "grid", "scoring", "scale", "inner_folds", "transform"}


@dataclass(frozen=True)
class Recipe:
    """A head's checked settings; `heads` describes the fields."""

    estimator: str
    params: Settings
    candidates: list[Settings]
    scoring: str
    scale: bool
    inner_folds: int
    transform: Mapping[str, Any] | None
    seed: int

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any], seed: int) -> Self:
        """Check `spec` and expand its grid, in the order that GridSearchCV uses."""
        if "estimator" not in spec or set(spec) - _KEYS:
            raise InputError(
                f"A head needs `estimator` and may set {sorted(_KEYS - {'estimator'})}; "
                f"this one sets {sorted(spec)}. See conf/head/svm.yaml for an example."
            )
        grids = spec.get("grid") or {}
        candidates = []
        for grid in [grids] if isinstance(grids, Mapping) else grids:
            axes = {k: v if isinstance(v, list) else [v] for k, v in sorted(grid.items())}
            candidates += [
                dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())
            ]
        if not candidates:
            raise InputError("head.grid has an empty axis. Give it a value, or set head.grid=null.")
        return cls(
            spec["estimator"],
            dict(spec.get("params") or {}),
            candidates,
            spec.get("scoring", "f1"),
            spec.get("scale", True),
            spec.get("inner_folds", 5),
            spec.get("transform"),
            seed,
        )

    @property
    def full_candidates(self) -> list[Settings]:
        """The candidates with the fixed settings filled in."""
        return [self.params | settings for settings in self.candidates]

    def build(self, settings: Settings) -> Any:
        """An unfitted estimator with `settings` laid over the fixed ones."""
        own = {k: v for k, v in settings.items() if not k.startswith(_TRANSFORM)}
        estimator = self._create(self.estimator, self.params | own)
        if not self.transform:
            return estimator
        from sklearn.pipeline import make_pipeline

        first = {k.removeprefix(_TRANSFORM): v for k, v in settings.items() if k not in own}
        fixed = dict(self.transform.get("params") or {})
        return make_pipeline(self._create(self.transform["estimator"], fixed | first), estimator)

    def fit(self, settings: Settings, features: np.ndarray, targets: np.ndarray) -> Any:
        """Fit one candidate to (n, d) features and class indices.

        A count of neighbours or components is capped at what the samples can supply.
        """
        estimator = self.build(settings)
        limits = {"n_neighbors": len(features), "n_components": min(features.shape)}
        for name, value in estimator.get_params().items():
            limit = limits.get(name.rpartition("__")[2])
            if limit and isinstance(value, int) and value > limit:
                estimator.set_params(**{name: limit})
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", message=".*warm_start")
                return estimator.fit(features, targets)
        except ValueError as error:
            raise InputError(
                f"The head {self.estimator} cannot be fitted with {self.params | settings}: {error}"
            ) from error

    def _create(self, name: str, settings: Settings) -> Any:
        try:
            estimator = pkgutil.resolve_name(name)(**settings)
            seeded = "random_state" in estimator.get_params()
        except (ImportError, AttributeError, ValueError, TypeError) as error:
            raise InputError(
                f"Cannot build the head {name} ({error}). Name a scikit-learn estimator, such as "
                "sklearn.svm.SVC, and settings that it takes."
            ) from error
        if seeded and "random_state" not in settings:
            estimator.set_params(random_state=self.seed)
        return estimator
