"""How soon `train.py` answers when there is little or nothing to train."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Case, python
from benchmarks.unattended import TRAIN


def _train(*arguments: str, status: int = 0) -> None:
    done = subprocess.run([*TRAIN, *arguments], capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(done.stderr)


def cases(data: Path) -> Iterator[Case]:
    lightning = partial(python, "-c", "import lightning")
    case = partial(Case, beside="import lightning", theirs=lightning)
    yield case("train.py --help", ours=partial(_train, "--help"), target=3)
    mistyped = partial(_train, "experiment=mi_trakcing", status=1)
    yield case("train.py: a mistyped experiment", ours=mistyped, target=3)

    real = data / "hmcqu"
    cohort = ["data=hmcqu", f"data.root={real}"] if real.is_dir() else []
    with tempfile.TemporaryDirectory() as output:
        job = ["experiment=mi_displacement", *cohort, "trainer.max_epochs=3", f"output={output}"]
        _train(*job, "head=dt")
        name = "hmcqu" if cohort else "simulated"
        yield case(
            f"train.py: a finished run ({name})", ours=partial(_train, *job, "head=dt"), target=3
        )

        def second(head: str) -> None:
            for fitted in Path(output).glob(".cache/fitted/mi_detector-*/"):
                shutil.rmtree(fitted)
            shutil.rmtree(Path(output, "mi_displacement"))
            _train(*job, f"head={head}")

        for head in ("lr", "svm", "rf"):
            work = f"train.py: head={head} on cached features ({name})"
            yield case(work, ours=partial(second, head), target=1)
