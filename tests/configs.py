"""The shipped configs, as the command composes them."""

import hydra
from omegaconf import OmegaConf

from cardio_dl.cli import config, settings


def target(dataset):
    return OmegaConf.load(config.CONF / "data" / f"{dataset}.yaml")._target_


def composed(*overrides):
    with hydra.initialize_config_dir(str(config.CONF)):
        return settings.resolved(hydra.compose("train", [*overrides]), [*overrides])


def pipeline(*overrides):
    return settings.pipeline_of(composed(*overrides), [*overrides])[0]
