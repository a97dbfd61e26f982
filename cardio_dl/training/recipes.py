"""How a network is built and trained, as conf/model describes it. Nothing here imports torch."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from cardio_dl.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What every network's training is told. A pipeline adds its own settings in a subclass."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    # Anneal the rate and keep the last epoch. Otherwise hold the rate and keep the best epoch.
    one_cycle: bool = False
    # The share of training patients kept back for inner validation.
    validation: float = 0.15
    # Processes that make the batches. Without any, a thread does.
    workers: int = 0

    @classmethod
    def of(cls, settings: Mapping[str, Any], what: str, example: str) -> Self:
        try:
            return cls(**settings)
        except TypeError as error:
            cause = str(error).partition("() ")[2] or error
            raise InputError(
                f"model does not describe {what}: {cause}. See conf/model/{example}.yaml."
            ) from error


def named_network(model: Mapping[str, Any], *first: Any) -> Any:
    """The `nn.Module` that `model` names as `network`. Its keys but `recipe` are the arguments."""
    arguments = {name: value for name, value in model.items() if name not in ("network", "recipe")}
    try:
        return pkgutil.resolve_name(model["network"])(*first, **arguments)
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(
            f"model.network={model['network']} cannot be built ({error}). Name a class in a module "
            "that Python can import, and give it the arguments that it takes."
        ) from error
