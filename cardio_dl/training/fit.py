"""Train one network: build the module, data, callbacks and trainer from the config, and fit."""

import logging
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from lightning import seed_everything

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.config import instantiate
from cardio_dl.core.storage import clear_drafts
from cardio_dl.io.tables import write_csv
from cardio_dl.training import distributed
from cardio_dl.training.callbacks import AtomicCheckpointIO, History
from cardio_dl.training.modules import NetworkModule

log = logging.getLogger(__name__)


def fit(
    config: Mapping[str, Any],
    cohort: Cohort,
    dataset: Callable[[Cohort, bool], Any],
    seed: int,
    folder: Path,
    logger: Any = False,
) -> tuple[NetworkModule, float | None]:
    """The module with the weights that `export` chooses, and their `val/score`.

    `config` is a network's groups, and `cohort` the training patients. `folder` gets checkpoints/
    and logs/. A fit that was interrupted resumes from there.
    """
    distributed.share(fit, config, cohort, dataset, seed, folder)
    seed_everything(seed, verbose=False)
    groups = {name: config[name] for name in ("model", "loss", "optimizer", "scheduler")}
    if config["init_from"] and groups["model"].get("pretrained"):
        groups["model"] = {**groups["model"], "pretrained": False}
    options = {"freeze_encoder": config["freeze_encoder"], **groups, **config["module"]}
    module = instantiate("module", options | {"_recursive_": False})
    if config["init_from"]:
        module.init_from(config["init_from"])

    augmentation = instantiate("augmentation", config["augmentation"])
    offered = {"fold": "all", "augmentation": augmentation, "seed": seed}
    datamodule = instantiate("datamodule", config["datamodule"], cohort, dataset, **offered)

    history, saved = History(seed), folder / "checkpoints"
    best, last = saved / "best.ckpt", saved / "last.ckpt"
    wanted = dict(config["callbacks"])
    if config["trainer"].get("enable_checkpointing") is False or config["trainer"].get("barebones"):
        wanted |= {"best": None, "last": None}
    callbacks = [instantiate(f"callbacks.{n}", one, dirpath=saved) for n, one in wanted.items()]
    trainer = _trainer(config["trainer"], [history, *filter(None, callbacks)], logger, folder)

    resuming = last.exists()
    if trainer.is_global_zero:
        clear_drafts(saved)
        place = f"{trainer.strategy.root_device.type} x {trainer.world_size}, {trainer.precision}"
        log.info("%s the network (%s).", "Resuming" if resuming else "Fitting", place)
    trainer.fit(module, datamodule, ckpt_path=last if resuming else None, weights_only=False)
    trainer.save_checkpoint(last, weights_only=False)
    if not trainer.is_global_zero:
        return module, None

    if not best.exists():  # Without validation, nothing beats the last.
        shutil.copy(last, best)
    write_csv(folder / "logs" / "metrics.csv", history.rows)
    chosen = torch.load(saved / f"{config['export']}.ckpt", "cpu", weights_only=False)
    module.load_state_dict(chosen["state_dict"])
    rows = chosen["callbacks"]["History"]["rows"]
    return module, rows[-1].get("val/score") if rows else None


def _trainer(config: Mapping[str, Any], callbacks: list[Any], logger: Any, folder: Path) -> Any:
    settings = dict(config)
    settings["precision"] = settings.get("precision") or _quickest_precision(config)
    own = [instantiate("trainer.plugins", plugin) for plugin in settings.pop("plugins", None) or []]
    if distributed.is_running() and settings.get("strategy") in ("auto", "ddp", "ddp_spawn"):
        # Encoders carry layers that their decoder never reads.
        settings["strategy"] = "ddp_find_unused_parameters_true"
    if distributed.is_running() and settings["devices"] == "auto":
        settings["devices"] = torch.distributed.get_world_size() // settings["num_nodes"]
    return instantiate(
        "trainer",
        settings,
        callbacks=callbacks,
        logger=logger,
        plugins=[AtomicCheckpointIO(), *distributed.environment(), *own],
        default_root_dir=folder,
        enable_autolog_hparams=False,
    )


def _quickest_precision(config: Mapping[str, Any]) -> str:
    device = distributed.device(config)
    if device == "cuda":
        return "bf16-mixed" if torch.cuda.is_bf16_supported(False) else "16-mixed"
    native = device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return "bf16-mixed" if native else "32-true"
