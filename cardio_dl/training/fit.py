"""Run Lightning the same way for every network: seeded, logged and resumable."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningDataModule, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from cardio_dl.core.storage import atomic
from cardio_dl.errors import InputError
from cardio_dl.training import callbacks
from cardio_dl.training.distributed import together
from cardio_dl.training.ranks import Rank


class _WholeCheckpoints(TorchCheckpointIO):
    """Lightning's own writer copies from the system's temporary folder, which a kill can cut."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()
        torch.save(checkpoint, content)
        with atomic(Path(path)) as draft:
            draft.write_bytes(content.getbuffer())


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
    watch: Callable[[callbacks.Curve], object],
    keep_best: bool,
) -> float | None:
    """See `Workspace.train`. `scratch` is this network's own, and keeps its last epoch."""
    fit = partial(_fit, module, data, settings, seed, scratch.absolute(), keep_best)
    with together(fit, settings, scratch) as rank:
        kept = fit(rank, watch)
    if "weights" in kept:
        module.load_state_dict(kept["weights"])
    return kept.get("score")


def _fit(
    module: LightningModule,
    data: LightningDataModule,
    settings: dict[str, Any],
    seed: int,
    scratch: Path,
    keep_best: bool,
    rank: Rank,
    watch: Callable[[callbacks.Curve], object] | None = None,
) -> dict[str, Any]:
    """One process's share of the training. Returns what `Keeper` kept."""
    keeper, history = callbacks.Keeper(keep_best), callbacks.History(watch)
    helpers: list[Callback] = [
        callbacks.SeedEachEpoch(seed),
        callbacks.LeaveSigterm(),
        keeper,
        history,
        ModelCheckpoint(
            scratch, "last", enable_version_counter=False, save_on_train_epoch_end=True
        ),
    ]
    if rank.number == 0 and settings.get("enable_progress_bar", True):
        helpers.append(callbacks.Progress(history))
    defaults: dict[str, Any] = {
        "precision": _quickest_precision(settings.get("accelerator", "auto")),
        "enable_model_summary": False,
        "num_sanity_val_steps": 0,
    }
    fixed: dict[str, Any] = {"enable_progress_bar": False, "strategy": rank.strategy()}
    try:
        trainer = Trainer(
            logger=False,
            callbacks=helpers,
            plugins=[rank.environment(), _WholeCheckpoints()],
            **defaults | settings | fixed,
        )
    except Exception as error:
        raise InputError(f"Lightning refuses the trainer.* settings: {error}") from error
    last = scratch / "last.ckpt"
    try:
        trainer.fit(module, datamodule=data, ckpt_path=last if last.exists() else None)
    except SystemExit as stop:
        # Lightning answers Ctrl-C with a bare exit, which a caller could not tell from a failure.
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    return keeper.kept
