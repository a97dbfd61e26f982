"""The page that `predict` writes: a sortable index, then a card for each input."""

import importlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

from markupsafe import Markup

from cardio_dl.core.model_folder import Model
from cardio_dl.core.pipeline import Prediction
from cardio_dl.report.page import render, write_page


def class_title(name: str) -> str:
    return {"mi": "MI", "non_mi": "No MI"}.get(name) or name.replace("_", " ").capitalize()


def _subject(model: Model) -> Any:
    """The subject's part of the report: its `TITLE`, `STYLE`, `INDEXED` columns and `section`."""
    return importlib.import_module(f"cardio_dl.{model.pipeline.modality}.report")


def _styled(row: Mapping[str, Any]) -> dict[str, Any]:
    """What the index and the card both show of a row."""
    label = row.get("label") or ""
    tones = {"mi": "bad", "non_mi": "good", "normal": "good", "rejected": "warn", "error": "warn"}
    return {
        "row": row,
        "name": " + ".join(PurePath(file).name for file in row["file"].split(" + "))
        + (f", page {row['page']}" if "page" in row else ""),
        "verdict": class_title(label or row["status"]),
        "tone": tones.get(label or row["status"], ""),
    }


def card(
    model: Model, index: int, row: Mapping[str, Any], prediction: Prediction | None, seen: bool
) -> Markup:
    """The HTML for the input at `index`, with the section that the model's subject draws.

    `seen` says that the file was among the model's training data.
    """
    section = (
        Markup(_subject(model).section(prediction)) if prediction and model.pipeline.drawn else ""
    )
    chances = prediction.probabilities if prediction else {}
    return render(
        "card.html",
        **_styled(row),
        index=index,
        seen=seen,
        chances={class_title(name): p for name, p in chances.items()},
        section=section,
    )


def write_report(
    path: Path, model: Model, rows: Sequence[Mapping[str, Any]], cards: Iterable[str]
) -> None:
    entries, subject = [_styled(row) for row in rows], _subject(model)
    index = render(
        "index.html",
        entries=entries,
        names=Counter(entry["name"] for entry in entries),
        statuses=[row["status"] for row in rows],
        classes={f"p_{name}": class_title(name) for name in model.classes},
        measured={
            key: title for key, title in subject.INDEXED.items() if any(key in r for r in rows)
        },
    )
    parts = chain([index] if len(rows) > 1 else [], cards)
    write_page(path, subject.TITLE, parts, model.simulated, subject.STYLE)
