"""Thirty clips, and thirty sheets, on two cores beside one."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import cv2
from threadpoolctl import threadpool_limits

import cardio_dl
from benchmarks.harness import Timing, compare, python


def _on(cores: int, work: Callable[[], object]) -> None:
    usual = cv2.getNumThreads()
    cv2.setNumThreads(min(usual, cores))
    with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(cores)), threadpool_limits(cores):
        work()
    cv2.setNumThreads(usual)


def cases(data: Path) -> Iterator[Timing]:
    clips = sorted((data / "hmcqu/HMC-QU/A4C").glob("*.avi"))[:30]
    sheets = sorted((data / "ecg-sheets").glob("*/*.jpg"))[::23][:30]
    echo, ecg = map(cardio_dl.load_model, ("echo-mi", "ecg-mi"))
    with tempfile.TemporaryDirectory() as out:
        works = {
            "`predict()`, 30 clips": partial(cardio_dl.predict, clips, model=echo),
            "`predict()`, 30 sheets": partial(cardio_dl.predict, sheets, model=ecg),
            "`cardio-dl predict`, 30 clips": partial(_command, "predict", clips, out),
            "`cardio-dl predict`, 30 sheets": partial(_command, "predict", sheets, out, "ecg-mi"),
            "`cardio-dl segment`, 30 clips": partial(_command, "segment", clips, out),
        }
        for name, work in works.items():
            two, one = partial(_on, 2, work), partial(_on, 1, work)
            yield compare(f"{name}, two cores", "one at a time on one core", two, one, 1.7, 2)


def _command(name: str, files: list[Path], out: str, model: str = "echo-mi") -> None:
    python("-m", "cardio_dl", name, *files, "--model", model, "--out", out)
