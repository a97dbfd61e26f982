"""What accompanies every training run: its seed, its best weights, its curve and its progress."""

import copy
import logging
import math
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from rich import progress
from rich.console import Console

log = logging.getLogger(__name__)

SCORE = "val/score"
# A row for each finished epoch: `epoch`, counted from 1, and all that the module logged.
Curve = list[dict[str, Any]]
# Without a terminal, an epoch gets a line if none has had one for this many seconds.
_QUIET_SECONDS = 60


class SeedEachEpoch(Callback):
    """Dropout then draws the same numbers in a resumed run as in an unbroken one."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.first = True

    def on_train_epoch_start(self, trainer: Trainer, _module: LightningModule) -> None:
        torch.manual_seed(hash((self.seed, trainer.current_epoch, trainer.global_rank)))
        if self.first and trainer.current_epoch:
            # An unbroken run restarts its DataLoader now, which takes one number for its workers.
            torch.empty((), dtype=torch.int64).random_()
        self.first = False


class LeaveSigterm(Callback):
    """Undoes Lightning's handler, which exits with status 0 and can hang several processes."""

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, _trainer: Trainer, _module: LightningModule) -> None:
        if signal.getsignal(signal.SIGTERM) != self.handler:
            signal.signal(signal.SIGTERM, self.handler)


class Keeper(Callback):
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
        elif score >= self.kept.get("score", -math.inf):
            self.kept = {"score": score, "weights": copy.deepcopy(module.state_dict())}

    def state_dict(self) -> dict[str, Any]:
        return self.kept

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.kept = state_dict


class History(Callback):
    """Shows `watch` the whole curve after each epoch. The checkpoint carries it across a kill."""

    def __init__(self, watch: Callable[[Curve], object] | None) -> None:
        self.watch = watch
        self.curve: Curve = []

    def on_train_epoch_end(self, trainer: Trainer, _module: LightningModule) -> None:
        values = {name: float(value) for name, value in trainer.callback_metrics.items()}
        finite = {name: value for name, value in sorted(values.items()) if math.isfinite(value)}
        self.curve.append({"epoch": trainer.current_epoch + 1, **finite})
        if self.watch:
            self.watch(self.curve)

    def state_dict(self) -> dict[str, Any]:
        return {"curve": self.curve}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.curve = state_dict["curve"]
        if self.watch:
            self.watch(self.curve)


class Progress(Callback):
    """One bar over all the epochs in a terminal; elsewhere, a line now and then."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.said = time.monotonic()
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
        )
        self.task = self.bar.add_task("", total=None)

    def _state(self, trainer: Trainer) -> str:
        latest = self.history.curve[-1] if self.history.curve else {}
        shown = [f"{name} {latest[name]:.3f}" for name in ("train/loss", SCORE) if name in latest]
        return ", ".join([f"Epoch {trainer.current_epoch + 1}/{trainer.max_epochs}", *shown])

    def on_train_start(self, trainer: Trainer, _module: LightningModule) -> None:
        resumed = f", from epoch {trainer.current_epoch + 1}" if self.history.curve else ""
        devices = f" x {trainer.world_size}" if trainer.world_size > 1 else ""
        place = f"{trainer.strategy.root_device.type}{devices}, {trainer.precision}"
        log.info("Fitting the network (%s)%s.", place, resumed)
        if sys.stderr.isatty():
            total = (trainer.max_epochs or 0) * trainer.num_training_batches
            done = trainer.current_epoch * trainer.num_training_batches
            if 0 < total < math.inf:
                self.bar.reset(self.task, total=total, completed=int(done))
            self.bar.start()

    def on_train_epoch_start(self, trainer: Trainer, _module: LightningModule) -> None:
        self.bar.update(self.task, description=self._state(trainer))

    def on_train_batch_end(self, *_arguments: Any, **_named: Any) -> None:
        self.bar.advance(self.task)

    def on_train_epoch_end(self, trainer: Trainer, _module: LightningModule) -> None:
        if not self.bar.live.is_started and time.monotonic() - self.said > _QUIET_SECONDS:
            self.said = time.monotonic()
            log.info("%s", self._state(trainer))

    def on_train_end(self, *_arguments: Any) -> None:
        if self.bar.live.is_started:
            self.bar.stop()

    on_exception = on_train_end  # type: ignore[assignment]
