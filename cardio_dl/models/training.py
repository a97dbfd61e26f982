"""Run Lightning the same way for every network: seeded, logged and resumable."""

import copy
import sys
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningDataModule, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger

from cardio_dl.errors import InputError

SCORE = "val/score"


class _SeedEachEpoch(Callback):
    """Dropout then draws the same numbers in a resumed run as in an unbroken one."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, _module: LightningModule) -> None:
        torch.manual_seed(hash((self.seed, trainer.current_epoch, trainer.global_rank)))


class _Keeper(Callback):
    """Holds the validation score to report and, with `best`, the weights that earned it."""

    def __init__(self, best: bool) -> None:
        self.best = best
        self.kept: dict[str, Any] = {}

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.sanity_checking or SCORE not in trainer.callback_metrics:
            return
        score = float(trainer.callback_metrics[SCORE])
        if not self.best:
            self.kept = {"score": score}
        elif not self.kept or score >= self.kept["score"]:
            self.kept = {"score": score, "weights": copy.deepcopy(module.state_dict())}

    def state_dict(self) -> dict[str, Any]:
        return self.kept

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.kept = state_dict


def _quickest_precision(accelerator: str) -> str:
    if accelerator != "cpu" and torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bf16-mixed" if native else "16-mixed"
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"


def train(
    module: LightningModule,
    data: LightningDataModule,
    settings: dict[str, Any],
    seed: int,
    scratch: Path,
    logs: Path | None,
    keep_best: bool,
) -> float | None:
    """See `Workspace.train`."""
    defaults = {
        "precision": _quickest_precision(settings.get("accelerator", "auto")),
        "enable_progress_bar": sys.stderr.isatty(),
        "enable_model_summary": False,
        "num_sanity_val_steps": 0,
        "log_every_n_steps": 1,
    }
    keeper = _Keeper(keep_best)
    checkpoint = ModelCheckpoint(
        scratch, "last", enable_version_counter=False, save_on_train_epoch_end=True
    )
    try:
        trainer = Trainer(
            logger=CSVLogger(logs, name=None) if logs else False,
            callbacks=[_SeedEachEpoch(seed), keeper, checkpoint],
            **defaults | settings,
        )
    except Exception as error:
        raise InputError(f"Lightning refuses the trainer.* settings: {error}") from error
    last = scratch / "last.ckpt"
    trainer.fit(module, datamodule=data, ckpt_path=last if last.exists() else None)
    if "weights" in keeper.kept:
        module.load_state_dict(keeper.kept["weights"])
    return keeper.kept.get("score")
