"""A job on several devices, whose processes Lightning starts or finds.

Rank zero runs the job: it holds the locks, scores the test patients and writes every file. The
other ranks join it in each `fit`, so they cannot disagree on what is cached.
"""

import logging
import os
import signal
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

import torch
from lightning import Fabric
from lightning.fabric.plugins.environments import LightningEnvironment
from torch import distributed

from cardio_dl.core.cache import FOLDER, caching
from cardio_dl.errors import InputError

# On rank zero, the group over which the others wait for the next network.
_followers: list[Any] = []


def device(trainer: Mapping[str, Any]) -> str:
    """The kind of device that these settings train on: cuda, mps or cpu."""
    present = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    return "cpu" if trainer.get("accelerator") == "cpu" else present


def is_running() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def environment() -> list[Any]:
    """A job of one process, or of one SLURM task, takes no ranks from the cluster."""
    alone = not is_running() or os.environ.get("SLURM_NTASKS") == "1"
    return [LightningEnvironment()] if alone else []


def launch(job: Callable[[int], Any], trainer: Mapping[str, Any]) -> Any:
    """Rank zero's `job(devices)`. Ranks are spawned, unless torchrun or srun started them."""
    tasks, nodes = int(os.environ.get("SLURM_NTASKS", 1)), trainer["num_nodes"]
    started = "LOCAL_RANK" in os.environ or tasks > 1
    if (
        nodes > 1
        and not started
        and not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= {*os.environ}
    ):
        raise InputError(
            f"trainer.num_nodes={nodes} needs MASTER_ADDR, MASTER_PORT and NODE_RANK on every "
            "node, or torchrun, srun or hydra/launcher=slurm. See docs/jobs.md."
        )
    devices = tasks // nodes if tasks > 1 and trainer["devices"] == "auto" else trainer["devices"]
    try:
        fabric = Fabric(
            accelerator=trainer["accelerator"],
            strategy="ddp" if started else "ddp_spawn",
            devices=devices,
            num_nodes=nodes,
            plugins=None if started else LightningEnvironment(),
        )
    except Exception as error:
        raise InputError(f"Lightning refuses trainer.devices={devices}: {error}") from error
    outcome = fabric.launch(partial(_lead_or_follow, job))
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def _lead_or_follow(job: Callable[[int], Any], fabric: Fabric) -> Any:
    # torch ends a killed job's ranks by SIGINT, which a shell's background jobs start by ignoring.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Between networks, rank zero may work or wait for a long time.
    group = distributed.new_group(backend="gloo", timeout=timedelta(days=7))
    try:
        if fabric.is_global_zero:
            _followers[:] = [group]
            return job(fabric.strategy.num_processes)  # type: ignore[attr-defined]
        logging.disable(logging.WARNING)
        warnings.simplefilter("ignore")
        while order := _next_order(group):
            with caching(order[0]):
                order[1]()
    except InputError as error:
        return error
    finally:
        # The group's closing tells the others that the job has ended.
        _followers.clear()
        distributed.destroy_process_group()


def _next_order(group: Any) -> Any:
    order = [None]
    with suppress(RuntimeError):
        distributed.broadcast_object_list(order, 0, group)
    return order[0]


def share(function: Callable[..., Any], *arguments: Any) -> None:
    """On rank zero, have every other rank call `function(*arguments)` too."""
    for group in _followers:
        order = FOLDER.get(), partial(function, *arguments)
        distributed.broadcast_object_list([order], 0, group)
