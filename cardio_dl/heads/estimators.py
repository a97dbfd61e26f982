"""scikit-learn estimators from plain settings: `{"_target_": "sklearn.svm.SVC", "C": 10}`."""

import pkgutil
import re
import sys
from typing import Any

from sklearn.base import BaseEstimator

from cardio_dl.errors import InputError


def build(settings: Any, seed: int, trusted: bool) -> Any:
    """Estimators may be nested in each other's arguments. Each is seeded, unless it has a seed.

    Settings from a model folder are not `trusted`. They can name only scikit-learn's public
    estimators, and those that this program has already imported.
    """
    if isinstance(settings, list):
        return [build(item, seed, trusted) for item in settings]
    if not isinstance(settings, dict) or "_target_" not in settings:
        return settings
    name = settings["_target_"]
    module = name.rpartition(".")[0]
    if not (trusted or module in sys.modules or re.fullmatch(r"sklearn\.[a-z]\w+", module)):
        raise InputError(
            f"Its head is a {name}, and a model folder runs no code that it names. If you trust "
            f"that code, import {module} in Python and call cardio_dl.predict there."
        )
    estimator_class = pkgutil.resolve_name(name)
    # A Pipeline's `memory` is a folder of pickles.
    if not issubclass(estimator_class, BaseEstimator) or settings.get("memory"):
        raise ValueError(f"{name} is not a plain scikit-learn estimator")
    arguments = {k: build(v, seed, trusted) for k, v in settings.items() if k != "_target_"}
    estimator = estimator_class(**arguments)
    if estimator.get_params(deep=False).get("random_state", 0) is None:
        estimator.set_params(random_state=seed)
    return estimator
