"""Simulated Doppler patients, written as a user would lay them out and read by that reader."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.config import code_digest
from cardio_dl.core.storage import build_once, digest
from cardio_dl.doppler.datasets import doppler
from cardio_dl.doppler.datasets.simulate import FPS, JETS, simulate_doppler
from cardio_dl.errors import check_range
from cardio_dl.io.tables import write_csv
from cardio_dl.io.video_writer import write_video


def load(
    root: Path,
    patients: int = 30,
    clips: int = 2,
    seed: int = 0,
    healthy: bool = False,
    shuffled: bool = False,
    each_frame: bool = False,
) -> Cohort:
    """Patients take the classes in turn. `shuffled` deals the labels out again at random."""
    check_range("data.patients", patients, 1, 9999)
    check_range("data.clips", clips, 1, 99)
    check_range("data.seed", seed, 0, 9999)
    classes = [*JETS, "healthy"] if healthy else [*JETS]
    valves = [classes[number % len(classes)] for number in range(patients)]
    labels = np.random.default_rng(seed).permutation(valves).tolist() if shuffled else valves
    folder = build_once(
        root / f"doppler-phantom-{digest([code_digest(), valves, labels, clips, seed])}",
        lambda draft: _write(draft, valves, labels, clips, seed),
    )
    cohort = doppler.load(folder / "cohort.csv", classes, each_frame, credit="Simulated.")
    return replace(cohort, name="doppler_phantom", simulated=True)


def _write(folder: Path, valves: list[str], labels: list[str], clips: int, seed: int) -> None:
    rows = []
    for number, (valve, label) in enumerate(zip(valves, labels), start=10_000 * seed + 1):
        patient = f"SIM{number:05}"
        (folder / label / patient).mkdir(parents=True)
        for take in range(clips):
            phantom = simulate_doppler(valve if valve in JETS else None, number, take)
            file = f"{label}/{patient}/{patient}_{take + 1}.avi"
            write_video(folder / file, phantom.frames, FPS)
            clearest = phantom.jet.sum((1, 2)).argmax() + 1
            rows.append(
                {"patient": patient, "file": file, "label": label, "reference_frame": clearest}
            )
    write_csv(folder / "cohort.csv", rows)
