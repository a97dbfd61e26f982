"""A dataset is a module here with `load(root, **options) -> Cohort`, and a file in conf/data."""

import importlib
import inspect
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.errors import InputError


def load_cohort(spec: Mapping[str, Any], cache: Path) -> Cohort:
    """The cohort that the `data.*` settings describe. Simulated data is written in `cache`."""
    options = dict(spec)
    name, root = options.pop("name", None), options.pop("root", None)
    simulated = bool(options.pop("simulated", False))
    package = Path(__file__).parent.parent
    known = {p.stem: p for p in sorted(package.glob("*/datasets/*.py"))}
    known |= {name: package / "cohorts" / f"{name}.py" for name in ("table", "folders")}
    if name not in known:
        raise InputError(f"There is no dataset {name!r}. Choose from {', '.join(known)}.")
    if simulated and root is not None:
        raise InputError(
            f"data.root is set, but the data is still the simulated {name}. "
            "Name your dataset too, as in data=hmcqu or data=table."
        )
    if simulated:
        root = cache
    elif root in (None, "", "???"):
        raise InputError(f"data={name} needs data.root=PATH. docs/datasets.md says what it holds.")
    elif not (root := Path(str(root)).expanduser()).exists():
        raise InputError(f"data.root {root} does not exist. Check the path.")

    load = importlib.import_module(
        ".".join(known[name].relative_to(package.parent).with_suffix("").parts)
    ).load
    try:
        inspect.signature(load).bind(root, **options)
    except TypeError as error:
        raise InputError(f"data={name} {error}. See conf/data for its settings.") from error
    cohort = load(root, **options)
    return replace(cohort, simulated=simulated or cohort.simulated)
