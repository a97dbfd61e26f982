"""From a job's composed config to its pipeline. A setting that nothing would read is refused."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import hydra
from omegaconf import OmegaConf

from cardio_dl.cli.config import defaults_of, plain
from cardio_dl.core.config import leaves, parameters
from cardio_dl.core.pipeline import Pipeline, build
from cardio_dl.errors import InputError, check_read

log = logging.getLogger(__name__)

_OF_THE_JOB = ("output", "fold", "seed", "view", "split", "data", "extra", "head", "logger")
_HANDED_ON = ("pipeline", "training")
# The arguments of estimators and transforms, and these of the Trainer, have many kinds.
_ANY_KIND = (
    r"fold|members|augmentation|pipeline.pull|head.(params|grid|transform)"
    r"|trainer.(devices|precision)"
)


def resolved(node: Any, overrides: list[str]) -> dict[str, Any]:
    """The job's settings as plain values, once they are checked."""
    raw: Any = OmegaConf.to_container(node)
    typed = [one.lstrip("+").partition("=")[0] for one in overrides if one[0] != "~"]
    named = re.findall(r"\$\{(\w+)", str(raw))
    check_read(raw, {"validation_folds", *_OF_THE_JOB, *_HANDED_ON, *raw["training"], *named})
    for key in (key.removesuffix("._target_") for key in typed if key.endswith("._target_")):
        # Another class does not inherit the arguments of the one that it replaces.
        if (group := _select(raw, key))["_target_"] and key != "data":
            for name in group.keys() - parameters(key, group["_target_"]):
                if f"{key}.{name}" not in typed and name[0] != "_":
                    del group[name]
    for prefix, network in _networks(raw):
        check_read(network if prefix else (), raw["training"], prefix)
        # A named network shares the top level's callbacks and trainer, but for what it sets itself.
        given = {k: v for k, v in raw["trainer"].items() if f"trainer.{k}" in typed}
        own = {k: v for k, v in network["trainer"].items() if f"{prefix}trainer.{k}" in typed}
        network["trainer"] = raw["trainer"] | network["trainer"] | given | own
        network["callbacks"] = raw["callbacks"] | network.get("callbacks", {})
    raw["pipeline"] = raw["pipeline"] or {"kind": "segmenter", "training": "${training}"}
    settings = plain(raw)
    defaults = defaults_of("train", overrides)
    for key in (key for key in typed if not re.match(_ANY_KIND, key)):
        _check_kind(key, _select(settings, key), _select(defaults, key))
    if name := settings["extra"].pop("name"):
        settings["extra"] = plain(hydra.compose(f"data/{name}").data, True) | settings["extra"]
    return settings


def pipeline_of(settings: dict[str, Any], overrides: list[str]) -> tuple[Pipeline, list[str]]:
    """The pipeline, and the overrides that it does not read but a sweep of experiments may need."""
    for name, kind in leaves(settings["pipeline"]):
        if name.endswith("kind") and "." in kind:
            hydra.utils.get_object(kind)
    pipeline, idle = build(settings["pipeline"]), []
    trained = pipeline.trainings()
    specs = [*map(str, (part.spec() for part in pipeline.parts())), str(settings["data"])]
    for override in overrides:
        key = override.lstrip("+~").partition("=")[0]
        prefix = max((p for p, _ in _networks(settings) if key.startswith(p)), key=len)
        group = (own := key.removeprefix(prefix)).partition(".")[0]
        if group in ("trainer", "head", "view"):
            if not (trained if group == "trainer" else any(f"'{group}'" in one for one in specs)):
                log.warning("This experiment has no %s, so %s changes nothing.", group, key)
                idle.append(override)
        elif (
            group in settings["training"]
            and not (trained and key == "model")
            and all(_select(one, own) != _select(settings, key) for one in trained)
        ):
            names = [p + own for p, one in _networks(settings) if p and one in trained]
            hint = f" Did you mean {names[0]}?" if names else ""
            raise InputError(f"Nothing reads {key}: this experiment trains no such network.{hint}")
    return pipeline, idle


def _networks(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """The top level and each named network, with what their keys start with."""
    if "datamodule" in settings:
        yield prefix, settings
    for key, value in settings.items():
        if isinstance(value, dict) and key not in _OF_THE_JOB + _HANDED_ON:
            yield from _networks(value, f"{prefix}{key}.")


def _select(settings: Any, key: str) -> Any:
    for name in key.split("."):
        if isinstance(settings, list):
            settings = {str(index): item for index, item in enumerate(settings)}
        settings = settings.get(name) if isinstance(settings, dict) else None
    return settings


def _check_kind(key: str, value: Any, default: Any) -> None:
    """A setting keeps its default's kind. `no`, for one, would be text, and count as true."""
    if isinstance(default, bool):
        fine, expected = isinstance(value, bool), "true or false"
    elif isinstance(default, int | float) and default >= 0:
        whole = key.endswith(("epochs", "size", "seed", "workers", "nodes"))
        fine = type(value) in (int, int if whole else float) and 0 <= value < 2**32
        expected = f"a {'whole ' * whole}number, 0 or more"
    elif isinstance(default, list):
        fine, expected = isinstance(value, list), "a list, such as [a,b]"
    elif isinstance(default, dict) and default and not key.startswith("callbacks."):
        fine = isinstance(value, dict)
        expected = f"set by its parts, such as {key}.{next(iter(default))}"
    else:
        fine, expected = key != "output" or bool(value), "a folder"
    if not fine:
        raise InputError(f"{key}={'null' if value is None else value} must be {expected}.")
