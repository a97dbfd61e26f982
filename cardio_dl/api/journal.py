"""The finished part of a long job, kept on disk so that a killed job goes on where it stopped."""

import json
import logging
import shutil
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.core.model_folder import Model
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.storage import atomic, clear_drafts, digest, read_json

log = logging.getLogger(__name__)

# Plain values, among them the sample's `row`.
Answer = dict[str, Any]
# Answers a sample, and may write files in the folder that it is given.
Work = Callable[[Sample, Path | None], Answer]


class Journal:
    """A folder for each finished sample. Without a `folder`, nothing is kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._used: list[Path] = []

    def map(
        self,
        work: Work,
        samples: Sequence[Sample],
        title: str,
        jobs: int | None,
        model: Model,
        *options: object,
    ) -> Iterable[tuple[Answer, Any]]:
        """Each sample's answer and folder, in order. `options` are all else that `work` reads."""
        if not (folder := self.folder):
            return parallel_map(lambda sample: (work(sample, None), None), samples, title, jobs)
        clear_drafts(folder)
        entries, repeats = [], Counter[str]()
        for sample in samples:
            repeats[name := digest([title, sample.id, str(sample.path)])] += 1
            entries.append(folder / f"{name}-{repeats[name]}")
        self._used += entries
        if finished := sum(entry.exists() for entry in entries):
            log.info("Resuming: %d of %d are done, unless they changed.", finished, len(entries))
        # Only a saved model has a checksum that covers all it has learned.
        asked = digest([model.checksum or uuid.uuid4(), model.pipeline, options])
        pairs = [*zip(samples, entries)]
        answers = parallel_map(lambda pair: _once(work, asked, *pair), pairs, title, jobs)
        # `parallel_map` shows its bar to a terminal alone. A log file gets one now and then.
        hidden = sys.stderr.isatty()
        return tqdm(answers, title, len(pairs), disable=hidden, delay=5, mininterval=5)

    def clear(self) -> None:
        """Once the results stand. What another job finished stays."""
        for entry in self._used:
            shutil.rmtree(entry, ignore_errors=True)
        if self.folder:
            with suppress(OSError):
                self.folder.rmdir()


def _once(work: Work, asked: str, sample: Sample, entry: Path) -> tuple[Answer, Path]:
    """Errors are tried again, and so are WFDB records, whose signals lie in other files."""
    stamp = None
    with suppress(OSError, ValueError):
        stamp = digest([asked, sample])
        kept = read_json(entry / "answer.json")
        again = kept["row"]["status"] == "error" or sample.path.with_suffix(".hea").exists()
        if kept["stamp"] == stamp and not again:
            return kept, entry
    with atomic(entry) as draft:
        draft.mkdir()
        text = json.dumps(work(sample, draft) | {"stamp": stamp}, default=lambda v: v.item())
        (draft / "answer.json").write_text(text, "ascii")
    return json.loads(text), entry
