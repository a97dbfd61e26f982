"""What the Hydra commands share: finding conf/, reading paths literally, and short errors."""

import difflib
import logging
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cardio_dl.errors import InputError

_PACKAGE = Path(__file__).parent.parent
# A wheel carries conf/ inside the package; a checkout has it alongside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
PATH_KEYS = ("data.root", "extra.root", "split.file", "output")


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def check_choices(argv: Sequence[str], groups: Sequence[str]) -> None:
    """Refuse a mistyped group option before Hydra is even imported."""
    if any(
        argument.startswith(("--config", "-cd", "-cp", "hydra.searchpath")) for argument in argv
    ):
        return
    for group, _, values in (argument.partition("=") for argument in argv):
        if group in groups and re.fullmatch(r"[\w,-]*", values):
            known = choices(group)
            for value in (value for value in values.split(",") if value not in known):
                close = difflib.get_close_matches(value, known, 1)
                hint = f" Did you mean {close[0]}?" if close else ""
                raise InputError(
                    f"There is no {group} {value!r}.{hint} Choose from: {', '.join(known)}."
                )


def quote_paths(argv: Sequence[str], keys: Sequence[str] = PATH_KEYS) -> list[str]:
    """Real file names hold commas, brackets and `=`, which Hydra's grammar would interpret."""
    return [_quoted(argument, keys) for argument in argv]


def _quoted(argument: str, keys: Sequence[str]) -> str:
    key, _, value = argument.partition("=")
    if key.lstrip("+") not in keys or value in ("", "null") or value[0] == value[-1] in "'\"":
        return argument
    value = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    # Inside quotes, backslashes are literal unless they come before a quote.
    return "{}='{}'".format(key, re.sub(r"(\\*)('|$)", r"\1\1\2", value).replace("'", r"\'"))


def plain(config: Any) -> Any:
    """A config node as dicts and lists, with every interpolation resolved."""
    from omegaconf import OmegaConf, errors

    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except errors.MissingMandatoryValue as error:
        raise InputError(f"Add {error.full_key}=... to the command.") from error


def prepare_process() -> None:
    """Called in each job, since a launcher may run it in a new process."""
    from omegaconf import OmegaConf

    OmegaConf.register_new_resolver(
        "simulated_or", lambda a, b, *, _root_: a if _root_.data.simulated else b, replace=True
    )
    log = logging.getLogger("cardio_dl")
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    for chatty in ("lightning.pytorch.utilities", "lightning.fabric.utilities", "huggingface_hub"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    for noise in ("many workers", "LeafSpec", "exists and is not empty", "unauthenticated"):
        warnings.filterwarnings("ignore", f".*{noise}")


@contextmanager
def short_errors() -> Iterator[None]:
    """End with one message, not a traceback, when the user's input is at fault."""
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")


def launch(job: Callable[[Any], object], config_name: str, argv: Sequence[str]) -> None:
    """Run `job(config)` under Hydra, once or as a sweep."""
    import hydra
    from hydra.errors import HydraException

    prepare_process()
    os.environ["HYDRA_FULL_ERROR"] = "1"
    before, sys.argv = sys.argv, [sys.argv[0], *argv]
    try:
        hydra.main(str(CONF), config_name, version_base="1.3")(job)()
    except HydraException as error:
        raise InputError(str(error).partition("\nConfig search path")[0].strip()) from error
    finally:
        sys.argv = before
