"""From the files, folders and tables that a user names to samples."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.cohorts.views import studies
from cardio_dl.core.folders import list_files
from cardio_dl.core.model_folder import Model
from cardio_dl.core.storage import digest
from cardio_dl.errors import InputError
from cardio_dl.io.clips import file_format, is_recording, read_clip
from cardio_dl.io.sheets import is_document, page_count
from cardio_dl.io.tables import TABLE_SUFFIXES
from cardio_dl.io.waveforms import is_waveform

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_MOST_PAGES = 1000


def as_paths(paths: Paths) -> list[Path]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    # Path.expanduser would raise for a file that is merely named like ~draft.avi.
    return [Path(os.path.expanduser(path)) for path in listed]  # noqa: PTH111


def gather(paths: list[Path], view: str | None = None, paired: bool = False) -> list[Sample]:
    """A sample for each file, in the order given. `view` is for those that state none.

    With `paired`, a table's A4C and A2C rows of one patient become one sample.
    """
    samples: list[Sample] = []
    for path in paths:
        if path.is_dir():
            samples += (Sample.of(file, view) for file in _inputs_in(path))
        elif path.suffix.lower() in TABLE_SUFFIXES and not is_waveform(path):
            from cardio_dl.cohorts.table import load_inputs

            cohort = load_inputs(path)
            rows = tuple(replace(sample, view=sample.view or view) for sample in cohort)
            samples += _pairs(replace(cohort, samples=rows)) if paired else rows
        else:
            samples.append(Sample.of(path, view))
    if not samples:
        where = ", ".join(map(str, paths)) or "the empty list"
        raise InputError(
            f"There is no video, DICOM, NIfTI, image, PDF or WFDB file in {where}. "
            "Name a file, another folder or a cohort table."
        )
    return samples


def _inputs_in(folder: Path) -> list[Path]:
    """A WFDB record goes by its header. Our own traces count only where there is nothing else."""
    files = list_files(folder)
    signals = {
        file for file in files if file.suffix.lower() in (".hea", ".csv") and is_waveform(file)
    }
    found = [file for file in files if file in signals or is_recording(file)]
    return [file for file in found if not file.name.endswith(".traces.csv")] or found


def paged(samples: list[Sample], stated: dict[str, int]) -> list[Sample]:
    """A sample for each page of each ECG's file, with what the user states of its print."""
    result = []
    for sample in samples:
        if (count := page_count(sample.path)) > _MOST_PAGES:
            raise InputError(
                f"{sample.path} has {count} pages, over the limit of {_MOST_PAGES}. Split it."
            )
        pages = [{"page": page + 1} for page in range(count)] if count > 1 else [{}]
        result += [replace(sample, extras={**sample.extras, **stated, **page}) for page in pages]
    return result


def questions(model: Model, samples: list[Sample]) -> list[str]:
    """A name for asking `model` about each sample, however its path was typed."""
    asked = digest([model.pipeline.spec(), sorted(model.digests)])
    return [
        digest(
            [
                asked,
                [os.path.realpath(r.path) for r in s.recordings],
                *filter(None, [s.extras.get("page")]),
            ]
        )
        for s in samples
    ]


def is_apical(sample: Sample) -> bool:
    """False if a table gives a view that no echo model reads, such as PLAX."""
    return sample.view in (None, *View)


def _pairs(cohort: Cohort) -> list[Sample]:
    """Each study where its A4C row stood. A row without a partner stays, to be rejected."""
    found = studies(cohort.where(is_apical), "both").samples
    starting = {study.parts[0].id: study for study in found}
    joined = {study.parts[1].id for study in found}
    return [starting.get(sample.id, sample) for sample in cohort if sample.id not in joined]


def wrong_model(path: Path, modality: str) -> str | None:
    """The reason to turn away an ECG sheet from a model of ultrasound, or the reverse.

    Only a file in the other kind's usual format is decoded for this.
    """
    try:
        kind = "signal" if is_waveform(path) else file_format(path)
        if kind == "dicom" and is_document(path):
            kind = "pdf"
        if (kind in ("images", "pdf", "signal")) == (modality == "ecg"):
            return None
        sheet = kind in ("pdf", "signal") or _is_paper(read_clip(path).frames)
    except InputError:
        return None
    if sheet and modality != "ecg":
        return (
            "This looks like a printed sheet or a signal, not ultrasound. "
            "For an ECG, use `cardio-dl predict --model ecg-mi`."
        )
    if not sheet and modality == "ecg":
        return "This looks like ultrasound, not an ECG sheet. For echo, use `--model echo-mi`."
    return None


def _is_paper(frames: np.ndarray) -> bool:
    """Paper is light nearly everywhere. Ultrasound, even on a white margin, has much black."""
    return len(frames) == 1 and bool(np.percentile(frames[0, ::4, ::4], 15) > 80)
