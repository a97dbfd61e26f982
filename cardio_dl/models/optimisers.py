"""The optimiser and schedule that the LightningModules share."""

from typing import Any

import torch
from lightning import LightningModule


def adamw(module: LightningModule, rate: float, decay: float, one_cycle: bool) -> Any:
    """What `configure_optimizers` returns: a constant rate, or a warm-up and a cosine fall."""
    optimizer = torch.optim.AdamW(module.parameters(), rate, weight_decay=decay, fused=True)
    if not one_cycle:
        return optimizer
    steps = max(int(module.trainer.estimated_stepping_batches), 20)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.1)
    return [optimizer], [{"scheduler": schedule, "interval": "step"}]
