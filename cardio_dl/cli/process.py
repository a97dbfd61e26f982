"""A command's process: what it logs, and how it ends on an error or a signal."""

import ctypes
import logging
import os
import platform
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cardio_dl.errors import InputError

_CHATTY = ("lightning.pytorch.utilities", "lightning.fabric.utilities", "huggingface_hub")
_NOISE = (
    "Total length of `list` across ranks is zero",
    "many workers",
    "LeafSpec",
    "exists and is not empty",
    "unauthenticated",
    "sync_dist=True",
    "have no logger configured",
    "in eval mode at the start of training",
    "GPU available but not used",
)
# What this command has said about its dataset, which every job of a sweep loads again.
said: set[str] = set()


class _Stderr(logging.Handler):
    """Looks the stream up each time, since a progress bar swaps it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        line = self.format(record)
        if line not in said:
            sys.stderr.write(f"{line}\n")
        if record.name.startswith("cardio_dl.cohorts.table") or ".datasets." in record.name:
            said.add(line)


def tune_process() -> None:
    """Speed settings that a library must leave to its host. Call it before OpenCV is imported."""
    # Work is already spread over the cores, so OpenCV's own threads would only compete.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    if platform.libc_ver()[0] == "glibc":
        # By default freed arrays go back to the system. Faulting them in again can take a third.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(-3, 32 << 20)  # M_MMAP_THRESHOLD, at its largest
        mallopt(-1, 1 << 29)  # M_TRIM_THRESHOLD


def prepare_process() -> None:
    """Called in each job, since a launcher may run it in a new process."""
    from omegaconf import OmegaConf

    OmegaConf.register_new_resolver(
        "simulated_or", lambda a, b, *, _root_: a if _root_.data.simulated else b, replace=True
    )
    log = logging.getLogger("cardio_dl")
    if not log.handlers:
        log.addHandler(_Stderr())
    log.setLevel(logging.INFO)
    log.propagate = False
    for chatty in _CHATTY:
        logging.getLogger(chatty).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", f"(?s).*({'|'.join(_NOISE)})")
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    tune_process()


def explained(error: BaseException) -> str | None:
    """One message for an error that the user can put right. None for a fault in the program."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror}. Fix that, and run the same command again."
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "Out of memory. Lower model.recipe.batch_size, or run fewer jobs at once."
    return None


@contextmanager
def short_errors() -> Iterator[None]:
    """End with one message, not a traceback, when the user's input is at fault."""
    try:
        yield
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        sys.exit(130)
    except Exception as error:
        if message := explained(error):
            sys.exit(f"Error: {message}")
        raise


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """A polite kill then closes W&B and removes drafts, unless a launcher has its own plan."""
    main_thread = threading.current_thread() is threading.main_thread()
    if not main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    usual = sys.unraisablehook

    def insist(lost: Any) -> None:
        # Python drops an exit that lands in a finaliser.
        if lost.exc_type is SystemExit:
            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGTERM)).start()
        else:
            usual(lost)

    sys.unraisablehook = insist
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        sys.unraisablehook = usual
