"""Adapting to few patients: `python -m benchmarks.adaptation echo|ecg|outlines DATA WORK`.

DATA holds `hmcqu`, `ptbxl` and `ecg-sheets`. WORK keeps the first models and the altered files. In
each draw, every model is scored on the same patients, whom none of them has seen. After
`outlines DATA WORK`, `--two-frames` learns from only two masks of each patient.
"""

import logging
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import hydra
import numpy as np

from cardio_dl.cli import config, settings
from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.splits import train_test
from cardio_dl.core.cache import caching
from cardio_dl.core.model_folder import Model, load_model
from cardio_dl.core.pipeline import Pipeline
from cardio_dl.core.storage import build_once, file_digest
from cardio_dl.ecg.datasets import ecg_sheets, ptbxl
from cardio_dl.ecg.reading import read_traces
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.evaluation.metrics import summarise
from cardio_dl.evaluation.scoring import attempt
from cardio_dl.io.clips import read_clip
from cardio_dl.io.tables import write_csv
from cardio_dl.io.video_writer import write_video
from cardio_dl.training.workspace import Workspace

SHEETS = 180
# So many of those served to design the ECG's head, and are in no draw.
DESIGN = 50


def fitted(overrides: list[str], cohort: Cohort, work: Path) -> Pipeline:
    """What `train.py` fits with these settings."""
    with hydra.initialize_config_dir(str(config.CONF)):
        resolved = settings.resolved(hydra.compose("train", overrides), overrides)
    return Workspace(work).fitted(settings.pipeline_of(resolved, overrides)[0], cohort)[0]


def first_model(overrides: list[str], cohort: Cohort, folder: Path) -> Path:
    def save(draft: Path) -> None:
        Model.of(fitted(overrides, cohort, folder.parent), cohort, None).save(draft)

    return build_once(folder, save)


def scores(pipeline: Pipeline, test: Cohort) -> dict[str, float]:
    """A rejected sample counts as wrong."""
    rows = []
    for sample in test:
        row, prediction = attempt(pipeline, sample)
        row |= {"id": sample.id, "patient": sample.patient, "truth": sample.label}
        rows.append(row | (pipeline.score(sample, prediction) if sample.mask else {}))
    return summarise(rows, test.classes)


def draws(cohort: Cohort, patients: int, count: int) -> Iterator[tuple[Cohort, Cohort]]:
    """So many patients, stratified by label, and all the others."""
    share = patients / len({sample.patient for sample in cohort})
    for seed in range(count):
        others, drawn, _ = train_test(cohort, {"holdout": share, "seed": seed}, 0, None)
        yield drawn, others


def compare(
    first: str | Path,
    experiment: list[str],
    splits: list[tuple[Cohort, Cohort]],
    work: Path,
    **others: list[str],
) -> None:
    """Print each model's mean over the draws, and how the adapted one differs from it."""
    unadapted = load_model(first)
    models = {"adapted": [*experiment, f"init_from='{first}'"], "from nothing": experiment} | others
    found = {name: [] for name in (*models, "unadapted")}
    for drawn, test in splits:
        assert not unadapted.trained_on(test)
        for name, overrides in models.items():
            found[name].append(scores(fitted(overrides, drawn, work), test))
        found["unadapted"].append(scores(unadapted.pipeline, test))
    print(f"{len(splits)} draws; the last trains on {len(drawn)} and tests {len(test)}")
    for key in sorted(
        {"accuracy", "auc", "brier_mi", "iou", "failed"} & found["adapted"][0].keys()
    ):
        values = {name: np.array([one[key] for one in own]) for name, own in found.items()}
        for name, own in values.items():
            gap = values["adapted"] - own
            versus = f"adapted {gap.mean():+.3f}: higher in {sum(gap > 0)}, lower in {sum(gap < 0)}"
            shown = f"{own.mean():.3f} ({own.min():.3f} to {own.max():.3f})"
            print(f"{key:9}{name:13}{shown}  {versus * (name != 'adapted')}")


def altered(sample: Sample, folder: Path) -> Sample:
    """As from another scanner: softer, brighter and noisier, with persistence. Labels alone."""

    def write(draft: Path) -> None:
        clip, rng = read_clip(sample.path), np.random.default_rng([*sample.id.encode()])
        sigma = clip.frames.shape[1] / 200
        frames = np.array([cv2.GaussianBlur(frame, (0, 0), sigma) for frame in clip.frames]) / 255
        frames[1:] = 0.6 * frames[1:] + 0.4 * frames[:-1]
        frames = frames**0.7 * rng.normal(1, 0.15, frames.shape)
        write_video(draft, (255 * frames.clip(0, 1)).astype(np.uint8), round(clip.fps))

    return replace(sample, path=build_once(folder / f"{sample.id}.avi", write), segments={})


def echo(data: Path, work: Path) -> None:
    experiment = ["experiment=mi_tracking", "data=hmcqu", "data.root=."]
    source, target, _ = train_test(hmcqu.load(data / "hmcqu", masks=False), {"folds": 2}, 0, None)
    first = first_model(experiment, source, work / "echo-first")
    target = replace(target, samples=tuple(altered(one, work / "altered") for one in target))
    compare(first, experiment, [*draws(target, 20, 20)], work)


def digitised(root: Path, folder: Path) -> Cohort:
    """The distinct ones among random Mendeley sheets, as traces, in a random order."""

    def write(draft: Path) -> None:
        files = {file_digest(path): path for path in sorted(root.glob("*/*.jpg"))}
        for content in sorted(files)[:SHEETS]:
            traces = draft / files[content].parent.name / f"{content}.traces.csv"
            write_csv(traces, read_traces(files[content]).csv_rows())

    sheets = ecg_sheets.load(build_once(folder, write))
    return replace(sheets, samples=tuple(sorted(sheets, key=lambda sample: sample.path.name)))


def ecg(data: Path, work: Path) -> None:
    experiment = ["experiment=ecg_diagnosis"]
    first = first_model(experiment, ptbxl.load(data / "ptbxl"), work / "ecg-first")
    sheets = digitised(data / "ecg-sheets", work / "traces")
    target = replace(sheets, samples=sheets.samples[DESIGN:])
    compare(first, experiment, [*draws(target, 20, 10)], work, ecg_traces=["experiment=ecg_traces"])


def on_two_frames(sample: Sample) -> Sample:
    """End-diastole, and two fifths of the way through the beat."""
    first, last = sample.cycle
    return replace(sample, extras={"corrected": [first, first + round(0.4 * (last - first))]})


def outlines(data: Path, work: Path) -> None:
    """`echo-chambers` has seen only CAMUS. Unadapted, its myocardium stands for HMC-QU's wall."""
    masked = hmcqu.load(data / "hmcqu").where(lambda sample: sample.mask)
    pool, test, _ = train_test(masked, {"folds": 4}, 0, None)
    experiment = ["experiment=seg_fast", "data=hmcqu", "data.root=."]
    drawn = [ten for ten, _ in draws(pool, 10, 4)]
    if "--two-frames" in sys.argv:
        # As many steps as all the frames would take, so that neither model is short of them.
        experiment.append("datamodule.epoch_size=100")
        drawn = [replace(ten, samples=tuple(map(on_two_frames, ten))) for ten in drawn]
    compare("echo-chambers", experiment, [(ten, test) for ten in drawn], work)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    subject, data_folder, work_folder = sys.argv[1], *map(Path, sys.argv[2:4])
    with caching(work_folder / "arrays"):
        {"echo": echo, "ecg": ecg, "outlines": outlines}[subject](data_folder, work_folder)
