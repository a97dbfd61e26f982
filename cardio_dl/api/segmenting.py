"""The wall in every frame of each input."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from cardio_dl.api.inputs import Paths, as_paths, gather, questions, wrong_model
from cardio_dl.api.journal import Answer, Journal
from cardio_dl.api.outputs import SEGMENTATIONS, Rows, result_names, results_in
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.core.model_folder import Model, load_model
from cardio_dl.core.storage import digest
from cardio_dl.errors import InputError, Rejected, check_choice
from cardio_dl.evaluation.scoring import Row, failure
from cardio_dl.io import mask_writer
from cardio_dl.io.tables import write_csv

_STEM = "input"


def segment(
    paths: Paths,
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | Path | Model = "echo-mi",
    format: str = "npz",
    jobs: int | None = None,
) -> Rows:
    """Find the wall in files, folders or cohort tables. Returns a row for each file.

    A row has `file`, `status` and `reason`. Without `out`, an `ok` row also has `wall` and the
    model's other structures: 0 or 1, (frames, height, width). With `out`, they are saved where
    `output` says: as arrays or, in the `format` nifti or png, as labels to correct in a viewer.
    """
    model = model if isinstance(model, Model) else load_model(model)
    if model.pipeline.modality != "echo":
        raise InputError("This model has no wall finder. Use echo-mi, or a trained segmenter.")
    check_choice("--format", format, ("npz", "nifti", "png"))
    given = as_paths(paths)
    samples = gather(given)
    files = [sample.path for sample in samples]
    job = partial(_find, model, format), samples, "Segmenting", jobs, model, format
    if out is None:
        return Rows(answer["row"] for answer, _ in Journal().map(*job))
    rows, corrections = Rows(), []
    with results_in(Path(out), SEGMENTATIONS, [*given, *files]) as folder:
        each = zip(
            folder.journal.map(*job), samples, result_names(files), questions(model, samples)
        )
        for (answer, entry), sample, name, question in each:
            rows.append(row := answer["row"] | {"output": None})
            if parts := {suffix: entry / (_STEM + suffix) for suffix in answer.get("suffixes", ())}:
                mask = folder.copy(name, parts, sample.path)
                mask = mask.parent if format == "png" else mask
                row["output"] = str(mask)
                corrections.append(_correction(sample, row, mask, answer["column"]))
            folder.answered(question, row, digest(parts))
        if corrections and format != "npz":
            folder.write("corrections", ".csv", partial(write_csv, rows=corrections))
        folder.write("segmentations", ".csv", partial(write_csv, rows=rows))
    rows.files, rows.earlier = folder.files, folder.earlier
    return rows


def _find(model: Model, format: str, sample: Sample, folder: Path | None) -> Answer:
    row: Row = {"file": str(path := sample.path), "status": "ok", "reason": ""}
    try:
        if reason := wrong_model(path, model.pipeline.modality):
            raise Rejected(reason)
        found = model.pipeline.segment(path)
    except (Rejected, InputError) as error:
        return {"row": row | failure(error)}
    arrays = [name for name in found if isinstance(found[name], np.ndarray)]
    masks = {name: mask_writer.as_stored(found.pop(name), path) for name in arrays}
    row |= found | ({"simulated": True} if model.simulated else {})
    if not folder:
        return {"row": row | masks}
    suffixes = mask_writer.write(folder / _STEM, format, masks, path)
    column = "chamber_mask" if "cavity" in masks else "mask"
    return {"row": row, "suffixes": suffixes, "column": column}


def _correction(sample: Sample, row: Row, mask: Path, column: str) -> Row:
    """A row of a cohort table that lies beside the mask, for its reader to complete."""
    file = sample.path
    if not file.is_absolute():
        file = Path(os.path.relpath(file.parent.resolve() / file.name, mask.parent.resolve()))
    return {
        "patient": sample.extras["study"] or mask.name,
        "file": file,
        "view": sample.view or (row["view"] if row.get("view") in View else None),
        column: mask.name,
        "corrected_frames": None,
    }
