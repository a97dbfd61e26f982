"""What the Hydra commands share: finding conf/, reading their arguments, and starting Hydra."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException
from hydra.utils import UNSAFE_DISABLE_EXECUTION_CHECKS
from omegaconf import OmegaConf, errors

from cardio_dl.cli.process import prepare_process, short_errors
from cardio_dl.core.config import leaves, source_digest
from cardio_dl.errors import InputError, suggestion

_PACKAGE = Path(__file__).parent.parent
# A wheel carries conf/ inside the package; a checkout has it alongside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
PATH_KEYS = (
    "data.root",
    "extra.root",
    "split.file",
    "output",
    "init_from",
    "finder",
    "data.camus",
    "runs",
    "table",
    "saved_model",
)


def _model_or(source: str | None, default: str) -> str:
    """A checkpoint holds one network, so it starts only the one that it is given to."""
    return source if source and not str(source).endswith(".ckpt") else default


OmegaConf.register_resolver(
    "simulated_or", lambda a, b, *, _root_: a if _root_.data.get("simulated") else b, replace=True
)
OmegaConf.register_resolver("model_or", _model_or, replace=True)
OmegaConf.register_resolver(
    "device_count",
    lambda d, auto: auto if d in ("auto", -1) else d if isinstance(d, int) else len(d),
    replace=True,
)


def launch(job: Callable[[Any], object], config_name: str, argv: Sequence[str]) -> None:
    """Run `job(config)` under Hydra, once or as a sweep."""
    prepare_process(new_command=True)
    source_digest.cache_clear()
    sys.path.append(str(Path.cwd()))  # The installed command finds modules as train.py does.
    arguments = [one for typed in argv for one in _overrides(typed)]
    if "hydra/sweeper=optuna" in arguments:  # It minimises by default.
        arguments.insert(0, "hydra.sweeper.direction=maximize")
    # Hydra adds a line of its own to any Exception, so short errors leave as SystemExit.
    main = hydra.main(str(CONF), config_name, execution_whitelist=UNSAFE_DISABLE_EXECUTION_CHECKS)
    task = main(lambda config: short_errors()(job)(config))
    before, sys.argv = sys.argv, [sys.argv[0], *arguments]
    try:
        task()
    except (HydraException, errors.OmegaConfBaseException) as error:
        sys.exit(f"Error: {_refusal(error, config_name, arguments)}")
    finally:
        sys.argv = before
        sys.path.pop()


def _overrides(argument: str) -> list[str]:
    """An argument as people and sweep agents type it, in Hydra's grammar."""
    # A W&B agent writes --KEY=VALUE, with Python's None.
    if re.match(r"--(?!config-|cfg=|package=|info=)[^=]+=", argument):
        argument = re.sub("=None$", "=null", argument[2:])
    # Hydra refuses +KEY=VALUE where the key or the group exists.
    argument = re.sub(r"^\+(?=\w+\.)", "++", argument)
    key, _, value = argument.partition("=")
    if key.startswith("+model@"):
        return [f"+network@{key[7:].removesuffix('.model')}=default", argument]
    if key.startswith("+") and (CONF / key[1:]).is_dir() and "{" not in value:
        return [argument[1:]]
    if key.lstrip("+") not in PATH_KEYS or value in ("", "null") or value[0] == value[-1] in "'\"":
        return [argument]
    # Real file names hold commas, brackets and `=`, which the grammar would interpret.
    value = str(Path(value).expanduser()) if value.startswith("~/") else value
    value = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    # Inside quotes, backslashes are literal unless they come before a quote.
    return ["{}='{}'".format(key, re.sub(r"(\\*)('|$)", r"\1\1\2", value).replace("'", r"\'"))]


def plain(config: Any, missing: bool = False) -> Any:
    """A config as resolved dicts and lists. With `missing`, a value yet to be given is no error."""
    try:
        return OmegaConf.to_container(
            OmegaConf.create(config), resolve=True, throw_on_missing=not missing
        )
    except errors.MissingMandatoryValue as error:
        raise InputError(f"Add {error.full_key}=... to the command.") from error
    except errors.OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}.") from error


def defaults_of(config_name: str, overrides: Sequence[str]) -> dict[str, Any]:
    """Each value of the config with the groups that `overrides` choose, and no other change."""
    groups = GlobalHydra.instance().config_loader().list_groups("")
    chosen = [o for o in overrides if re.split("[=@]", o.lstrip("+"))[0] in groups and "{" not in o]
    return plain(hydra.compose(config_name, [one.partition(",")[0] for one in chosen]), True)


def _refusal(error: Exception, config_name: str, argv: Sequence[str]) -> str:
    """Hydra's complaint, in the terms of these commands."""
    message = re.split(r"\n\s*(?:Config search path|full_key|See http)", str(error))[0].strip()
    if isinstance(error, MissingConfigException):
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if extra := re.match("joblib|submitit|optuna", name):
            wanted = extra[0].replace("submitit", "slurm")
            return f"{name} is an extra. In a clone, run: pip install '.[{wanted}]'."
        known = error.options or []
        hint = f"{suggestion(name, known)} Choose from: {', '.join(known)}."
        return f"There is no {group} {name!r}.{hint}"
    if found := re.match(r"Could not override '(.*?)'", message):
        known = [group.name for group in CONF.glob("*/")]
        with suppress(HydraException), hydra.initialize_config_dir(str(CONF)):
            names = (name for name, _ in leaves(defaults_of(config_name, argv)))
            known += (name for name in names if not name.startswith(("pipeline.", "training.")))
        hint = suggestion(found[1], known)
        return f"There is no setting {found[1]}.{hint} --cfg job lists them, and +KEY= adds one."
    if found := re.match(r"Ambiguous value for argument '(.*)'", message):
        return f"{found[1]} has several values. Add -m to sweep them, or write a list as [a,b]."
    if "override_grammar" in str(error):
        return f"Write KEY=VALUE, with quotes around odd values. {' '.join(message.split())}."
    return message
