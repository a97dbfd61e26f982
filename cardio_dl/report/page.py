"""The shell that every HTML page shares: one file, which asks for nothing from outside."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from cardio_dl import __version__
from cardio_dl.core.storage import atomic

MISSING = "\N{EN DASH}"


def number(value: float | None, digits: int = 2) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    return f"{value:z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def percent(fraction: float | None, digits: int = 0) -> str:
    text = number(None if fraction is None else 100 * fraction, digits)
    return text if text == MISSING else f"{text}%"


def chance(probability: float | None) -> str:
    """A probability, which is never shown as certainty."""
    text = percent(probability)
    return {"0%": "<1%", "100%": ">99%"}.get(text, text)


_TEMPLATES = Environment(
    loader=FileSystemLoader(sorted(Path(__file__).parent.parent.glob("*/templates"))),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(number=number, percent=percent, chance=chance)


def render(template: str, /, **values: Any) -> Markup:
    """Fill a file of `templates/`. Values are escaped unless they are `Markup`."""
    return Markup(_TEMPLATES.get_template(template).render(values))


def write_page(
    path: Path, title: str, parts: Iterable[str], simulated: bool = False, style: str = ""
) -> None:
    """Write rendered `parts` in the shell, one at a time, so that a long page takes no memory."""
    page = _TEMPLATES.get_template("page.html").generate(
        title=title, parts=parts, simulated=simulated, style=style, version=__version__
    )
    with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)
