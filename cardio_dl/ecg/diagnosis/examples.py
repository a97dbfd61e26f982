"""The datasets of `BeatEnsemble`: each record as it is, and as prints of it might be read."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.cache import cache
from cardio_dl.core.storage import file_digest
from cardio_dl.ecg.reading import read_traces
from cardio_dl.ecg.signals.faults import FAULTS, with_fault
from cardio_dl.ecg.signals.features import Summary
from cardio_dl.ecg.signals.reprints import reprinted
from cardio_dl.errors import Rejected

_REPRINTS, _MOST_REPEATS = 4, 8


@cache
def _rows(path: Path, faults: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The record's own row and then its reprints', each with one of `faults`; and those."""
    traces, rng = read_traces(path), np.random.default_rng([*file_digest(path).encode()])
    rows = [(Summary.of(traces).row(), 0)]
    for fault in faults:
        with suppress(Rejected):
            read = reprinted(with_fault(traces, fault, rng), rng)
            rows.append((Summary.of(read).row(), FAULTS.index(fault)))
    return np.array([row for row, _ in rows], np.float16), np.array([fault for _, fault in rows])


class Diagnoses:
    """(row, class index, findings), as `FindingsModule` takes them.

    In training, each draw is one of the record's readings at random, most often its own. If there
    is an `extra` dataset, the smaller of the two is repeated until they weigh about the same.
    """

    def __init__(self, cohort: Cohort, training: bool, findings: Sequence[str] = ()) -> None:
        def read(sample: Sample) -> np.ndarray:
            return _rows(sample.path, ("none",) * _REPRINTS)[0]

        cohort, rows = usable(cohort, read, "Reading ECGs", training)
        extra = [training and sample.id.startswith("extra/") for sample in cohort]
        sizes = Counter(extra)
        repeats = [min(round(max(sizes.values()) / sizes[one]), _MOST_REPEATS) for one in extra]
        drawn = np.arange(len(rows)).repeat(repeats)
        known, self.rows = [cohort.samples[k] for k in drawn], [rows[k] for k in drawn]
        self.labels = [cohort.classes.index(str(sample.label)) for sample in known]
        self.findings = [
            np.array([s.findings.get(n, -1) for n in findings], np.float32) for s in known
        ]
        self.training = training

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int, np.ndarray]:
        rows = self.rows[index]
        row = rows[max(int(torch.randint(-2, len(rows), ())), 0) if self.training else 0]
        return row.astype(np.float32), self.labels[index], self.findings[index]


class Faulty:
    """(row, index in FAULTS, no findings), from whole recordings that have no fault."""

    def __init__(self, cohort: Cohort, training: bool) -> None:
        _, found = usable(cohort, lambda s: _rows(s.path, FAULTS), "Reading ECGs", training=False)
        self.rows = [row for rows, _ in found for row in rows]
        self.labels = [int(fault) for _, faults in found for fault in faults]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int, np.ndarray]:
        return self.rows[index].astype(np.float32), self.labels[index], np.empty(0, np.float32)
