"""Mistyped settings, caught before any work by comparing them with the defaults."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cardio_dl.errors import InputError

# Where one type does not hold: estimators' own arguments, and what other code checks.
_FREE = ("fold", "split.", "head.params.", "head.grid.", "head.transform", "trainer.")
_AT_LEAST_ONE = ("epochs", "size", "inner_folds")


def leaves(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value with its dotted name."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def check_types(
    settings: Mapping[str, Any], defaults: Mapping[str, Any], overrides: Iterable[str]
) -> None:
    """An overridden setting keeps the kind of its default: a switch, a number, a list, a group."""
    usual = dict(leaves(defaults))
    changed = tuple(override.lstrip("+").partition("=")[0] + "." for override in overrides)
    for name, value in leaves(settings):
        default = usual.get(name)
        if not f"{name}.".startswith(changed) or name.startswith(_FREE) or value == default:
            continue
        if isinstance(default, bool):
            _require(isinstance(value, bool), name, value, "true or false")
        elif isinstance(default, int) and name.endswith((*_AT_LEAST_ONE, "seed", "workers")):
            least = int(name.endswith(_AT_LEAST_ONE))
            _require(_whole(value, least), name, value, f"a whole number, {least} or more")
        elif isinstance(default, int | float) and default >= 0:
            _require(_number(value), name, value, "a number, 0 or more")
        elif isinstance(default, list):
            _require(isinstance(value, list | None), name, value, "a list, such as [a,b]")
        elif inner := [key for key in usual if key.startswith(f"{name}.")]:
            fine = isinstance(value, list | dict) or (value is None and name.startswith("head."))
            _require(fine, name, value, f"set by its parts, such as {inner[0]}")


def check_job(settings: Mapping[str, Any]) -> None:
    """The settings of train.yaml that have no default to compare with."""
    trainer = settings["trainer"]
    _require(isinstance(settings["output"], str), "output", settings["output"], "a folder")
    _require(settings["seed"] < 2**32, "seed", settings["seed"], f"below {2**32}")
    for name in ("max_epochs", "num_nodes"):
        value = trainer.get(name)
        fine = value is None or _whole(value, 1)
        _require(fine, f"trainer.{name}", value, "a whole number, 1 or more")
    for name in ("limit_train_batches", "limit_val_batches"):
        value = trainer.get(name)
        _require(value is None or _number(value), f"trainer.{name}", value, "a number, 0 or more")
    strategy = trainer.get("strategy") or "auto"
    _require(str(strategy).startswith(("auto", "ddp")), "trainer.strategy", strategy, "auto or ddp")


def _whole(value: Any, least: int) -> bool:
    return type(value) is int and value >= least


def _number(value: Any) -> bool:
    return type(value) in (int, float) and value >= 0


def _require(fine: bool, name: str, value: Any, expected: str) -> None:
    if not fine:
        raise InputError(f"{name}={'null' if value is None else value} must be {expected}.")
