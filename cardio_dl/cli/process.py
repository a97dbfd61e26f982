"""A command's process: what it logs, and how it ends on an error."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from cardio_dl.errors import InputError

_CHATTY = ("lightning.pytorch.utilities", "lightning.fabric.utilities", "huggingface_hub")
_NOISE = (
    "Total length of `list` across ranks is zero",
    "many workers",
    "LeafSpec",
    "exists and is not empty",
    "could not find the monitored key",
    "smaller than the logging interval",
    "in eval mode at the start of training",
)


class _Stderr(logging.Handler):
    """Gives a notice about the data once, though every job of a sweep loads that again."""

    def __init__(self) -> None:
        super().__init__()
        self.notices: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (line := self.format(record)) not in self.notices:
            print(line, file=sys.stderr)
        if ".datasets." in record.name or ".cohorts." in record.name:
            self.notices.add(line)


def prepare_process(new_command: bool = False) -> None:
    """Called in each job too, since a launcher may run it in a new process."""
    os.environ |= {"HYDRA_FULL_ERROR": "1"}
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    # Work is already spread over the cores, so OpenCV's own threads would only compete.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    log = logging.getLogger("cardio_dl")
    if new_command or not log.handlers:
        log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(logging.INFO)
    for chatty in _CHATTY:
        logging.getLogger(chatty).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", f"(?s).*({'|'.join(_NOISE)})")
    # These remark on vendors' tags, and can quote them. What matters becomes a row's reason.
    warnings.filterwarnings("ignore", module="pydicom|PIL|openpyxl")


def explained(error: BaseException) -> str | None:
    """One message for an error that the user can put right. None for a fault in the program."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror}. Fix that, and run the same command again."
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "Out of memory. Lower datamodule.batch_size, or run fewer jobs at once."
    return None


@contextmanager
def short_errors() -> Iterator[None]:
    """End with one message, not a traceback, when the user's input is at fault."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as stop:
        # Lightning answers Ctrl-C with a bare exit.
        if KeyboardInterrupt not in (type(stop), type(stop.__context__)):
            raise
        print("Interrupted. The same command resumes.", file=sys.stderr)
        sys.exit(130)
    except Exception as error:
        if message := explained(error):
            sys.exit(f"Error: {message}")
        raise
