"""What makes an interrupted fit end as an unbroken one does."""

import io
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins import TorchCheckpointIO

from cardio_dl.core.storage import atomic


def replay(rows: list[dict[str, Any]], logger: Any) -> None:
    """Log epochs that were trained earlier. Lightning counts epochs and steps from 0."""
    for row in rows:
        values = {name: float(value) for name, value in row.items() if value != ""}
        step = int(values.pop("step")) - 1
        logger.log_metrics(values | {"epoch": values["epoch"] - 1}, step)


class History(Callback):
    """Keeps a row for each epoch, across a kill, and seeds each epoch's dropout."""

    def __init__(self, seed: int) -> None:
        self.seed, self.rows = seed, list[dict[str, float]]()

    def on_fit_start(self, trainer: Trainer, _module: LightningModule) -> None:
        for logger in trainer.loggers:
            replay(self.rows, logger)

    def on_train_epoch_start(self, trainer: Trainer, _module: LightningModule) -> None:
        torch.manual_seed(hash((self.seed, trainer.current_epoch, trainer.global_rank)))

    def on_train_epoch_end(self, trainer: Trainer, _module: LightningModule) -> None:
        values = {name: float(value) for name, value in sorted(trainer.callback_metrics.items())}
        self.rows.append(
            {"epoch": trainer.current_epoch + 1, "step": trainer.global_step, **values}
        )

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = state_dict["rows"]


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writer copies from the system's temporary folder, which a kill can cut."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        # Given a file, torch would report a full disk as its own failure.
        torch.save(checkpoint, content := io.BytesIO())
        with atomic(Path(path)) as draft:
            draft.write_bytes(content.getbuffer())
