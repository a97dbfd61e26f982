"""From the files, folders and tables that a user names to samples."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.core.folders import list_files
from cardio_dl.core.model_folder import Model
from cardio_dl.core.storage import digest
from cardio_dl.errors import InputError, check_choice, suggestion
from cardio_dl.io.clips import file_format, header_of, is_recording, read_clip
from cardio_dl.io.exports import split_cines
from cardio_dl.io.sheets import is_document, page_count
from cardio_dl.io.tables import TABLE_SUFFIXES
from cardio_dl.io.waveforms import is_waveform

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_MOST_PAGES = 1000
# Columns of the results that only some runs have.
_OURS = ("page", "patient", "view", "simulated", "agreement", "ejection_fraction")


def as_paths(paths: Paths) -> list[Path]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    # Path.expanduser would raise for a file that is merely named like ~draft.avi.
    return [Path(os.path.expanduser(path)) for path in listed]  # noqa: PTH111


def gather(
    paths: list[Path],
    view: str | None = None,
    by: str | None = None,
    tags: str | Sequence[str] = (),
) -> list[Sample]:
    """A sample for each recording, in the order given. `view` is for those that state none.

    Its `extras` hold its `study` or "", and its DICOM `header` with the `tags` that are named.
    """
    if by is not None:
        check_choice("--by", by, ("study", "folder", "file"))
    keywords = _keywords(tags)
    tables = [p for p in paths if p.suffix.lower() in TABLE_SUFFIXES and not is_waveform(p)]
    samples: list[Sample] = []
    for path in paths:
        if path.is_dir():
            samples += (Sample.of(file, view) for file in _inputs_in(path))
        elif path in tables:
            samples += _listed(path, view, f"{path}: " * (len(tables) > 1))
        else:
            samples.append(Sample.of(path, view))
    if not samples:
        where = ", ".join(map(str, paths)) or "the empty list"
        raise InputError(
            f"There is no video, DICOM, NIfTI, image, PDF or WFDB file in {where}. "
            "Name a file, another folder or a cohort table."
        )
    headers = {sample.path: header_of(sample.path, keywords) for sample in samples}
    cines = {file: cine for cine in split_cines(headers.items()) for file in cine.files}
    result = []
    for sample in samples:
        if (path := cines.get(sample.path, sample.path)) == sample.path:
            header = headers[path]
            names = {"study": header.study, "folder": str(path.parent), "file": ""}
            study = names[by] if by else sample.extras.get("listed_as", header.study)
            known = {"header": header, "study": study}
            result.append(replace(sample, path=path, extras={**sample.extras, **known}))
    return result


def _listed(table: Path, view: str | None, prefix: str) -> Iterator[Sample]:
    """Two tables can give one id to two patients, so a `prefix` keeps their studies apart."""
    from cardio_dl.cohorts.table import load_inputs

    for sample in load_inputs(table):
        named = {"listed_as": prefix + sample.patient} if sample.patient != sample.id else {}
        yield replace(sample, view=sample.view or view, extras={**sample.extras, **named})


def _keywords(tags: str | Sequence[str]) -> list[str]:
    keywords = tags.replace(",", " ").split() if isinstance(tags, str) else [*tags]
    for name in keywords:
        from pydicom.datadict import keyword_dict

        if name not in keyword_dict:
            raise InputError(
                f"--tags takes DICOM keywords, such as PatientID, and {name} is none."
                + suggestion(name, keyword_dict)
            )
    return keywords


def columns(samples: Sequence[Sample], taken: Collection[str]) -> dict[str, str]:
    """The samples' patient, DICOM tags and other columns of their table, with each value once.

    A table's column whose name is `taken`, or is one of ours, gets `table_` in front.
    """
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for part in (part for sample in samples for part in sample.recordings):
        own = {"patient": part.patient} if part.patient != part.id else {}
        for name, text in part.extras.get("columns", {}).items():
            own["table_" * (name in taken or name in _OURS) + name] = text
        for name, text in (own | part.extras["header"].tags).items():
            values[name][text] = None
    return {name: "; ".join(filter(None, texts)) for name, texts in values.items()}


def _inputs_in(folder: Path) -> list[Path]:
    """A WFDB record goes by its header. Our own results count only where there is nothing else."""
    files = list_files(folder)
    signals = {
        file for file in files if file.suffix.lower() in (".hea", ".csv") and is_waveform(file)
    }
    found = [file for file in files if file in signals or is_recording(file)]
    return [file for file in found if not _is_result(file)] or found


def _is_result(file: Path) -> bool:
    named = re.search(r"\.(mask|image)(\.nii\.gz|/\d+\.png)$", file.as_posix())
    ours = named and any((p / ".cardio-dl-segmentations.json").exists() for p in file.parents)
    return bool(ours) or file.name.endswith(".traces.csv")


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
