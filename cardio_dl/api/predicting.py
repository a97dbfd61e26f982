"""A verdict for each input, and the table and report that hold them."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from cardio_dl.api.inputs import Paths, as_paths, gather, is_apical, paged, questions, wrong_model
from cardio_dl.api.outputs import REPORT, OutputFolder, Rows, result_names, results_in
from cardio_dl.cohorts.cells import read_view
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.views import VIEWS
from cardio_dl.core.model_folder import Model, load_model
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.storage import file_digest
from cardio_dl.errors import InputError, check_range
from cardio_dl.evaluation.scoring import attempt
from cardio_dl.io.tables import write_csv


@dataclass(frozen=True)
class _Result:
    """What is kept of a prediction. Its frames are not."""

    index: int
    row: dict[str, Any]
    features: list[dict[str, Any]]
    card: str = ""
    traces: Sequence[Mapping[str, Any]] = ()


def predict(
    paths: Paths,
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | Path | Model = "echo-mi",
    view: str | None = None,
    traces: bool = False,
    speed: int | None = None,
    gain: int | None = None,
    jobs: int | None = None,
) -> Rows:
    """Judge files, folders or cohort tables. Returns the rows of predictions.csv.

    With `out`, that table and report.html are written in that folder, and with `traces` each
    ECG's signals too. `speed` in mm/s and `gain` in mm/mV stand in for what is read from an ECG's
    sheet. A file that cannot be read or judged becomes a row; `InputError` is for a
    wrong model, table or output folder.
    """
    model = model if isinstance(model, Model) else load_model(model)
    if model.pipeline.kind == "segmenter":
        raise InputError("This model finds the wall and gives no verdict. Use `cardio-dl segment`.")
    if traces and (out is None or model.pipeline.modality != "ecg"):
        raise InputError("--traces writes the signals of ECG sheets. Use --model ecg-mi and --out.")
    given = as_paths(paths)
    paired = len(VIEWS.get(getattr(model.pipeline, "view", ""), ())) > 1
    samples = gather(given, view and read_view(view), paired)
    stated = {
        name: value for name, value in (("speed", speed), ("gain", gain)) if value is not None
    }
    for name, value in stated.items():
        check_range(f"--{name}", value, 1, 100, whole=False)
    if model.pipeline.modality == "ecg":
        samples = paged(samples, stated)
    elif stated:
        raise InputError("--speed and --gain describe an ECG's sheet. Use --model ecg-mi.")
    judge = partial(_judge, model, out is not None, traces)
    results = parallel_map(judge, list(enumerate(samples)), "Predicting", jobs)
    results = _without_covers(results) if model.pipeline.modality == "ecg" else results
    if out is None:
        return Rows(result.row for result in results)
    with results_in(Path(out), REPORT, [*given, *(sample.path for sample in samples)]) as folder:
        rows = _write(results, samples, model, folder)
    rows.files, rows.earlier = folder.files, folder.earlier
    return rows


def _without_covers(results: Iterator[_Result]) -> Iterator[_Result]:
    """Of a file's pages, those without an ECG get no row, unless none has one."""
    from cardio_dl.ecg.digitiser.digitise import NO_TRACES

    for _, own in groupby(results, lambda result: result.row["file"]):
        blank, found = None, False
        for result in own:
            if "page" in result.row and result.row["reason"].startswith(NO_TRACES):
                blank = blank or result
            else:
                found = True
                yield result
        if blank and not found:
            yield blank


def _judge(model: Model, draw: bool, traces: bool, numbered: tuple[int, Sample]) -> _Result:
    index, sample = numbered
    files = [part.path for part in sample.recordings]
    name: dict[str, Any] = {"file": " + ".join(map(str, files))}
    name |= {"page": sample.extras["page"]} if "page" in sample.extras else {}
    row: dict[str, Any] = name | dict.fromkeys(["status", "reason", "label"])
    row |= {f"p_{label}": None for label in model.classes}
    reason = wrong_model(sample.path, model.pipeline.modality)
    if model.pipeline.modality == "echo" and not is_apical(sample):
        reason = reason or f"Its view is given as {sample.view!r}. Only A4C and A2C can be judged."
    if reason:
        outcome, prediction = {"status": "rejected", "reason": reason}, None
    else:
        outcome, prediction = attempt(model.pipeline, sample)
    row |= outcome
    if sample.patient != sample.id:
        row["patient"] = sample.patient
    if model.simulated:
        row["simulated"] = True
    features = [name | values for values in prediction.features] if prediction else []
    if not draw:
        return _Result(index, row, features)
    from cardio_dl.report.predictions import card

    seen = bool(prediction) and any(file_digest(file) in model.digests for file in files)
    signals = prediction.detail.traces.csv_rows() if traces and prediction else ()
    return _Result(index, row, features, card(model, index, row, prediction, seen), signals)


def _write(
    results: Iterator[_Result], samples: list[Sample], model: Model, folder: OutputFolder
) -> Rows:
    from cardio_dl.report.predictions import write_report

    folder.require("predictions.csv")
    rows, features = Rows(), []
    names, asked = result_names([sample.path for sample in samples]), questions(model, samples)
    # The index stands first on the page and is known last, so the cards wait on disk.
    with tempfile.TemporaryFile(
        "w+", encoding="utf-8", errors="replace", dir=folder.scratch
    ) as cards:
        for result in results:
            name, question = names[result.index], asked[result.index]
            if result.traces:
                name += f".page{result.row['page']}" if "page" in result.row else ""
                folder.write(name, ".traces.csv", partial(write_csv, rows=result.traces))
            folder.answered(question, result.row, *(["traces"] if result.traces else []))
            rows.append(result.row)
            features += result.features
            cards.write(result.card)
        if features:
            folder.write("features", ".csv", partial(write_csv, rows=features))
        folder.write("predictions", ".csv", partial(write_csv, rows=rows))
        cards.seek(0)
        pieces = iter(lambda: cards.read(1 << 20), "")
        folder.write("report", ".html", lambda path: write_report(path, model, rows, pieces))
    return rows
