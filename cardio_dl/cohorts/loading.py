"""A dataset is a function that returns a `Cohort`. A file of conf/data names it as `_target_`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.config import instantiate
from cardio_dl.core.storage import file_digest
from cardio_dl.errors import InputError


def load_cohort(settings: Mapping[str, Any], cache: Path) -> Cohort:
    """The cohort that the `data.*` settings describe. Simulated data is written in `cache`."""
    options = dict(settings)
    root, simulated = options.pop("root", None), bool(options.pop("simulated", False))
    if simulated and root is not None:
        raise InputError(
            "data.root is set, but the data is still a simulated phantom. "
            "Name your dataset too, as in data=hmcqu or data=table."
        )
    if root is not None and not (root and (root := Path(str(root)).expanduser()).exists()):
        raise InputError(f"data.root {root} does not exist. Check the path.")
    place = {"root": cache} if simulated else {"root": root} if root else {}
    cohort = instantiate("data", options, **place)
    if not isinstance(cohort, Cohort):
        raise InputError("data._target_ must name a function that returns a Cohort.")
    return replace(cohort, simulated=simulated or cohort.simulated)


def with_extra(cohort: Cohort, extra: Cohort | None, whole: Cohort) -> Cohort:
    """`cohort`, a part of `whole`, with the samples of `extra`, which are only ever trained on."""
    if extra is None:
        return cohort
    own = {file_digest(sample.path) for sample in whole}
    patients = {sample.patient for sample in whole} if extra.name == whole.name else set()
    if shared := [s for s in extra if s.patient in patients or file_digest(s.path) in own]:
        raise InputError(
            f"Patient {shared[0].patient} ({shared[0].path}) is in both data and extra, so a test "
            "patient would be trained on. Remove or rename that patient in extra."
        )
    added = [replace(s, id=f"extra/{s.id}", patient=f"extra/{s.patient}") for s in extra]
    credit = f"{cohort.credit} {extra.credit}".strip()
    return replace(cohort, samples=(*cohort.samples, *added), credit=credit)
