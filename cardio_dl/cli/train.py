"""`train.py` and `cardio-dl train`."""

import os
import sys
from collections.abc import Sequence
from typing import Any

from cardio_dl.cli import config
from cardio_dl.cli.process import prepare_process, short_errors, unwinding_on_sigterm
from cardio_dl.cli.settings import check_job, check_types
from cardio_dl.errors import InputError

_GROUPS = ("experiment", "data", "model", "head", "trainer", "logger", "hydra/launcher")
_HELP = """Train an experiment on one fold, and score it on that fold's test patients.

usage: cardio-dl train [-m] experiment=NAME [KEY=VALUE ...]

  data=NAME data.root=DIR   real data (default: a simulated phantom)
  output=DIR                where runs go (default: runs)
  fold=N|each|all           one fold (default: 0), each in turn, or all patients and no test
  view=a4c|a2c|both|either  seed=N  split.seed=N  trainer.max_epochs=N  trainer.devices=N
  -m                        sweep over comma-separated values, as in head=lr,rf
  --cfg job                 print every setting, and train nothing

An interrupted command resumes when it is run again.
"""


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    if not argv or {"-h", "--help"} & set(argv):
        print(
            _HELP, *(f"{group}: {', '.join(config.choices(group))}" for group in _GROUPS), sep="\n"
        )
        return
    with short_errors():
        # Plug-ins bring launchers of their own.
        config.check_choices(argv, _GROUPS[:-1])
        config.launch(_job, "train", config.quote_paths(argv))


def _job(node: Any) -> float | None:
    """Returns the inner validation score, which is what a sweeper optimises."""
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode
    from omegaconf import OmegaConf

    prepare_process()
    hydra = HydraConfig.get()
    overrides: Any = OmegaConf.to_container(hydra.overrides.task)
    if hydra.mode != RunMode.MULTIRUN:
        if (launcher := hydra.runtime.choices["hydra/launcher"]) != "basic":
            raise InputError(f"hydra/launcher={launcher} needs -m, even for one job.")
        return _start(node, hydra, overrides)
    from cardio_dl.cli import sweep

    return sweep.as_one_of_many(lambda: _start(node, hydra, overrides), hydra, overrides)


def _start(node: Any, hydra: Any, overrides: list[str]) -> float | None:
    settings = config.plain(node)
    if any(_is_value(override) for override in overrides):
        defaults = config.defaults_of(hydra.job.config_name, overrides)
        check_types(settings, config.plain(defaults, missing=True), overrides)
    check_job(settings)

    def job() -> float | None:
        from cardio_dl.cli.run import run

        with unwinding_on_sigterm():
            return run(settings, hydra.runtime.choices["experiment"], overrides)

    trainer = settings["trainer"]
    if trainer["devices"] == trainer["num_nodes"] == 1 and "LOCAL_RANK" not in os.environ:
        return job()
    from cardio_dl.training.distributed import lead_or_follow

    return lead_or_follow(trainer, job)


def _is_value(override: str) -> bool:
    return override.partition("=")[0] not in (*_GROUPS, *config.PATH_KEYS, "fold")
