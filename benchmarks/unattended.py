"""What unattended jobs promise, checked at full length. docs/jobs.md gives the results.

python -m benchmarks.unattended sweeps
python -m benchmarks.unattended kills
python -m benchmarks.unattended scale HMCQU_FOLDER
"""

import json
import multiprocessing
import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from cardio_dl.cli.train import main as train
from cardio_dl.core.storage import file_digest, read_json
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.io.tables import write_csv

TRAIN = [sys.executable, str(Path(__file__).parent.parent / "train.py")]
# The smallest job whose segmenter finds every wall.
TINY = [
    "experiment=mi_displacement",
    "data.patients=10",
    "data.height=96",
    "data.fps=10",
    "data.beats=1.5",
    "model.widths=[16,16,16]",
    "inputs.size=64",
    "trainer.max_epochs=5",
    "datamodule.batch_size=8",
    "optimizer.lr=2e-2",
    "inputs.zoom=false",
    "datamodule.validation=0.1",
    "augmentation=echo",
    "head.grid=null",
]


def start(target: Callable[..., object], *arguments: Any) -> BaseProcess:
    """A process that has its imports behind it, so that a kill meets the job itself."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [
            "cardio_dl.training.fit",
            "torchvision",
            "sklearn.linear_model",
            "torch._dynamo",
            "onnx",
            "hydra",
        ]
    )
    process = context.Process(target=target, args=arguments)
    process.start()
    return process


def results(output: Path) -> dict[str, str]:
    """The digest of every file in the runs' folders, by its name within its fold."""
    return {
        path.relative_to(fold.parent).as_posix(): file_digest(path)
        for fold in output.glob("[!.]*/*/fold*")
        for path in fold.rglob("*")
        if path.is_file() and path.name not in ("config.yaml", ".lock", "sent.json")
        # Checkpoints hold their own paths, and a logger starts a version for each attempt.
        if not path.parent.name.startswith(("checkpoints", "version_"))
    }


def share_phantom(source: Path, output: Path) -> None:
    """Spare a new output folder the writing of the phantom."""
    for phantom in source.glob(".cache/phantom-*/"):
        shutil.copytree(phantom, output / ".cache" / phantom.name)


def offline_runs(output: Path) -> list[dict[str, Any]]:
    """W&B's offline runs under `output`, read back from their logs."""
    runs = []
    for path in sorted(output.glob("wandb/offline-run-*/*.wandb")):
        run: dict[str, Any] = {"history": [], "exit_code": None, "folder": path.parent}
        for record in _records(path.read_bytes()):
            if record.HasField("run"):
                about = record.run
                run |= {"id": about.run_id, "group": about.run_group, "name": about.display_name}
                run["config"] = _values(about.config.update)
            elif record.HasField("history"):
                run["history"].append(_values(record.history.item))
            elif record.HasField("exit"):
                run["exit_code"] = record.exit.exit_code
        runs.append(run)
    return runs


def _values(items: Any) -> dict[str, Any]:
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def _records(log: bytes) -> Iterator[Any]:
    """LevelDB's log format: blocks of 32 KiB, in which each piece has a 7-byte header."""
    from wandb.proto.wandb_internal_pb2 import Record

    at, pending = 7, b""
    while at + 7 <= len(log):
        length, kind = struct.unpack_from("<HB", log, at + 4)
        pending += log[at + 7 : at + 7 + length]
        at += 7 + length
        if kind in (1, 4):  # A whole record, or a last piece.
            yield Record.FromString(pending)
            pending = b""
        if -at % 32768 < 7:
            at += -at % 32768


def sweeps(folder: Path) -> None:
    grid = ["model.widths=[16,16,16],[16,24,24]", "head=lr,dt", "fold=0,1,2,3,4"]
    for launcher in ("basic", "local"):
        output = folder / launcher
        settings = [*TINY, *grid, f"output={output}", "logger=wandb", "logger.offline=true"]
        command = [*TRAIN, "-m", f"hydra/launcher={launcher}", *settings]
        said = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True).stderr
        said += "".join(path.read_text() for path in output.glob(".cache/sweeps/**/*.err"))
        runs = offline_runs(output)
        print(
            f"{launcher}: {said.count('Fitting the network')} segmenters trained,",
            f"{len(list(output.glob('*/*/fold*/metrics.json')))} results,",
            f"{len({run['id'] for run in runs if run['exit_code'] == 0})} closed W&B runs",
            f"in {len({run['group'] for run in runs})} groups",
            flush=True,
        )


def kills(folder: Path, count: int = 20) -> None:
    """Each kill hits a new run, which is then resumed and compared with an unbroken one."""
    start(print, "Killing.").join()
    began = time.monotonic()
    start(train, [*TINY, f"output={folder / 'unbroken'}"]).join()
    duration, expected = time.monotonic() - began, results(folder / "unbroken")
    moments, same = random.Random(0), []
    while len(same) < count:
        output = Path(tempfile.mkdtemp(dir=folder))
        share_phantom(folder / "unbroken", output)
        job = start(train, [*TINY, f"output={output}"])
        job.join(moments.uniform(0, duration))
        job.kill()
        job.join()
        if job.exitcode == 0:
            continue
        resumable = any(output.glob(".cache/networks/**/last.ckpt"))
        start(train, [*TINY, f"output={output}"]).join()
        same.append((results(output) == expected, resumable))
    print(
        f"{sum(equal for equal, _ in same)} of {count} killed runs ended with the same",
        f"{len(expected)} files; {sum(resumed for _, resumed in same)} resumed from a checkpoint",
    )


def scale(folder: Path, root: str) -> None:
    """One epoch, the head and the test fold, on HMC-QU's A4C recordings and on ten of each."""
    cohort = hmcqu.load(Path(root)).where(lambda sample: sample.view == "a4c")
    for times in (1, 10):
        rows = []
        for copy, sample in ((copy, sample) for copy in range(times) for sample in cohort):
            path = folder / f"{copy}-{sample.path.name}"
            # Bytes past its end make a file new to every cache, and leave the video as it was.
            path.write_bytes(sample.path.read_bytes() + bytes(2 * copy))
            first, last = sample.cycle or (0, 0)
            row = {"file": path, "patient": f"{copy}-{sample.patient}", "label": sample.label}
            rows.append(row | {"mask": sample.mask, "cycle": f"{first + 1} to {last + 1}"})
        write_csv(folder / "cohort.csv", rows)
        data = ["data=table", f"data.root={folder / 'cohort.csv'}", f"output={folder / str(times)}"]
        seconds, peak = _measured(
            [*TRAIN, "experiment=mi_displacement", "trainer.max_epochs=1", *data]
        )
        (scores,) = map(read_json, folder.glob(f"{times}/*/*/fold0/metrics.json"))
        print(
            f"{len(rows)} recordings: {seconds:.0f} s of CPU, {peak:.2f} GB at most,",
            f"{scores['samples']} tested, {scores['failed']} failed",
            flush=True,
        )


def _measured(command: Sequence[str]) -> tuple[float, float]:
    """CPU seconds and peak resident gigabytes, mapped files included (Linux)."""
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status:
        sys.exit("The job failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check: Any = {"sweeps": sweeps, "kills": kills, "scale": scale}[sys.argv[1]]
        check(Path(scratch), *sys.argv[2:])
