"""How soon the commands answer when there is little or nothing to train."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Timing, compare, python


def _train(*arguments: str, status: int = 0) -> None:
    python("train.py", *arguments, status=status)


def cases(data: Path) -> Iterator[Timing]:
    lightning = partial(python, "-c", "import lightning")
    case = partial(compare, beside="import lightning", theirs=lightning)
    for command in ("train.py", "evaluate.py", "-m cardio_dl"):
        name = command.replace("-m cardio_dl", "cardio-dl")
        yield case(f"`{name} --help`", ours=partial(python, *command.split(), "--help"), target=3)
    mistyped = partial(_train, "experiment=mi_trakcing", status=1)
    yield case("`train.py`: a mistyped experiment", ours=mistyped, target=3)

    cohort = ["data=hmcqu", f"data.root={data / 'hmcqu'}"]
    with tempfile.TemporaryDirectory() as output:
        job = ["experiment=mi_displacement", *cohort, "trainer.max_epochs=3", f"output={output}"]
        _train(*job, "head=dt")
        yield case(
            "`train.py`: a finished run, repeated", ours=partial(_train, *job, "head=dt"), target=3
        )

        def second(head: str) -> None:
            for fitted in Path(output).glob(".cache/fitted/mi_detector-*/"):
                shutil.rmtree(fitted)
            shutil.rmtree(Path(output, "mi_displacement"))
            _train(*job, f"head={head}")

        for head in ("lr", "svm", "rf"):
            work = f"`train.py head={head}` on cached features"
            yield case(work, ours=partial(second, head), target=1)
