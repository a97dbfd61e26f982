"""The page that `predict` writes: a sortable index of studies, then each one's files."""

import importlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from markupsafe import Markup

from cardio_dl.core.model_folder import Model
from cardio_dl.core.pipeline import Prediction
from cardio_dl.report.page import render, write_page

_MOST_BYTES = 10_000_000
_BACK = '<a class="back badge" href="../report.html">&larr; All studies</a>'


class Card(NamedTuple):
    """One input's row of predictions.csv, and the file that holds its `section`, if it has one."""

    row: Mapping[str, Any]
    # Whether the model was trained on it, and whether its study's row rests on it.
    seen: bool
    used: bool
    section: Path


Study = tuple[Mapping[str, Any], Sequence[Card]]
# Given a stem, a suffix and what writes that file, it gives the file's path.
Writer = Callable[[str, str, Callable[[Path], object]], Path]


def class_title(name: str) -> str:
    return {"mi": "MI", "non_mi": "No MI"}.get(name) or name.replace("_", " ").capitalize()


def _subject(model: Model) -> Any:
    """The subject's part of the report: its `TITLE`, `STYLE`, `INDEXED` columns and `section`."""
    return importlib.import_module(f"cardio_dl.{model.pipeline.modality}.report")


def section(model: Model, prediction: Prediction) -> str:
    """The HTML that the model's subject draws of a prediction."""
    return _subject(model).section(prediction) if model.pipeline.drawn else ""


def _styled(row: Mapping[str, Any]) -> dict[str, Any]:
    """What the index, a study and a card all show of a row."""
    shown = row.get("label") or row["status"]
    tones = {"mi": "bad", "non_mi": "good", "normal": "good", "rejected": "warn", "error": "warn"}
    return {"row": row, "verdict": class_title(shown), "tone": tones.get(shown, "")}


def _name(row: Mapping[str, Any]) -> str:
    name = " + ".join(PurePath(file).name for file in row["file"].split(" + "))
    return name + (f", page {row['page']}" if "page" in row else "")


def _study(number: int, study: Study, classes: Mapping[str, str]) -> Iterator[str]:
    """Its verdict, the files that were used, and the others folded away."""
    row, cards = study

    def drawn(used: bool) -> Iterator[str]:
        for place, card in enumerate(cards, 1):
            if card.used == used:
                html = card.section.read_text("utf-8") if card.section.exists() else ""
                own = {"anchor": f"{number}-{place}", "name": _name(card.row), "seen": card.seen}
                yield render(
                    "card.html", **_styled(card.row), **own, classes=classes, section=Markup(html)
                )

    used = sum(card.used for card in cards)
    if len(cards) > 1:
        yield render("study.html", **_styled(row), number=number, classes=classes, used=used)
    yield from drawn(True)
    folded = len(cards) > max(used, 1)
    yield f"<details><summary>Files not used: {len(cards) - used}</summary>" * folded
    yield from drawn(False)
    yield "</details>" * folded


def write_report(write: Writer, model: Model, studies: Sequence[Study]) -> None:
    """One page or, where that would be slow to open, an index and a page for each study."""
    subject, classes = _subject(model), {f"p_{name}": class_title(name) for name in model.classes}
    page = partial(write_page, title=subject.TITLE, simulated=model.simulated, style=subject.STYLE)
    sections = [card.section for _, cards in studies for card in cards if card.section.exists()]
    is_heavy = len(studies) > 1 and sum(file.stat().st_size for file in sections) > _MOST_BYTES
    entries, bodies = [], []
    for number, (row, cards) in enumerate(studies, 1):
        body = _study(number, (row, cards), classes)
        link = f"#study-{number}" if len(cards) > 1 else f"#input-{number}-1"
        if is_heavy:
            file = write(
                f"report_pages/{number:04}", ".html", partial(page, parts=chain([_BACK], body))
            )
            link = f"report_pages/{file.name}"
        else:
            bodies.append(body)
        name = row["study"] if len(cards) > 1 else _name(cards[0].row)
        entries.append(
            _styled(row) | {"name": name, "link": link, "used": sum(c.used for c in cards)}
        )
    measured = {k: title for k, title in subject.INDEXED.items() if any(k in r for r, _ in studies)}
    index = render(
        "index.html",
        entries=entries,
        names=Counter(entry["name"] for entry in entries),
        statuses=[row["status"] for row, _ in studies],
        classes=classes,
        measured=measured,
    )
    write("report", ".html", partial(page, parts=chain([index] * (len(studies) > 1), *bodies)))
