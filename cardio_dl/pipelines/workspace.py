"""What `fit` works with: the seed, the trainer's settings, and the cache of fitted parts."""

import math
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from cardio_dl import __version__
from cardio_dl.data.cohort import Cohort
from cardio_dl.io.storage import build_once, digest, read_json, write_json
from cardio_dl.pipelines.base import Pipeline, build

if TYPE_CHECKING:
    from lightning import LightningDataModule, LightningModule

P = TypeVar("P", bound=Pipeline)

# Trainer settings that change what is shown, and not what is learned.
_COSMETIC = ("enable_progress_bar", "enable_model_summary", "log_every_n_steps")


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

    @property
    def scratch(self) -> Path:
        return self.cache / "unfinished" / self.key

    def key_of(self, pipeline: Pipeline, cohort: Cohort) -> str:
        """Changes with anything that could change what `pipeline` learns from `cohort`."""
        trainer = {name: v for name, v in self.trainer.items() if name not in _COSMETIC}
        code = [__version__, [part.revision for part in pipeline.parts()]]
        return digest([code, pipeline.spec(), self.seed, trainer, cohort.fingerprint()])

    def fitted(self, pipeline: P, cohort: Cohort) -> tuple[P, float | None]:
        """A copy of `pipeline` fitted on `cohort`, and its inner score.

        It is fitted once, however many jobs ask, and always comes back through `save` and `load`.
        """
        spec, cohort = pipeline.spec(), pipeline.learns_from(cohort)
        own = replace(self, key=f"{spec['kind']}-{self.key_of(pipeline, cohort)}")

        def fit(folder: Path) -> None:
            fresh = build(spec)
            score = fresh.fit(cohort, own)
            (folder / "state").mkdir(parents=True)
            fresh.save(folder / "state")
            known = score is not None and math.isfinite(score)
            write_json(folder / "inner_score.json", score if known else None)

        folder = build_once(self.cache / "fitted" / own.key, fit)
        shutil.rmtree(own.scratch, ignore_errors=True)
        loaded: Any = build(spec)
        loaded.load(folder / "state")
        return loaded, read_json(folder / "inner_score.json")

    def seed_torch(self) -> None:
        """Call before building a network, so that its first weights follow the seed."""
        import torch

        torch.manual_seed(self.seed)

    def train(
        self,
        module: "LightningModule",
        data: "LightningDataModule",
        keep_best: bool = True,
        **recipe: Any,
    ) -> float | None:
        """Train `module`, resuming if it was interrupted, and return its `val/score`.

        `recipe` holds Trainer arguments, such as `max_epochs`; the user's `trainer.*` win over
        them. With `keep_best`, the module ends with its best epoch's weights, else its last.
        """
        from cardio_dl.models.training import train

        settings = recipe | {name: v for name, v in self.trainer.items() if v is not None}
        logs = self.logs / self.key if self.logs else None
        return train(module, data, settings, self.seed, self.scratch, logs, keep_best)
