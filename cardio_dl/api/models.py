"""New model folders from old ones: a clean copy, and a twin network with another class."""

import os
from dataclasses import replace
from pathlib import Path

from cardio_dl.api.inputs import Paths, as_paths, gather
from cardio_dl.cohorts.cells import class_name
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.core.model_folder import Model, load_model
from cardio_dl.core.storage import file_digest
from cardio_dl.ecg.reading import read_ecg
from cardio_dl.ecg.siamese.ecg_siamese import EcgSiamese
from cardio_dl.errors import InputError, Rejected


def clean_model(model: str | Path, out: str | os.PathLike[str]) -> Model:
    """Write `model` in the new folder `out`, without what format 1 kept of its patients."""
    return _saved(load_model(model), Path(out).expanduser())


def add_class(paths: Paths, out: str | os.PathLike[str], *, model: str | Path, name: str) -> Model:
    """Write, in the new folder `out`, `model` with these sheets as support examples of `name`.

    If the model has that class already, they join its examples.
    """
    label, base = class_name(name), load_model(model)
    twin = base.pipeline
    if not isinstance(twin, EcgSiamese):
        raise InputError(f"{model} is not a twin network. Train one with experiment=ecg_siamese.")
    if not label:
        raise InputError(f"{name!r} cannot name a class. Use letters or digits.")
    files, pictures = [sample.path for sample in gather(as_paths(paths))], []
    for file in files:
        try:
            pictures.append(twin.picture(read_ecg(Sample.of(file))))
        except Rejected as reason:
            raise InputError(f"{file} cannot be an example. {reason} Leave it out.") from None
    twin.add_support(label, pictures)
    card = f"{base.card}\n{len(files)} support examples of `{label}` were added without training.\n"
    digests = base.digests | set(map(file_digest, files))
    added = replace(base, classes=tuple(twin.classes), digests=digests, card=card)
    return _saved(added, Path(out).expanduser())


def _saved(model: Model, folder: Path) -> Model:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Choose a new folder for --out.")
    model.save(folder)
    return load_model(folder)
