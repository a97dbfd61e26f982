"""Objects from settings, through Hydra, and the digest of the code that settings name."""

import ast
import inspect
import re
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cardio_dl.core.storage import digest
from cardio_dl.errors import InputError, suggestion


def leaves(settings: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every plain value in nested dicts and lists, with its dotted name."""
    if isinstance(settings, Mapping | list) and settings:
        for key, value in (
            settings.items() if isinstance(settings, Mapping) else enumerate(settings)
        ):
            yield from leaves(value, f"{prefix}{key}.")
    else:
        yield prefix[:-1], settings


def parameters(name: str, target: str) -> dict[str, inspect.Parameter]:
    """Those of the class or function `target`, and of the bases to which it passes **kwargs."""
    from hydra.utils import get_object

    try:
        found = get_object(target)
    except ImportError as error:
        cause = error.__cause__ or error
        if not isinstance(cause, ImportError | AttributeError):
            raise cause from None
        raise InputError(
            f"{name}._target_={target} cannot be imported ({cause}). Name a class in a module "
            "that is installed, in this folder, or on PYTHONPATH."
        ) from error
    known: dict[str, inspect.Parameter] = {}
    for one in getattr(found, "__mro__", [found, object])[:-1]:
        known |= (own := inspect.signature(one).parameters)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.values()):
            break
    return known


def instantiate(name: str, settings: Any, /, *arguments: Any, **offered: Any) -> Any:
    """Build what the group `name` describes. What is built already passes through.

    It is given those of `offered` that it names as parameters, unless `settings` has its own.
    """
    from hydra import utils

    if not isinstance(settings, Mapping):
        return settings
    given = [key for key in settings if not key.startswith("_")]
    if not settings.get("_target_"):
        if given:
            raise InputError(f"Nothing reads {name}.{given[0]}, since {name} has no _target_.")
        return None
    known = parameters(name, settings["_target_"])
    unknown = [f"{name}.{key}" for key in given if key not in known]
    offered = {k: v for k, v in offered.items() if k in known and settings.get(k) is None}
    try:
        # The settings are the user's own, and may name a class of any module.
        with utils.execution_whitelist(utils.UNSAFE_DISABLE_EXECUTION_CHECKS):
            build = utils.instantiate(settings, _partial_=True, _convert_="all")
            return build(*arguments, **offered)
    except Exception as error:
        if isinstance(error, TypeError) and unknown:
            hint = suggestion(unknown[0], (f"{name}.{key}" for key in known))
            raise InputError(
                f"Nothing reads {unknown[0]} in {settings['_target_']}.{hint}"
            ) from error
        refusals = "ValueError|ModuleNotFoundError|MisconfigurationException|InstantiationException"
        if (name != "data" and re.fullmatch(refusals, type(error).__name__)) or (
            "missing" in str(error) and isinstance(error, TypeError)
        ):
            raise InputError(
                f"{name} cannot be built as {settings['_target_']}: {error}"
            ) from error
        raise


def code_digest(settings: Any = None) -> str:
    """Changes with this package's code, and with that of every module which `settings` name."""
    dotted = (re.fullmatch(r"(\w+)(\.\w+)+", v) for _, v in leaves(settings) if isinstance(v, str))
    return digest([*map(source_digest, sorted({"cardio_dl", *(one[1] for one in dotted if one)}))])


@cache
def source_digest(module: str) -> str:
    """Taken once a command, so that an edit under way cannot be credited to the code that runs."""
    return digest(sorted(_sources(module, set())))


def _sources(module: str, seen: set[str], imported: bool = False) -> Iterator[Path]:
    """A top-level module's files. A user's own is followed into the own modules that it imports."""
    seen.add(module)
    with suppress(ValueError, SyntaxError):
        if not (spec := find_spec(module)):
            return
        places = [*(spec.submodule_search_locations or [spec.origin or ""])]
        files = [
            file
            for p in map(Path, places)
            for file in (p, *p.rglob("*.py"))
            if file.suffix == ".py"
        ]
        libraries = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
        own = module != "cardio_dl" and not places[0].startswith(libraries)
        yield from files if own or not imported else ()
        for node in (n for file in files if own for n in ast.walk(ast.parse(file.read_bytes()))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for name in {name.partition(".")[0] for name in names} - seen:
                yield from _sources(name, seen, imported=True)
