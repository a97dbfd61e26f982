"""The wall in every frame of each input."""

import io
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cardio_dl.api.inputs import Paths, as_paths, gather, questions, wrong_model
from cardio_dl.api.outputs import SEGMENTATIONS, Rows, result_names, results_in
from cardio_dl.core.model_folder import Model, load_model
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.storage import bytes_digest
from cardio_dl.errors import InputError, Rejected
from cardio_dl.evaluation.scoring import failure
from cardio_dl.io.tables import write_csv


def segment(
    paths: Paths,
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | Path | Model = "echo-mi",
    jobs: int | None = None,
) -> Rows:
    """Find the wall in files, folders or cohort tables. Returns a row for each file.

    A row has `file`, `status` and `reason`. Without `out`, an `ok` row also has `wall` and the
    model's other structures: 0 or 1, (frames, height, width). With `out`, those arrays are saved
    in the file that `output` names.
    """
    model = model if isinstance(model, Model) else load_model(model)
    if model.pipeline.modality != "echo":
        raise InputError("This model has no wall finder. Use echo-mi, or a trained segmenter.")
    given = as_paths(paths)
    samples = gather(given)
    files = [sample.path for sample in samples]
    results = parallel_map(partial(_find, model, out is not None), files, "Segmenting", jobs)
    if out is None:
        return Rows(results)
    rows = Rows()
    with results_in(Path(out), SEGMENTATIONS, [*given, *files]) as folder:
        for row, name, question in zip(results, result_names(files), questions(model, samples)):
            row["output"] = None
            if packed := row.pop("packed", b""):
                save = partial(Path.write_bytes, data=packed)
                row["output"] = str(folder.write(name, ".npz", save, Path(row["file"])))
            folder.answered(question, row, bytes_digest(packed))
            rows.append(row)
        folder.write("segmentations", ".csv", partial(write_csv, rows=rows))
    rows.files, rows.earlier = folder.files, folder.earlier
    return rows


def _find(model: Model, pack: bool, path: Path) -> dict[str, Any]:
    row = {"file": str(path), "status": "ok", "reason": ""}
    try:
        if reason := wrong_model(path, model.pipeline.modality):
            raise Rejected(reason)
        found = model.pipeline.segment(path)
    except (Rejected, InputError) as error:
        return row | failure(error)
    origin = {"simulated": True} if model.simulated else {}
    masks = {name: found.pop(name) for name in [*found] if isinstance(found[name], np.ndarray)}
    return row | found | origin | ({"packed": _packed(masks)} if pack else masks)


def _packed(masks: dict[str, Any]) -> bytes:
    np.savez_compressed(content := io.BytesIO(), **masks)
    return content.getvalue()
