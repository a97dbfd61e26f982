"""What the tests of jobs run in processes of their own."""

import os
import resource
import socket
import sys

from benchmarks.unattended import TINY
from cardio_dl.cli.main import main


def train_to(log, arguments, environment=(), limits=()):
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    os.environ.update(environment)
    for limit, value in dict(limits).items():
        resource.setrlimit(limit, (value, value))
    main(["train", *arguments])


def train_on_one_thread(*arguments):
    """Weights depend on the number of threads, which devices share and nodes do not."""
    import torch

    os.environ["OMP_NUM_THREADS"] = "1"  # or Lightning chooses the number afresh
    torch.set_num_threads(1)
    train_to(*arguments)


def _refuse_sockets(record):
    """From here on, a look-up or connection fails before it starts, and is noted."""
    record.touch()

    def audit(event, arguments):
        if event.startswith(
            ("socket.connect", "socket.send", "socket.getaddr", "socket.gethostby")
        ):
            with record.open("a") as file:
                print(event, arguments, file=file)
            raise socket.gaierror(socket.EAI_AGAIN, "refused by the test")

    sys.addaudithook(audit)


def train_offline(folder, arguments):
    _refuse_sockets(folder / "sockets.txt")
    train_to(folder / "job.log", arguments, {"HF_HOME": str(folder / "empty")})


def whole_session_offline(folder):
    _refuse_sockets(folder / "sockets.txt")
    main(["train", *TINY, f"output={folder}"])
    main(["evaluate", f"runs={folder}", f"output={folder / 'report'}", "draws=100", "figures=[]"])
    (model,) = folder.glob("*/*/fold0/model")
    clip = next(folder.glob(".cache/phantom-*/HMC-QU/A4C/*"))
    main(["predict", str(clip), "--model", str(model), "--out", str(folder / "predicted")])
