"""`train.py` beside a plain PyTorch loop, on HMC-QU's fold 0. It takes 15 minutes or more."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import plain_unet
from benchmarks.harness import Timing, python, watched
from cardio_dl.cohorts.splits import train_test
from cardio_dl.core.storage import read_json
from cardio_dl.echo.anatomy.masks import read_masks
from cardio_dl.echo.datasets import hmcqu

IOU = 0.85
# The plain loop is stopped once it has taken this many times as long as we did.
CAP = 21


def _save_frames(root: Path, folder: Path) -> None:
    """What the plain loop reads. Making it is not timed."""
    for name, cohort in zip(("train", "test"), train_test(hmcqu.load(root), {}, 0, folder)):
        for sample in cohort.where(lambda sample: sample.mask):
            (own := folder / name / sample.id).mkdir(parents=True)
            frames = plain_unet.read_frames(sample.path)[sample.cycle[0] :]
            for number, (frame, wall) in enumerate(zip(frames, read_masks(sample))):
                Image.fromarray(frame).save(own / f"{number}.png")
                Image.fromarray(wall * np.uint8(255)).save(own / f"{number}.mask.png")


def _profiled(output: str, *settings: str) -> tuple[dict[str, float], int]:
    """The seconds that Lightning spent on each action, in all, and the job's peak memory."""
    job = partial(python, "train.py", *settings, f"output={output}", "+trainer.profiler=simple")
    printed, _, peak = watched(job)
    rows = [line.split("|") for line in printed.splitlines() if line.startswith("|")][1:]
    return {row[1].strip().rpartition(".")[2]: float(row[4]) for row in rows}, peak


def cases(data: Path) -> Iterator[Timing]:
    # Like the plain loop, these learn from all of the fold's training patients.
    real = ["data=hmcqu", f"data.root={data / 'hmcqu'}", "datamodule.validation=0"]
    with tempfile.TemporaryDirectory() as output:
        job = partial(python, "train.py", "experiment=seg_fast", *real, f"output={output}")
        _, seconds, peak = watched(job)
        iou = read_json(next(Path(output).glob("seg_fast/*/fold0/metrics.json")))["iou"]
        unet = _profiled(output, "experiment=seg_unet_resnet18", *real, "trainer.max_epochs=2")

        _save_frames(data / "hmcqu", folder := Path(output, "frames"))
        python("-m", "benchmarks.plain_training", folder, IOU, CAP * seconds)
        clock, ious = np.loadtxt(folder / "curve.txt").T
    loop = "U-Net in a plain loop"
    ours, theirs = unet[0]["run_training_epoch"] / 2, np.median(np.diff(clock))
    yield Timing("An epoch of `seg_unet_resnet18`", loop, ours, theirs, 2, unet[1])
    yield Timing(
        f"`seg_fast`, from video files to a scored model of IoU {iou:.3f}",
        f"{loop}, to IoU {IOU} or the cap: best {ious.max():.3f} in {len(ious) - 1} epochs",
        *(seconds, clock[-1], 20, peak),
    )
