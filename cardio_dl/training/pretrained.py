"""timm's networks: their published weights, and the inputs that those expect."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import timm
import torch
from huggingface_hub import get_session
from torch import nn

from cardio_dl.errors import InputError, suggestion


@contextmanager
def fetching_weights(name: str) -> Iterator[None]:
    """Build the timm network `name` in this block, and a failed download becomes one error."""
    if not timm.is_model(name):
        raise InputError(f"timm has no network {name!r}.{suggestion(name, timm.list_models())}")
    hooks, unanswered = get_session().event_hooks, list[object]()

    def give_up(request: object) -> None:
        # Without a network, the hub's client would go on trying for a minute.
        if unanswered:
            raise ConnectionError
        unanswered.append(request)

    hooks["request"].append(give_up)
    hooks["response"].append(lambda _response: unanswered.clear())
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Could not get the pretrained weights of {name} ({type(error).__name__}). Connect to "
            "the internet once, or train from scratch with model.pretrained=false."
        ) from error
    finally:
        hooks["request"].pop()
        hooks["response"].pop()


class Normalize(nn.Module):
    """Grey or RGB images in [0, 1] to the RGB values that a timm `pretrained_cfg` describes."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.mean, self.std = (
            nn.Buffer(torch.tensor(config[n])[:, None, None]) for n in ("mean", "std")
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return (images - self.mean) / self.std


class TimmClassifier(nn.Module):
    """Any of timm's classifiers: (batch, 3, size, size) in [0, 1] to logits, (batch, classes)."""

    def __init__(self, num_classes: int, name: str = "resnet18", pretrained: bool = True) -> None:
        super().__init__()
        self.num_classes, self.name, self.pretrained = num_classes, name, pretrained
        with fetching_weights(name):
            encoder: Any = timm.create_model(name, pretrained, num_classes=0)
        self.encoder, self.normalize = encoder, Normalize(encoder.pretrained_cfg)
        self.head = nn.Linear(encoder.head_hidden_size, num_classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(self.normalize(images)))
