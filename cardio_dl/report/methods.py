"""A methods paragraph with numbered citations, filled from what a run recorded."""

import re
from collections.abc import Mapping
from typing import Any

from cardio_dl.report.page import render


def methods(library: Mapping[str, Any], **facts: Any) -> list[str]:
    """The paragraph, then its references, as plain text. `library` is conf/methods.yaml."""
    text = render("methods.txt", describes=library["describes"], **facts).striptags()
    works, cited = library["works"], dict[str, int]()

    def number(mark: re.Match[str]) -> str:
        return f"[{cited.setdefault(mark[1], len(cited) + 1)}]" if mark[1] in works else mark[0]

    text = re.sub(r"\[@(\w+)\]", number, text)
    return [text, *(f"[{place}] {works[key]}" for key, place in cited.items())]
