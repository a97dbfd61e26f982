"""`train.py` and `cardio-dl train`."""

import sys
from collections.abc import Sequence
from typing import Any

from cardio_dl.cli import config

_GROUPS = ("experiment", "data", "model", "head", "trainer", "logger")
_HELP = """Train an experiment on one fold, and score it on that fold's test patients.

usage: cardio-dl train [-m] experiment=NAME [fold=0|...|all] [KEY=VALUE ...]

  data=NAME data.root=DIR   real data (default: a simulated phantom)
  output=DIR                where runs go (default: runs)
  view=a4c|a2c|both|either  seed=N  split.seed=N  trainer.max_epochs=N
  -m                        sweep over comma-separated values, as in fold=0,1,2,3,4
  --cfg job                 print every setting, and train nothing
"""


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    if not argv or {"-h", "--help"} & set(argv):
        print(
            _HELP, *(f"{group}: {', '.join(config.choices(group))}" for group in _GROUPS), sep="\n"
        )
        return
    with config.short_errors():
        config.check_choices(argv, _GROUPS)
        config.launch(_job, "train", config.quote_paths(argv))


def _job(node: Any) -> float | None:
    """Returns the inner validation score, which is what a sweeper optimises."""
    from hydra.core.hydra_config import HydraConfig

    from cardio_dl.cli.run import run

    config.prepare_process()
    hydra = HydraConfig.get()
    return run(config.plain(node), hydra.runtime.choices["experiment"], list(hydra.overrides.task))
