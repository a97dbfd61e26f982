"""Published weights for timm's networks: the one download that training makes."""

from collections.abc import Iterator
from contextlib import contextmanager

from cardio_dl.errors import InputError


@contextmanager
def fetching_weights(name: str) -> Iterator[None]:
    """Build a pretrained network in this block, and a failed download becomes one clear error."""
    from huggingface_hub import get_session

    unanswered: list[object] = []

    def give_up(request: object) -> None:
        # Without a network, the hub's client would go on trying for a minute.
        if unanswered:
            raise ConnectionError
        unanswered.append(request)

    session = get_session()
    usual = session.event_hooks
    session.event_hooks = {
        "request": [*usual["request"], give_up],
        "response": [*usual["response"], lambda _response: unanswered.clear()],
    }
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Could not get the pretrained weights of {name} "
            f"({type(error).__name__}). Connect to the internet once, or train from scratch with "
            "model.pretrained=false."
        ) from error
    finally:
        session.event_hooks = usual
