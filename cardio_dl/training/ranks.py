"""Which of a job's processes this one is, from `trainer.*` and from whatever started it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment
from lightning.pytorch.strategies import DDPStrategy

from cardio_dl.errors import InputError

LOOPBACK = "127.0.0.1"
_NODES_REMEDY = (
    "Start the command on every node with MASTER_ADDR, MASTER_PORT and NODE_RANK set, or under "
    "torchrun or srun, or sweep with hydra/launcher=slurm. See docs/jobs.md."
)


@dataclass(frozen=True)
class Rank:
    """Process `device` of `devices`, on node `node` of `nodes`."""

    devices: int = 1
    nodes: int = 1
    device: int = 0
    node: int = 0
    # How many processes were started from outside. Each starts those that its node still lacks.
    started: int = 1
    # Where rank zero listens. Port 0 is any free one.
    address: str = LOOPBACK
    port: int = 0

    @property
    def size(self) -> int:
        return self.devices * self.nodes

    @property
    def number(self) -> int:
        return self.node * self.devices + self.device

    @classmethod
    def of(cls, trainer: Mapping[str, Any]) -> "Rank":
        """This process's rank. Raises `InputError` where others would be awaited in vain."""
        rank = cls(_device_count(trainer), trainer.get("num_nodes") or 1)
        try:
            rank = rank._as_started()
        except (KeyError, ValueError) as error:
            raise InputError(
                f"trainer.num_nodes={rank.nodes} with trainer.devices={rank.devices} needs an "
                f"environment variable that is missing or wrong: {error}. {_NODES_REMEDY}"
            ) from error
        known = rank.node in range(rank.nodes) and rank.device in range(rank.devices)
        if rank.started not in (rank.nodes, rank.size) or not known:
            raise InputError(
                f"This is process {rank.device} on node {rank.node}, of {rank.started} that were "
                f"started, which does not fit trainer.devices={rank.devices} "
                f"trainer.num_nodes={rank.nodes}. Set those two to match."
            )
        return rank

    def _as_started(self) -> "Rank":
        given = dict(os.environ)
        if "LOCAL_RANK" in given:
            device, started = int(given["LOCAL_RANK"]), int(given.get("WORLD_SIZE", self.size))
            node = int(given.get("NODE_RANK", int(given.get("RANK", 0)) // self.devices))
        elif self.size > 1 and (started := int(given.get("SLURM_STEP_NUM_TASKS", 1))) > 1:
            device, node = int(given["SLURM_LOCALID"]), int(given["SLURM_NODEID"])
            first = SLURMEnvironment.resolve_root_node_address(given["SLURM_STEP_NODELIST"])
            port = 15000 + int(given["SLURM_JOB_ID"]) % 10000
            given = {"MASTER_ADDR": first, "MASTER_PORT": str(port)} | given
        elif self.nodes > 1:
            device, node, started = 0, int(given["NODE_RANK"]), self.nodes
        else:
            return self
        address, port = given["MASTER_ADDR"], int(given["MASTER_PORT"])
        return replace(self, device=device, node=node, started=started, address=address, port=port)

    def strategy(self) -> DDPStrategy | str:
        # Encoders carry layers that their decoder never reads.
        return DDPStrategy(find_unused_parameters=True) if self.size > 1 else "auto"

    def environment(self) -> LightningEnvironment:
        """Tells Lightning this rank, so that it neither guesses one nor starts any process."""
        return _Placed(self)


class _Placed(LightningEnvironment):
    creates_processes_externally = True

    def __init__(self, rank: Rank) -> None:
        super().__init__()
        self.rank = rank
        self.set_global_rank(rank.number)

    def local_rank(self) -> int:
        return self.rank.device

    def node_rank(self) -> int:
        return self.rank.node

    def teardown(self) -> None:
        """The environment's variables stay, since the job may train another network."""


def _device_count(trainer: Mapping[str, Any]) -> int:
    devices = trainer.get("devices")
    if devices == 1:
        return 1
    try:
        return Trainer(
            accelerator=trainer.get("accelerator") or "auto",
            devices="auto" if devices is None else devices,
            plugins=[_Placed(Rank())],
            barebones=True,
        ).num_devices
    except Exception as error:
        raise InputError(f"Lightning refuses trainer.devices={devices}: {error}") from error
