"""Training on several devices and nodes.

Rank zero alone runs the job: it reads the data, holds the locks, scores the test patients and
writes every file. For each network it leaves an order, which is the pickled training call, and the
other ranks carry that out with it under Lightning's DDP. So they cannot disagree about what is
cached, and they never see a test patient.
"""

import logging
import mmap
import os
import pickle
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import torch
from torch import distributed

from cardio_dl.errors import InputError
from cardio_dl.training.ranks import LOOPBACK, Rank

log = logging.getLogger(__name__)

T = TypeVar("T")
Work = Callable[[Rank], object]

# How long processes wait for each other to start, in seconds.
PATIENCE = 300
# An order is a folder's path, or one of these.
_DONE, _FAILED = "done", "The job stopped on rank 0."
_LOST = "Another process of this job has stopped. Run the same command again to resume."
_MEETING: ContextVar[tuple[Rank, distributed.Store] | None] = ContextVar("meeting", default=None)


def lead_or_follow(trainer: Mapping[str, Any], job: Callable[[], T]) -> T | None:
    """Rank zero runs `job`. Any other rank trains what it is told to, until that job ends."""
    rank = Rank.of(trainer)
    if rank.started == 1:
        return job()
    with _losing_peers():
        _, store = _meet(rank)
        store.set(f"here/{rank.number}", "")
        if rank.number:
            _follow(rank, store)
            return None
        others = range(0, rank.size, rank.size // rank.started)[1:]
        log.info("Waiting for the other processes at %s:%d.", rank.address, rank.port)
        _wait(lambda: store.check([f"here/{number}" for number in others]), rank)
    token, outcome = _MEETING.set((rank, store)), _FAILED
    try:
        result, outcome = job(), _DONE
        return result
    except Exception as error:
        # torchrun may end this process on the first rank's exit, before it can give the cause.
        outcome = f"{_FAILED} {error}"
        raise
    finally:
        _MEETING.reset(token)
        with suppress(distributed.DistError):
            _announce(store, outcome)
            # The store lives in this process, so the others must read it before this one ends.
            store.wait([f"left/{number}" for number in others], timedelta(seconds=5))


def _announce(store: distributed.Store, order: str) -> None:
    store.set(f"order/{store.add('orders', 1)}", order)


def _follow(rank: Rank, store: distributed.Store) -> None:
    for key in (f"order/{number}" for number in count(1)):
        while not store.check([key]):
            time.sleep(0.2)
        if (order := store.get(key).decode()).startswith((_DONE, _FAILED)):
            break
        _obey(rank, store, Path(order))
    # Rank zero may be gone before it can answer.
    with suppress(distributed.DistError):
        store.set(f"left/{rank.number}", "")
    if order != _DONE:
        raise InputError(order)


def _obey(rank: Rank, store: distributed.Store, order: Path) -> None:
    work = _read(order)
    with _group(rank, store, order):
        work(rank)


@contextmanager
def together(work: Work, trainer: Mapping[str, Any], scratch: Path) -> Iterator[Rank]:
    """Have every other rank call `work(its rank)`, while this block does so as rank zero."""
    meeting = _MEETING.get()
    rank = meeting[0] if meeting else Rank.of(trainer)
    if rank.size == 1:
        yield rank
        return
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="order-", dir=scratch.absolute()) as folder:
        _write(work, Path(folder))
        with _losing_peers():
            rank, store = meeting or _meet(rank)
            _announce(store, folder)
            with _group(rank, store, Path(folder)):
                yield rank


def _write(work: Work, order: Path) -> None:
    """Arrays go in a file of their own, which the ranks map, so that they share its memory."""
    spans = []
    with (order / "arrays").open("wb") as file:

        def put(array: pickle.PickleBuffer) -> None:
            start = file.seek(file.tell() + -file.tell() % 64)
            spans.append(slice(start, start + file.write(array.raw())))

        call = cloudpickle.dumps(work, protocol=5, buffer_callback=put)
        file.write(b"\0")  # An empty file cannot be mapped.
    (order / "call").write_bytes(pickle.dumps((call, spans)))


def _read(order: Path) -> Work:
    if not order.is_dir():
        raise InputError(f"This node cannot see {order}. Put output= on a disk that all share.")
    call, spans = pickle.loads((order / "call").read_bytes())
    with (order / "arrays").open("rb") as file:
        arrays = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(call, buffers=[arrays[span] for span in spans])


def _meet(rank: Rank) -> tuple[Rank, distributed.Store]:
    """Open the key-value store through which the ranks talk. Rank zero or torchrun serves it."""
    local = rank.address in (LOOPBACK, "localhost")
    if local:
        os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    options: dict[str, Any] = {"timeout": timedelta(seconds=PATIENCE), "wait_for_workers": False}
    if rank.number or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        _wait(lambda: _answers(rank), rank)
    else:
        try:
            listener = socket.create_server((LOOPBACK if local else "", rank.port))
        except OSError as error:
            raise InputError(f"Port {rank.port} is taken. Set another MASTER_PORT.") from error
        rank = replace(rank, port=listener.getsockname()[1])
        options |= {"is_master": True, "master_listen_fd": listener.detach()}
    store = distributed.TCPStore(rank.address, rank.port, **options)
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    return rank, distributed.PrefixStore(f"cardio_dl/{attempt}", store)


def _answers(rank: Rank) -> bool:
    with suppress(OSError), socket.create_connection((rank.address, rank.port), timeout=5):
        return True
    return False


def _wait(ready: Callable[[], bool], rank: Rank, helpers: Sequence[subprocess.Popen] = ()) -> None:
    deadline = time.monotonic() + PATIENCE
    while not ready():
        if any(helper.poll() is not None for helper in helpers):
            raise InputError(_LOST)
        if time.monotonic() > deadline:
            raise InputError(
                f"The job's processes did not all meet at {rank.address}:{rank.port} within "
                f"{PATIENCE} s. Start the same command on every node, each with its NODE_RANK."
            )
        time.sleep(0.1)


@contextmanager
def _group(rank: Rank, store: distributed.Store, order: Path) -> Iterator[None]:
    """Start the helpers that this node lacks, and join all the ranks in one process group."""
    own = distributed.PrefixStore(order.name, store)
    with ExitStack() as stack:
        helpers = []
        if rank.device == 0 and rank.started < rank.size:
            threads = torch.get_num_threads()
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(max(threads // rank.devices, 1))
            for device in range(1, rank.devices):
                helpers.append(stack.enter_context(_helper(replace(rank, device=device), order)))
        own.set(f"ready/{rank.number}", "")
        _wait(lambda: own.check([f"ready/{n}" for n in range(rank.size)]), rank, helpers)
        backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
        distributed.init_process_group(backend, store=own, rank=rank.number, world_size=rank.size)
        stack.callback(distributed.destroy_process_group)
        yield
        own.set(f"trained/{rank.number}", "")
        # Rank zero deletes the order and the checkpoint, so it goes last.
        awaited = range(rank.size) if rank.number == 0 else ()
        _wait(lambda: own.check([f"trained/{n}" for n in awaited]), rank)


@contextmanager
def _helper(rank: Rank, order: Path) -> Iterator[subprocess.Popen]:
    paths, threads = os.pathsep.join(sys.path), str(torch.get_num_threads())
    with subprocess.Popen(
        [sys.executable, "-c", f"from {__name__} import _help; _help()"],
        stdin=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": threads},
        start_new_session=True,
    ) as process:
        try:
            assert process.stdin
            pickle.dump((rank, order), process.stdin)
            process.stdin.flush()
            yield process
            process.wait(PATIENCE)
        finally:
            process.kill()


def _help() -> None:
    """A helper process. It ends with its parent, whose pipe then closes."""
    rank, order = pickle.load(sys.stdin.buffer)

    def outlive_nobody() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=outlive_nobody, daemon=True).start()
    # Rank zero gives every notice already.
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    with suppress(InputError), _losing_peers():
        _obey(*_meet(rank), order)
    os._exit(0)


@contextmanager
def _losing_peers() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, distributed.DistError) or "gloo" in str(error):
            cause = re.sub(r"^\[.*?\] |\. .*", "", str(error).partition("\n")[0])
            raise InputError(f"{_LOST} ({cause})") from error
        raise
