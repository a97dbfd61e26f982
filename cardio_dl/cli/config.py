"""What the Hydra commands share: finding conf/, reading their arguments, and starting Hydra."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cardio_dl.cli.process import prepare_process, said, short_errors
from cardio_dl.cli.settings import leaves
from cardio_dl.errors import InputError, suggestion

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
    for group, equals, values in (argument.partition("=") for argument in argv):
        if equals and group in groups and re.fullmatch(r"[\w,-]*", values):
            known = choices(group)
            for value in (value for value in values.split(",") if value not in known):
                hint = suggestion(value, known)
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
    value = str(Path(value).expanduser()) if value.startswith("~/") else value
    value = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    # Inside quotes, backslashes are literal unless they come before a quote.
    return "{}='{}'".format(key, re.sub(r"(\\*)('|$)", r"\1\1\2", value).replace("'", r"\'"))


def plain(config: Any, missing: bool = False) -> Any:
    """A config node as dicts and lists, with every interpolation resolved.

    With `missing`, a value that the user has yet to give is no error.
    """
    from omegaconf import OmegaConf, errors

    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=not missing)
    except errors.MissingMandatoryValue as error:
        raise InputError(f"Add {error.full_key}=... to the command.") from error
    except errors.OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}.") from error


def defaults_of(config_name: str, overrides: Sequence[str]) -> Any:
    """The config with the groups that `overrides` choose, and none of their other changes."""
    import hydra
    from hydra.core.global_hydra import GlobalHydra

    groups = GlobalHydra.instance().config_loader().list_groups("")
    chosen = [o for o in overrides if re.split("[=@]", o.lstrip("+"))[0] in groups and "{" not in o]
    return hydra.compose(config_name, [choice.partition(",")[0] for choice in chosen])


def launch(job: Callable[[Any], object], config_name: str, argv: Sequence[str]) -> None:
    """Run `job(config)` under Hydra, once or as a sweep."""
    import hydra
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException

    prepare_process()
    said.clear()
    os.environ["HYDRA_FULL_ERROR"] = "1"
    if CONF.parent != _PACKAGE:
        # A launcher's processes must find this checkout, which need not be installed.
        paths = [str(CONF.parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, dict.fromkeys(paths)))
    # Hydra refuses +KEY=VALUE where the key exists, and options that stand between overrides.
    argv = [re.sub(r"^\+(?=\w+\.)", "++", argument) for argument in argv]
    argv.sort(key=lambda argument: argument not in ("-m", "--multirun"))

    def task(node: Any) -> object:
        # Hydra adds a line of its own to any Exception, so short errors leave as SystemExit.
        with short_errors():
            return job(node)

    before, sys.argv = sys.argv, [sys.argv[0], *argv]
    try:
        hydra.main(str(CONF), config_name, version_base="1.3")(task)()
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_refusal(str(error), config_name, argv)) from error
    except RuntimeError as error:
        if not type(error).__module__.startswith(("joblib", "submitit")):
            raise
        raise InputError(
            f"The launcher stopped: {str(error).strip().splitlines()[0]}\n"
            "Finished runs are kept, and the same command resumes the rest."
        ) from error
    finally:
        sys.argv = before


def _refusal(message: str, config_name: str, argv: Sequence[str]) -> str:
    """Hydra's complaint, in the terms of these commands."""
    if found := re.match(r"Could not override '(.*?)'", message):
        hint = suggestion(found[1], _known_keys(config_name, argv))
        return f"There is no setting {found[1]}.{hint} --cfg job lists them, and +KEY= adds one."
    if found := re.match(r"You must specify '(\w+)'", message):
        return f"Add {found[1]}=NAME to the command. Choose from: {', '.join(choices(found[1]))}."
    if found := re.match(r"Ambiguous value for argument '(.*)'", message):
        return (
            f"{found[1]} has several values. Add -m to sweep over them, or write a list as [a,b]."
        )
    if found := re.search(r"Could not \w+ 'hydra/launcher/(joblib|submitit)", message):
        extra = "joblib" if found[1] == "joblib" else "slurm"
        return f"That launcher is an extra: pip install 'cardio-dl[{extra}]'."
    if "override_grammar" in message:
        problem = message.partition("\nSee ")[0].splitlines()[0]
        return f"Settings are written KEY=VALUE, with quotes around odd values: {problem}."
    return re.split(r"\n\s*(?:Config search path|full_key)", message)[0].strip()


def _known_keys(config_name: str, argv: Sequence[str]) -> list[str]:
    import hydra
    from hydra.errors import HydraException
    from omegaconf import OmegaConf

    with suppress(HydraException), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        defaults: Any = OmegaConf.to_container(defaults_of(config_name, argv))
        return [*dict(leaves(defaults)), *(group.name for group in CONF.glob("*/"))]
    return []
