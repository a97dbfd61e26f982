"""What the LightningModules share: a network, its recipe, the optimiser and the logged loss."""

from typing import Any

import torch
from lightning import LightningModule

from cardio_dl.training.recipes import Recipe

Batch = list[torch.Tensor]


class NetworkModule(LightningModule):
    """Subclasses give `loss`, and a `validation_step` that logs `val/score`."""

    def __init__(self, network: torch.nn.Module, recipe: Recipe) -> None:
        super().__init__()
        self.network: Any = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.recipe = recipe

    def loss(self, batch: Batch) -> torch.Tensor:
        raise NotImplementedError

    def training_step(self, batch: Batch, _index: int) -> torch.Tensor:
        loss = self.loss(batch)
        self.log("train/loss", loss, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def configure_optimizers(self) -> Any:
        """AdamW at a constant rate, or with a warm-up and a cosine fall."""
        rate, decay = self.recipe.learning_rate, self.recipe.weight_decay
        optimizer = torch.optim.AdamW(self.parameters(), rate, weight_decay=decay, fused=True)
        if not self.recipe.one_cycle:
            return optimizer
        steps = max(int(self.trainer.estimated_stepping_batches), 20)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.1)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]
