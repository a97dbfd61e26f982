"""The LightningModules for segmentation and classification, and what all modules share."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from lightning import LightningModule
from torchmetrics import Metric
from torchmetrics.classification import BinaryJaccardIndex, MulticlassF1Score

from cardio_dl.core.config import instantiate
from cardio_dl.errors import InputError
from cardio_dl.training import weights

Batch = list[torch.Tensor]


class NetworkModule(LightningModule):
    """A network with its loss, optimizer and scheduler. It logs `*/loss` and `*/score`.

    Each of the four is a dict with `_target_`, as in conf/, or the thing itself: a module for
    `model` and `loss`, and a class or partial for `optimizer` (Adam) and `scheduler` (none).
    `lr` overrides the optimizer's own, and is what the learning-rate finder sets.
    """

    default_loss = "torch.nn.CrossEntropyLoss"

    def __init__(
        self,
        model: Any,
        loss: Any = None,
        optimizer: Any = None,
        scheduler: Any = None,
        lr: float | None = None,
        num_classes: int | None = None,
        freeze_encoder: bool = False,
    ) -> None:
        super().__init__()
        if num_classes and isinstance(model, Mapping):
            model = {**model, "num_classes": num_classes}
        self.network = instantiate("model", model).to(memory_format=torch.channels_last)
        self.loss = instantiate("loss", loss or {"_target_": self.default_loss})
        self.optimizer, self.scheduler = optimizer or torch.optim.Adam, scheduler
        self.num_classes: Any = num_classes or getattr(self.network, "num_classes", None)
        self.val_score, self.test_score = self.metric(), self.metric()
        if freeze_encoder:
            if not hasattr(self.network, "encoder"):
                raise InputError("freeze_encoder needs a network with an attribute `encoder`.")
            # In evaluation mode, its batch statistics stay as they are too.
            self.network.encoder.requires_grad_(False).eval()
        groups = {"model": model, "loss": loss, "optimizer": optimizer, "scheduler": scheduler}
        saved = {name: _described(value) for name, value in groups.items()}
        if saved["model"].get("pretrained"):
            saved["model"]["pretrained"] = False  # A checkpoint brings its own weights.
        rest = {"lr": lr, "num_classes": num_classes, "freeze_encoder": freeze_encoder}
        self.save_hyperparameters(saved | rest)

    def init_from(self, source: Any) -> None:
        """Take the weights of a model folder, a shipped model or a .ckpt file."""
        weights.copy_into(self.network, source)

    def metric(self) -> Metric:
        raise NotImplementedError

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.network(inputs).float()

    def step(self, batch: Batch, metric: Metric | None = None) -> torch.Tensor:
        """The batch's loss. Outside training it updates `metric` too."""
        raise NotImplementedError

    def training_step(self, batch: Batch, batch_idx: int) -> torch.Tensor:
        loss = self.step(batch)
        self.log("train/loss", loss, True, on_step=False, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        scores = {"val/loss": self.step(batch, self.val_score), "val/score": self.val_score}
        self.log_dict(scores, prog_bar=True, sync_dist=True)  # type: ignore[arg-type]

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        scores = {"test/loss": self.step(batch, self.test_score), "test/score": self.test_score}
        self.log_dict(scores, sync_dist=True)  # type: ignore[arg-type]

    def configure_optimizers(self) -> Any:
        """A scheduler that takes the number of steps is given it, and follows each step."""
        trained = [weight for weight in self.parameters() if weight.requires_grad]
        # Fused steps are quicker, but Lightning cannot clip their gradients in mixed precision.
        settings = _described(self.optimizer)
        fused = (
            settings["_target_"].endswith(("Adam", "AdamW")) and not self.trainer.gradient_clip_val
        )
        optimizer = instantiate("optimizer", settings, trained, fused=fused or None)
        for group in optimizer.param_groups:
            group["lr"] = self.hparams["lr"] or group["lr"]
        settings = _described(self.scheduler) or {}
        timing = {key: settings.pop(key) for key in ("interval", "monitor") if key in settings}
        steps = max(int(self.trainer.estimated_stepping_batches), 20)
        offered = {"max_lr": optimizer.param_groups[0]["lr"], "total_steps": steps, "T_max": steps}
        if (scheduler := instantiate("scheduler", settings, optimizer, **offered)) is None:
            return optimizer
        by_step = any(getattr(scheduler, name, 0) == steps for name in ("total_steps", "T_max"))
        timing = {"interval": "step" if by_step else "epoch", "monitor": "val/loss"} | timing
        return [optimizer], [{"scheduler": scheduler, **timing}]


def _described(thing: Any) -> Any:
    """A dict from which `instantiate` makes `thing` again, so that a checkpoint holds no pickle.

    An object's arguments are its attributes of the same names, or its dict `arguments`.
    """
    from omegaconf import OmegaConf

    if thing is None or isinstance(thing, Mapping):
        return thing and OmegaConf.to_container(OmegaConf.create(dict(thing)), resolve=True)
    if isinstance(thing, partial):
        return _described(thing.func) | thing.keywords
    target = thing if inspect.isclass(thing) or inspect.isroutine(thing) else type(thing)
    names = inspect.signature(target).parameters if target is not thing else ()
    values = {name: getattr(thing, name) for name in names if hasattr(thing, name)}
    values |= getattr(thing, "arguments", {})
    plain = {
        k: v for k, v in values.items() if isinstance(v, bool | int | float | str | list | tuple)
    }
    return {"_target_": f"{target.__module__}.{target.__qualname__}", **plain}


class SegmentationModule(NetworkModule):
    """Batches are images and masks, (batch, channels, size, size) in [0, 1]. The score is IoU."""

    default_loss = "cardio_dl.training.losses.DiceBCELoss"

    def metric(self) -> Metric:
        return BinaryJaccardIndex(validate_args=False)

    def step(self, batch: Batch, metric: Metric | None = None) -> torch.Tensor:
        logits, masks = self(batch[0]), batch[1]
        if metric is not None:
            metric.update(logits > 0, masks > 0.5)
        return self.loss(logits, masks)

    def predict_step(self, batch: Batch, batch_idx: int) -> torch.Tensor:
        """Each pixel's probability."""
        return self(batch[0]).sigmoid()


class ClassificationModule(NetworkModule):
    """Batches are inputs and class indices. The score is the macro-F1."""

    def metric(self) -> Metric:
        return MulticlassF1Score(self.num_classes)

    def step(self, batch: Batch, metric: Metric | None = None) -> torch.Tensor:
        logits = self(batch[0])
        if metric is not None:
            metric.update(logits.argmax(1), batch[1])
        return self.loss(logits, batch[1])

    def predict_step(self, batch: Batch, batch_idx: int) -> torch.Tensor:
        """(batch, classes) probabilities."""
        return self(batch[0]).softmax(1)
