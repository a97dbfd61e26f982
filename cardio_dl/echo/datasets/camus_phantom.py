"""Simulated stills with the chambers outlined, written in CAMUS's layout and read by its reader."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import nibabel
import numpy as np

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.cohorts.segments import View
from cardio_dl.core.config import code_digest
from cardio_dl.core.storage import build_once, digest
from cardio_dl.echo.datasets import camus, phantom_picture
from cardio_dl.echo.datasets.phantom_heart import Heart
from cardio_dl.errors import check_range


def load(root: Path, patients: int = 20) -> Cohort:
    check_range("data.patients", patients, 1, 9999)

    def write(folder: Path) -> None:
        folder.mkdir()
        for number, view in product(range(1, patients + 1), View):
            heart = Heart(number, view.value, beats=1.5)
            arrays = {"": phantom_picture.frames(heart), "_gt": phantom_picture.chambers(heart)}
            for (suffix, frames), (phase, at) in product(
                arrays.items(), {"ED": heart.end_diastole, "ES": heart.end_systole}.items()
            ):
                name = f"patient{number:04}_{view.name[1]}CH_{phase}{suffix}.nii"
                nibabel.save(nibabel.Nifti1Image(frames[at].T, np.eye(4)), folder / name)

    folder = build_once(root / f"camus_phantom-{digest([code_digest(), patients])}", write)
    return replace(camus.load(folder), name="camus_phantom", credit="Simulated.", simulated=True)
