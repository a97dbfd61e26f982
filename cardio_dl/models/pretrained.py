"""Published weights for timm's networks: the one download that training makes."""

from collections.abc import Iterator
from contextlib import contextmanager

from cardio_dl.errors import InputError


@contextmanager
def fetching_weights(name: str) -> Iterator[None]:
    """Build a pretrained network in this block, and a failed download becomes one clear error."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Could not get the pretrained weights of {name} "
            f"({type(error).__name__}). Connect to the internet once, or train from scratch with "
            "model.pretrained=false."
        ) from error
