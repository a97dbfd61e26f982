"""A verdict for each input and each study, and the tables and report that hold them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from cardio_dl.api import inputs
from cardio_dl.api.journal import Answer, Journal
from cardio_dl.api.outputs import REPORT, OutputFolder, Rows, result_names, results_in
from cardio_dl.api.studies import grouped, is_used, study_row
from cardio_dl.cohorts.cells import read_view
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.views import VIEWS
from cardio_dl.core.model_folder import Model, load_model
from cardio_dl.core.storage import file_digest
from cardio_dl.errors import InputError, check_range
from cardio_dl.evaluation.scoring import Row, attempt
from cardio_dl.io.tables import write_csv

_SECTION, _TRACES = "section", "traces"


class _Result(NamedTuple):
    """What is kept of a prediction. Its section of the report and its traces wait in `folder`."""

    sample: Sample
    row: Row
    features: list[Row]
    seen: bool
    folder: Path


def predict(
    paths: inputs.Paths,
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | Path | Model = "echo-mi",
    view: str | None = None,
    by: str | None = None,
    tags: str | Sequence[str] = (),
    traces: bool = False,
    speed: int | None = None,
    gain: int | None = None,
    jobs: int | None = None,
) -> Rows:
    """Judge files, folders or cohort tables. Returns the rows of predictions.csv.

    Their `studies` are the rows of studies.csv, grouped `by` study, folder or file. Both tables
    gain the DICOM `tags` that are named. With `out`, they and report.html are written in that
    folder, and with `traces` each ECG's signals too. `speed` in mm/s and `gain` in mm/mV stand in
    for what is read from an ECG's sheet. A file that cannot be read or judged becomes a row;
    `InputError` is for a wrong model, table or output folder.
    """
    model = model if isinstance(model, Model) else load_model(model)
    if model.pipeline.kind == "segmenter":
        raise InputError("This model finds the wall and gives no verdict. Use `cardio-dl segment`.")
    if traces and (out is None or model.pipeline.modality != "ecg"):
        raise InputError("--traces writes the signals of ECG sheets. Use --model ecg-mi and --out.")
    given = inputs.as_paths(paths)
    samples = inputs.gather(given, view and read_view(view), by, tags)
    stated = {
        name: value for name, value in (("speed", speed), ("gain", gain)) if value is not None
    }
    for name, value in stated.items():
        check_range(f"--{name}", value, 1, 100, whole=False)
    if model.pipeline.modality == "ecg":
        samples = inputs.paged(samples, stated)
    elif stated:
        raise InputError("--speed and --gain describe an ECG's sheet. Use --model ecg-mi.")
    if out is None:
        return _tables(_results(samples, model, Journal(), traces, jobs), model, None)
    with results_in(Path(out), REPORT, [*given, *(sample.path for sample in samples)]) as folder:
        folder.require("predictions.csv", "report_pages/0001-1.html")
        rows = _tables(_results(samples, model, folder.journal, traces, jobs), model, folder)
    rows.files, rows.earlier = folder.files, folder.earlier
    return rows


def _results(
    samples: list[Sample], model: Model, journal: Journal, traces: bool, jobs: int | None
) -> list[_Result]:
    if len(VIEWS.get(getattr(model.pipeline, "view", ""), ())) > 1:
        from cardio_dl.api.pairing import paired

        samples = paired(samples, model, journal, jobs)
    found = journal.map(partial(_judge, model, traces), samples, "Predicting", jobs, model, traces)
    results = [
        _Result(sample, answer["row"], answer["features"], answer["seen"], folder)
        for (answer, folder), sample in zip(found, samples)
    ]
    return [*_without_covers(results)] if model.pipeline.modality == "ecg" else results


def _without_covers(results: list[_Result]) -> Iterator[_Result]:
    """Of a file's pages, those without an ECG get no row, unless none has one."""
    from cardio_dl.ecg.digitiser.digitise import NO_TRACES

    for _, group in groupby(results, lambda result: result.row["file"]):
        own = [*group]
        found = [r for r in own if not ("page" in r.row and r.row["reason"].startswith(NO_TRACES))]
        yield from found or own[:1]


def _judge(model: Model, traces: bool, sample: Sample, folder: Path | None) -> Answer:
    files = [part.path for part in sample.recordings]
    name: dict[str, Any] = {"file": " + ".join(map(str, files))}
    name |= {"page": sample.extras["page"]} if "page" in sample.extras else {}
    row: dict[str, Any] = name | dict.fromkeys(["status", "reason", "label"])
    row |= {f"p_{label}": None for label in model.classes}
    reason = inputs.wrong_model(sample.path, model.pipeline.modality)
    if model.pipeline.modality == "echo" and not inputs.is_apical(sample):
        reason = reason or f"Its view is given as {sample.view!r}. Only A4C and A2C can be judged."
    outcome = {"status": "rejected", "reason": reason} if reason else sample.extras.get("outcome")
    outcome, prediction = (outcome, None) if outcome else attempt(model.pipeline, sample)
    row |= outcome
    if sample.extras["study"]:
        row["study"] = sample.extras["study"]
    if sample.patient != sample.id:
        row["patient"] = sample.patient
    if model.simulated:
        row["simulated"] = True
    if folder and prediction:
        from cardio_dl.report.predictions import section

        # A rejected clip's measurements are in its row alone.
        drawn = prediction if row["status"] == "ok" else replace(prediction, measurements=row)
        (folder / _SECTION).write_text(section(model, drawn), "utf-8", "replace")
        if traces:
            write_csv(folder / _TRACES, prediction.detail.traces.csv_rows())
    return {
        "row": row,
        "features": [name | values for values in prediction.features] if prediction else [],
        "seen": bool(folder and prediction) and any(file_digest(f) in model.digests for f in files),
    }


def _tables(results: list[_Result], model: Model, folder: OutputFolder | None) -> Rows:
    samples, plain = [r.sample for r in results], [r.row for r in results]
    groups = {name: [results[k] for k in own] for name, own in grouped(samples, plain).items()}
    members = [[result.sample for result in own] for own in groups.values()]
    studies = [
        study_row(name, own, [result.row for result in groups[name]], model)
        for name, own in zip(groups, members)
    ]
    taken = {name for row in (*plain, *studies) for name in row}
    rows = Rows(result.row | inputs.columns([result.sample], taken) for result in results)
    rows.studies = [study | inputs.columns(own, taken) for study, own in zip(studies, members)]
    if folder:
        _write_tables(results, rows, model, folder)
        from cardio_dl.report.predictions import Card, write_report

        cards = [
            [Card(r.row, r.seen, is_used(r.row), r.folder / _SECTION) for r in own]
            for own in groups.values()
        ]
        write_report(folder.write, model, [*zip(studies, cards)])
    return rows


def _write_tables(results: list[_Result], rows: Rows, model: Model, folder: OutputFolder) -> None:
    samples = [result.sample for result in results]
    names, asked = result_names([s.path for s in samples]), inputs.questions(model, samples)
    for result, row, name, question in zip(results, rows, names, asked):
        if traced := (result.folder / _TRACES).exists():
            name += f".page{row['page']}" if "page" in result.row else ""
            folder.copy(name, {".traces.csv": result.folder / _TRACES})
        folder.answered(question, row, *["traces"] * traced)
    if features := [row for result in results for row in result.features]:
        folder.write("features", ".csv", partial(write_csv, rows=features))
    folder.write("predictions", ".csv", partial(write_csv, rows=rows))
    folder.write("studies", ".csv", partial(write_csv, rows=rows.studies))
