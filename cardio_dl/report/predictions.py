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

# Measurements that earn a column in the index.
_INDEXED = {
    "global_strain": "Global strain, %",
    "ejection_fraction": "EF, %",
    "heart_rate": "Rate, bpm",
}


def class_title(name: str) -> str:
    return {"mi": "MI", "non_mi": "No MI"}.get(name) or name.replace("_", " ").capitalize()


def _styled(row: Mapping[str, Any]) -> dict[str, Any]:
    """What the index and the card both show of a row."""
    label = row.get("label") or ""
    tones = {"mi": "bad", "non_mi": "good", "normal": "good", "rejected": "warn", "error": "warn"}
    return {
        "row": row,
        "name": " + ".join(PurePath(file).name for file in row["file"].split(" + ")),
        "verdict": class_title(label or row["status"]),
        "tone": tones.get(label or row["status"], ""),
    }


def card(
    model: Model, index: int, row: Mapping[str, Any], prediction: Prediction | None, seen: bool
) -> Markup:
    """The HTML for the input at `index`, with the section that the model's pipeline names.

    `seen` says that the file was among the model's training data.
    """
    section = ""
    if prediction and model.pipeline.report:
        module = importlib.import_module(f"cardio_dl.{model.pipeline.report}.report")
        section = Markup(module.section(prediction))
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
    entries = [_styled(row) for row in rows]
    index = render(
        "index.html",
        entries=entries,
        names=Counter(entry["name"] for entry in entries),
        statuses=[row["status"] for row in rows],
        classes={f"p_{name}": class_title(name) for name in model.classes},
        measured={key: title for key, title in _INDEXED.items() if any(key in r for r in rows)},
    )
    titles = {"echo": "Wall motion", "ecg": "ECG", "doppler": "Colour Doppler"}
    title = f"{titles[model.pipeline.modality]} report"
    write_page(path, title, chain([index] if len(rows) > 1 else [], cards), model.simulated)
