"""Teach a twin network another class from a few sheets, without training."""

import os
from pathlib import Path

from cardio_dl.api.inputs import Paths, as_paths, gather
from cardio_dl.data.cells import class_name
from cardio_dl.data.cohort import Cohort
from cardio_dl.data.ecg_readings import read_thumbnail
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.storage import atomic
from cardio_dl.pipelines.ecg_siamese import EcgSiamese
from cardio_dl.pipelines.store import Model, load_model, save_model


def add_class(paths: Paths, out: str | os.PathLike[str], *, model: str | Path, name: str) -> Model:
    """Write, in the new folder `out`, `model` with these sheets as support examples of `name`.

    If the model has that class already, they join its examples.
    """
    folder, label, base = Path(out).expanduser(), class_name(name), load_model(model)
    twin = base.pipeline
    if not isinstance(twin, EcgSiamese):
        raise InputError(f"{model} is not a twin network. Train one with experiment=ecg_siamese.")
    if not label:
        raise InputError(f"{name!r} cannot name a class. Use letters or digits.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Choose a new folder for --out.")
    samples, pictures = tuple(gather(as_paths(paths))), []
    for sample in samples:
        try:
            pictures.append(read_thumbnail(sample.path, *twin.size))
        except Rejected as reason:
            raise InputError(
                f"{sample.path} cannot be an example. {reason} Leave it out."
            ) from None
    twin.add_support(label, pictures)

    added = Cohort("added", samples, tuple(twin.classes), simulated=base.simulated)
    with atomic(folder) as draft:
        save_model(twin, draft, added, None, base)
        (draft / "README.md").write_text(
            "# Model card\n\nResearch software, not a medical device: do not use it for diagnosis."
            f"\n\nA twin network to which {len(samples)} support examples of `{label}` were added "
            f"without training. Its classes are {', '.join(twin.classes)}. The data credit and "
            "licence on the card of the model that it came from still apply.\n",
            encoding="utf-8",
        )
    return load_model(folder)
