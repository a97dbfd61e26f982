"""Sweeps: each job fails alone and keeps to its share of the machine, and the end is summed up."""

import io
import logging
import math
import multiprocessing
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from hydra.experimental.callback import Callback

from cardio_dl.cli import config
from cardio_dl.cli.process import explained, short_errors
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.errors import InputError

log = logging.getLogger(__name__)

_OUTCOME = "outcome.json"


def as_one_of_many(
    job: Callable[[], float | None], hydra: Any, overrides: list[str]
) -> float | None:
    """The job's score, or NaN if it failed. Its outcome goes in Hydra's folder for that job."""
    folder = Path(hydra.runtime.output_dir)
    name = " ".join(o for o in overrides if not o.startswith(config.PATH_KEYS))
    score: float | None = math.nan
    failure = None
    try:
        with ExitStack() as stack:
            if hydra.launcher._target_.endswith("submitit_launcher.LocalLauncher"):
                stack.enter_context(_turn(folder.parent, hydra.launcher.cpus_per_task or 1))
            if multiprocessing.parent_process():
                stack.enter_context(redirect_stderr(_SharedTerminal(sys.stderr)))
            score = job()
    except Exception as error:
        message = explained(error)
        failure = message or f"{type(error).__name__}: {error}"
        log.error("Failed: %s\n  %s", name, failure, exc_info=not message)
    with suppress(OSError):
        write_json(folder / _OUTCOME, {"name": name, "failure": failure})
    return score


class _SharedTerminal(io.TextIOBase):
    """Passes lines on but is no terminal, since the bars of parallel jobs would overwrite them."""

    def __init__(self, stream: Any) -> None:
        self.write, self.flush = stream.write, stream.flush  # type: ignore[method-assign]


@contextmanager
def _turn(sweep: Path, threads: int) -> Iterator[None]:
    """submitit's local launcher starts every job at once. This lets as many run as cores allow."""
    from joblib import cpu_count

    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = str(threads)
    slots = max(cpu_count() // threads, 1)
    for attempt in count():
        lock = FileLock(sweep / f"slot{attempt % slots}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=0)
            break
        time.sleep(0.5 / slots)
    try:
        yield
    finally:
        lock.release()


class Overseer(Callback):
    """Runs in the launching process. Hydra swallows a callback's exceptions, but not its exit."""

    def on_multirun_start(self, config: Any, **_named: Any) -> None:
        _before(config)

    def on_multirun_end(self, config: Any, **_named: Any) -> None:
        _after(Path(config.hydra.sweep.dir))


@short_errors()
def _before(node: Any) -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 or "NODE_RANK" in os.environ:
        raise InputError(
            "A sweep cannot be started once for each node or by torchrun. Leave out -m (fold=each "
            "runs every fold), or use hydra/launcher=slurm, which gives each job its own nodes."
        )
    if node.hydra.launcher._target_.endswith("SlurmLauncher") and not shutil.which("srun"):
        raise InputError("This machine has no SLURM. Use hydra/launcher=local, or a login node.")
    if node.get("logger") and node.logger.name == "wandb":
        from cardio_dl.report.dashboard import check_login

        check_login(config.plain(node.logger))


@short_errors()
def _after(sweep: Path) -> None:
    jobs = sorted(sweep.glob("[0-9]*/"), key=lambda job: int(job.name))
    failures: dict[str, list[str]] = {}
    for job in jobs:
        outcome = {"name": f"job {job.name}", "failure": "It left no record; is the disk full?"}
        with suppress(FileNotFoundError):
            outcome = read_json(job / _OUTCOME)
        if outcome["failure"]:
            failures.setdefault(outcome["failure"], []).append(outcome["name"])
    if failures:
        failed = sum(map(len, failures.values()))
        lines = ["\n  ".join([failure, *names]) for failure, names in failures.items()]
        raise InputError("\n\n".join([f"{failed} of {len(jobs)} jobs failed.", *lines]))
    log.info("%d of %d jobs finished. `cardio-dl evaluate` compares them.", len(jobs), len(jobs))
