"""What `fit` works with: the seed, the trainer's settings, and the cache of fitted parts."""

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from cardio_dl import __version__
from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.pipeline import Pipeline, build
from cardio_dl.core.storage import build_once, digest, read_json, write_json
from cardio_dl.io.tables import write_csv

if TYPE_CHECKING:
    from cardio_dl.training.datamodule import Prepare
    from cardio_dl.training.module import NetworkModule

P = TypeVar("P", bound=Pipeline)

# Trainer settings that change what is shown, and not what is learned.
_COSMETIC = ("enable_progress_bar", "enable_model_summary", "log_every_n_steps", "strategy")


def _sources(settings: Any) -> Iterator[Path]:
    """The files that define the networks which `settings` name, found without running them."""
    if isinstance(settings, dict):
        if isinstance(name := settings.get("network"), str):
            with suppress(ImportError, ValueError):  # `fit` reports a name that is wrong
                if (found := find_spec(name.rpartition(".")[0])) and found.origin:
                    yield Path(found.origin)
        settings = [*settings.values()]
    for item in settings if isinstance(settings, list) else ():
        yield from _sources(item)


@dataclass(frozen=True)
class Workspace:
    cache: Path
    seed: int = 0
    # Arguments of `lightning.Trainer`. None leaves one to the pipeline's own recipe.
    trainer: dict[str, Any] = field(default_factory=dict)
    # Where training curves go. Without it, none are kept.
    logs: Path | None = None
    # Names the fit under way, whose checkpoints and scratch files lie in `scratch`.
    key: str = "unnamed"
    # Is shown a network's name and its curve so far, a row an epoch, whenever that grows.
    watch: Callable[[str, list[dict[str, Any]]], object] | None = None
    _networks: Iterator[int] = field(default_factory=count, init=False, repr=False, compare=False)

    @property
    def scratch(self) -> Path:
        return self.cache / "unfinished" / self.key

    def key_of(self, pipeline: Pipeline, cohort: Cohort) -> str:
        """Changes with anything that could change what `pipeline` learns from `cohort`."""
        trainer = {name: v for name, v in self.trainer.items() if name not in _COSMETIC}
        code = [__version__, [part.revision for part in pipeline.parts()]]
        spec = pipeline.spec()
        return digest([code, [*_sources(spec)], spec, self.seed, trainer, cohort.fingerprint()])

    def fitted(self, pipeline: P, cohort: Cohort) -> tuple[P, float | None]:
        """A copy of `pipeline` fitted on `cohort`, and its inner score.

        It is fitted once, however many jobs ask, and always comes back through `save` and `load`.
        """
        spec, cohort = pipeline.spec(), pipeline.learns_from(cohort)
        curves: dict[str, list[dict[str, Any]]] = {}

        def watch(name: str, curve: list[dict[str, Any]]) -> None:
            curves[name] = curve
            self._record(name, curve)

        key = f"{spec['kind']}-{self.key_of(pipeline, cohort)}"
        own = replace(self, key=key, logs=None, watch=watch)

        def fit(folder: Path) -> None:
            fresh = build(spec)
            score = fresh.fit(cohort, own)
            (folder / "state").mkdir(parents=True)
            fresh.save(folder / "state")
            known = score is not None and math.isfinite(score)
            write_json(folder / "inner_score.json", score if known else None)
            write_json(folder / "curves.json", curves)

        folder = build_once(self.cache / "fitted" / own.key, fit)
        shutil.rmtree(own.scratch, ignore_errors=True)
        if not curves and (folder / "curves.json").exists():
            for name, curve in read_json(folder / "curves.json").items():
                self._record(name, curve)
        loaded: Any = build(spec)
        loaded.load(folder / "state")
        return loaded, read_json(folder / "inner_score.json")

    def _record(self, name: str, curve: list[dict[str, Any]]) -> None:
        if self.logs:
            write_csv(self.logs / name / "metrics.csv", curve)
        if self.watch:
            self.watch(name, curve)

    def seed_torch(self) -> None:
        """Call before building a network, so that its first weights follow the seed."""
        import torch

        torch.manual_seed(self.seed)

    def train(
        self,
        module: "NetworkModule",
        items: Sequence[Any],
        validation: Sequence[Any],
        prepare: "Prepare | None" = None,
        **settings: Any,
    ) -> float | None:
        """Train `module` by its recipe, resuming if it was interrupted. Returns its `val/score`.

        `prepare` makes an item into a row of a batch, if it is none yet.
        `settings` are further arguments of the Trainer. The user's `trainer.*` win over all.
        """
        from cardio_dl.training.datamodule import ArrayDataModule
        from cardio_dl.training.fit import train

        recipe, name = module.recipe, f"{self.key}-{next(self._networks)}"
        data = ArrayDataModule(
            items, validation, recipe.batch_size, prepare, self.seed, recipe.workers
        )
        given = {key: value for key, value in self.trainer.items() if value is not None}
        settings = {"max_epochs": recipe.epochs} | settings | given
        watch, keep_best = partial(self._record, name), not recipe.one_cycle
        return train(module, data, settings, self.seed, self.scratch / name, watch, keep_best)
