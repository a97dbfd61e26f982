"""The wall in every frame of each input."""

import io
import os
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cardio_dl.api.inputs import Paths, as_paths, gather, wrong_model
from cardio_dl.api.outputs import OutputFolder, result_names
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.tables import write_csv
from cardio_dl.pipelines.scoring import failure
from cardio_dl.pipelines.store import Model, load_model
from cardio_dl.workers import in_order


def segment(
    paths: Paths,
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | Path | Model = "echo-mi",
    jobs: int | None = None,
) -> list[dict[str, Any]]:
    """Find the wall in files, folders or cohort tables. Returns a row for each file.

    A row has `file`, `status` and `reason`. Without `out`, an `ok` row also has `wall`: 0 or 1,
    (frames, height, width). With `out`, that array is saved in the file that `output` names.
    """
    model = model if isinstance(model, Model) else load_model(model)
    if model.pipeline.modality != "echo":
        raise InputError("This model has no wall finder. Use echo-mi, or a trained segmenter.")
    given = as_paths(paths)
    files = [sample.path for sample in gather(given)]
    results = in_order(
        partial(_find, model, out is not None), files, "Segmenting", jobs, fork=out is not None
    )
    if out is None:
        return list(results)
    folder, rows = OutputFolder(Path(out), given), []
    for row, file, name in zip(results, files, result_names(files)):
        row["output"] = None
        if packed := row.pop("wall", None):
            save = partial(Path.write_bytes, data=packed)
            row["output"] = str(folder.write(name, ".npz", save, file))
        rows.append(row)
    folder.write("segmentations", ".csv", lambda path: write_csv(path, rows))
    return rows


def _find(model: Model, pack: bool, path: Path) -> dict[str, Any]:
    row = {"file": str(path), "status": "ok", "reason": ""}
    try:
        if reason := wrong_model(path, model.pipeline.modality):
            raise Rejected(reason)
        wall = model.pipeline.segment(path)
    except Exception as error:
        return row | failure(error, path)
    origin = {"simulated": True} if model.simulated else {}
    return row | origin | {"wall": _packed(wall) if pack else wall}


def _packed(wall: np.ndarray) -> bytes:
    """An .npz file. `np.savez_compressed` has one level of compression, which is far slower."""
    content = io.BytesIO()
    with (
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("wall.npy", "w") as member,
    ):
        np.save(member, wall)
    return content.getvalue()
