"""Simulated patients, written in HMC-QU's layout and read by its reader."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
from scipy.io import savemat

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import SEGMENTS, Segment
from cardio_dl.core.config import code_digest
from cardio_dl.core.storage import build_once, digest, read_json, write_json
from cardio_dl.echo.datasets import hmcqu, phantom_picture
from cardio_dl.echo.datasets.phantom_heart import Heart
from cardio_dl.errors import check_range
from cardio_dl.io.video_writer import write_video

# Anterior, inferior and lateral infarcts: the segments always weak, and those sometimes weak.
_INFARCTS = (((7, 13, 14, 15, 16), (1, 9)), ((3, 4, 9, 10), (14, 15)), ((6, 12), (1, 16)))


def load(
    root: Path,
    patients: int = 40,
    seed: int = 0,
    height: int = 192,
    fps: int = 20,
    beats: float = 2.0,
) -> Cohort:
    """Every second patient has an infarct. Each has an A4C and an A2C recording, with masks."""
    check_range("data.patients", patients, 1, 9999)
    check_range("data.seed", seed, 0, 9999)
    check_range("data.height", height, 64, 1024)
    check_range("data.fps", fps, 10, 100)
    check_range("data.beats", beats, 1, 10, whole=False)
    folder = build_once(
        root / f"phantom-{digest([code_digest(), patients, seed, height, fps, beats])}",
        lambda draft: _write(draft, patients, seed, height=height // 2 * 2, fps=fps, beats=beats),
    )
    return replace(hmcqu.load(folder), name="phantom", credit="Simulated.", simulated=True)


def truth(sample: Sample) -> Heart:
    """The known motion behind one of the phantom's samples."""
    return Heart(**read_json(sample.path.parents[2] / "truth.json")[sample.id])


def _weak(seed: int, number: int) -> dict[str, float]:
    if number % 2 == 0:
        return {}
    random = np.random.default_rng([seed, number])
    always, sometimes = _INFARCTS[number // 2 % len(_INFARCTS)]
    numbers = [*always, *(segment for segment in sometimes if random.random() < 0.5)]
    return {Segment(segment).key: round(random.uniform(0, 0.3), 2) for segment in numbers}


def _write(folder: Path, patients: int, seed: int, **recording: Any) -> None:
    (folder / hmcqu.MASK_FOLDER).mkdir(parents=True)
    hearts = {}
    for view, segments in SEGMENTS.items():
        videos = folder / "HMC-QU" / view.name
        videos.mkdir(parents=True)
        book = openpyxl.Workbook()
        sheet = book.worksheets[0]
        sheet.append(["ECHO", "LABEL", *[None] * 5, "One cardiac-cycle frames", None, "Masks"])
        sheet.append(
            [None, *(f"SEG{s.value}" for s in segments), "Reference Frame", "End of Cycle"]
        )
        for number in range(1, patients + 1):
            name = f"SIM{seed}{number:04}_{view.name[1]}CH_1"
            heart = Heart(10_000 * seed + number, view.value, _weak(seed, number), **recording)
            first, last = heart.cycle
            write_video(videos / f"{name}.avi", phantom_picture.frames(heart), heart.fps)
            wall = {"predicted": phantom_picture.masks(heart, (224, 224))[first : last + 1]}
            with (folder / hmcqu.MASK_FOLDER / f"Mask_{name}.mat").open("wb") as file:
                savemat(file, wall, do_compression=True)
                # SciPy puts the time in the header, which would give equal runs different hashes.
                file.seek(0)
                file.write(b"MATLAB 5.0 MAT-file".ljust(116))
            labels = ["MI" if segment.key in heart.weak else "non-MI" for segment in segments]
            sheet.append([name, *labels, first + 1, last + 1, "ü"])
            hearts[name] = asdict(heart)
        book.save(folder / f"{view.name}.xlsx")
    write_json(folder / "truth.json", hearts)
