"""The page that `predict` writes: a sortable index of studies, then each one's files."""

import importlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, groupby
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from markupsafe import Markup

from cardio_dl.core.model_folder import Model
from cardio_dl.core.pipeline import Prediction
from cardio_dl.report.page import render, write_page

_MOST_BYTES, _CARDS_A_PAGE = 10_000_000, 40
_BACK = '<a class="back badge" href="../report.html">&larr; All studies</a>'
_MORE = Markup('<p><a href="{}">More files of this study &rarr;</a></p>')
Row = Mapping[str, Any]


class Card(NamedTuple):
    """One input's row of predictions.csv, and the file that holds its `section`, if it has one."""

    row: Row
    # Whether the model was trained on it, and whether its study's row rests on it.
    seen: bool
    used: bool
    section: Path


Study = tuple[Row, Sequence[Card]]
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


def _styled(row: Row) -> dict[str, Any]:
    """What the index, a study and a card all show of a row."""
    shown = row.get("label") or row["status"]
    tones = {"mi": "bad", "non_mi": "good", "normal": "good", "rejected": "warn", "error": "warn"}
    return {"row": row, "verdict": class_title(shown), "tone": tones.get(shown, "")}


def _name(row: Row) -> str:
    name = " + ".join(PurePath(file).name for file in row["file"].split(" + "))
    return name + (f", page {row['page']}" if "page" in row else "")


def _study(number: int, row: Row, cards: Sequence[Card], classes: Row) -> Iterator[str]:
    """Its verdict, then its cards. Those of files that it does not rest on are folded away."""
    if is_group := row["files_found"] > 1:
        yield render("study.html", **_styled(row), number=number, classes=classes)
    for used, group in groupby(enumerate(cards, 1), lambda placed: placed[1].used):
        own, folded = [*group], is_group and not used
        yield f"<details><summary>Files not used: {len(own)}</summary>" * folded
        for place, card in own:
            html = Markup(card.section.read_text("utf-8") if card.section.exists() else "")
            shown = _styled(card.row) | {"name": _name(card.row), "anchor": f"{number}-{place}"}
            if used and card.row["status"] != "ok":
                shown |= {"verdict": "Measured", "tone": ""}
            yield render("card.html", **shown, seen=card.seen, classes=classes, section=html)
        yield "</details>" * folded


def write_report(write: Writer, model: Model, studies: Sequence[Study]) -> None:
    """One page or, where that would be slow to open, an index and pages for each study."""
    subject, classes = _subject(model), {f"p_{name}": class_title(name) for name in model.classes}
    page = partial(write_page, title=subject.TITLE, simulated=model.simulated, style=subject.STYLE)
    sections = [card.section for _, cards in studies for card in cards if card.section.exists()]
    is_heavy = sum(file.stat().st_size for file in sections) > _MOST_BYTES
    entries, bodies = [], []
    for number, (row, cards) in enumerate(studies, 1):
        cards = sorted(cards, key=lambda card: (card.row["status"] != "ok", not card.used))
        if is_heavy:
            # From the last page on, since each links to the next.
            following = ""
            for start in reversed(range(0, len(cards), _CARDS_A_PAGE)):
                batch, stem = (
                    cards[start : start + _CARDS_A_PAGE],
                    f"report_pages/{number:04}-{start + 1}",
                )
                more = _MORE.format(following) if following else ""
                parts = chain([_BACK], _study(number, row, batch, classes), [more])
                following = write(stem, ".html", partial(page, parts=parts)).name
            link = f"report_pages/{following}"
        else:
            bodies.append(_study(number, row, cards, classes))
            link = f"#study-{number}" if len(cards) > 1 else f"#input-{number}-1"
        name = row["study"] if len(cards) > 1 else _name(cards[0].row)
        entries.append(_styled(row) | {"name": name, "link": link})
    measured = {k: title for k, title in subject.INDEXED.items() if any(k in r for r, _ in studies)}
    index = render(
        "index.html",
        entries=entries,
        names=Counter(entry["name"] for entry in entries),
        statuses=[row["status"] for row, _ in studies],
        classes=classes,
        measured=measured,
    )
    write(
        "report",
        ".html",
        partial(page, parts=chain([index] * (len(studies) > 1 or is_heavy), *bodies)),
    )
