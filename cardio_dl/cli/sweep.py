"""Sweeps: each job fails alone, and the end is summed up."""

import logging
import math
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback

from cardio_dl.cli.config import PATH_KEYS
from cardio_dl.cli.process import explained, short_errors
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.errors import InputError

log = logging.getLogger(__name__)

_FAILURE, _BEST = "failure.json", "optimization_results.yaml"


def as_one_of_many(job: Callable[[], float | None], hydra: Any, overrides: list[str]) -> float:
    """The job's score, or NaN. A failure goes on record in Hydra's folder for that job."""
    try:
        return math.nan if (score := job()) is None else score
    except Exception as error:
        name = " ".join(one for one in overrides if not one.startswith(PATH_KEYS))
        failure = explained(error) or f"{type(error).__name__}: {error}"
        log.error("Failed: %s\n  %s", name, failure, exc_info=not explained(error))
        write_json(Path(hydra.runtime.output_dir, _FAILURE), [name, failure])
        return math.nan


class SweepCallback(Callback):
    """Runs in the launching process. Hydra swallows a callback's exceptions, but not its exit."""

    @short_errors()
    def on_multirun_start(self, config: Any, **_named: Any) -> None:
        if int(os.environ.get("WORLD_SIZE", 1)) > 1 or "NODE_RANK" in os.environ:
            raise InputError(
                "A sweep cannot be started on each node or by torchrun. Leave out -m (fold=each "
                "runs every fold), or use hydra/launcher=slurm, which gives each job its own nodes."
            )
        if config.hydra.launcher._target_.endswith("SlurmLauncher") and not shutil.which("srun"):
            raise InputError(
                "This machine has no SLURM. Use hydra/launcher=local, or a login node."
            )
        minimising = "minimize" in str(config.hydra.sweeper.get("direction"))
        if minimising and "direction" not in str(config.hydra.overrides):
            raise InputError("A higher score is better. Add hydra.sweeper.direction=maximize.")

    @short_errors()
    def on_multirun_end(self, config: Any, **_named: Any) -> None:
        if sys.exception():  # The sweep was stopped, and its jobs are not all done.
            return
        sweep, output = Path(config.hydra.sweep.dir), Path(config.output)
        if (sweep / _BEST).exists():
            if (earlier := output / _BEST).exists():
                earlier.rename(earlier.with_stem(f"{earlier.stem}-before-{sweep.name}"))
            log.info("The best settings are in %s.", shutil.copy(sweep / _BEST, output))
        failures = defaultdict(list)
        for name, failure in map(read_json, sorted(sweep.glob(f"*/{_FAILURE}"))):
            failures[failure].append(name)
        jobs, failed = len([*sweep.glob("[0-9]*/")]), sum(map(len, failures.values()))
        if failed:
            lines = ["\n  ".join([failure, *names]) for failure, names in failures.items()]
            raise InputError("\n\n".join([f"{failed} of {jobs} jobs failed.", *lines]))
        log.info("%d of %d jobs finished. `cardio-dl evaluate` compares them.", jobs, jobs)
