"""A twin is given a real class from five sheets: `python -m benchmarks.ecg_few_shot PTBXL`.

It trains on the signals of normal, infarcted and ST/T records. Conduction disturbance is then added
from drawn sheets. Other drawn sheets test it, and all the sheets are of patients that it never saw.
"""

import sys
import tempfile
from collections import defaultdict
from copy import copy
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score

from benchmarks.harness import python
from cardio_dl import api
from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.cache import caching
from cardio_dl.core.parallel import parallel_map
from cardio_dl.ecg.datasets import ptbxl
from cardio_dl.ecg.digitiser.fidelity import drawn_sheet
from cardio_dl.ecg.reading import read_ecg, read_traces
from cardio_dl.io.tables import write_csv

KNOWN, ADDED = ("norm", "mi", "sttc"), "cd"
TRAINED, TESTED, SHOTS, DRAWS = 100, 25, 5, 10


def _by_class(root: Path) -> dict[str, list[Sample]]:
    """One record of each patient, among those with a single superclass."""
    found = defaultdict(list)
    for sample in {sample.patient: sample for sample in ptbxl.load(root)}.values():
        names = [n for n, has in sample.findings.items() if has and n.startswith("finding_")]
        if len(names) == 1:
            found[names[0].removeprefix("finding_")].append(sample)
    return found


def _drawn(sample: Sample, label: str, folder: Path) -> Sample:
    picture = drawn_sheet(read_traces(sample.path).leads, np.random.default_rng(int(sample.id)))[0]
    Image.fromarray(picture).save(path := folder / f"{sample.id}.bmp")
    return Sample(sample.id, sample.patient, path, label)


def _trained(records: dict[str, list[Sample]], folder: Path) -> object:
    rows = [
        {"patient": sample.patient, "file": sample.path.absolute(), "label": name}
        for name in KNOWN
        for sample in records[name][TESTED : TESTED + TRAINED]
    ]
    write_csv(table := folder / "known.csv", rows)
    twin = ["experiment=ecg_siamese", "model=twin_resnet18", "fold=all", f"output={folder}"]
    twin += ["model.width=256", "model.height=128", "trainer.max_epochs=8"]
    python("train.py", *twin, "data=ecg_sheets", f"data.root={table}")
    return api.load_model(next(folder.glob("ecg_siamese/*/foldall"))).pipeline


def main(root: Path, folder: Path) -> None:
    records, classes = _by_class(root), (*KNOWN, ADDED)
    twin = _trained(records, folder)
    wanted = [
        (sample, name)
        for name in classes
        for sample in records[name][: TESTED + 2 * SHOTS * (name == ADDED)]
    ]
    drawn = tuple(parallel_map(lambda pair: _drawn(*pair, folder), wanted))
    sheets, readings = usable(Cohort("drawn", drawn, classes), read_ecg, "Reading sheets")
    print(f"{len(sheets)} of {len(drawn)} sheets were read")
    truth, scores = np.array([sheet.label for sheet in sheets]), []
    old = [twin.predict(sheet).label for sheet in sheets if sheet.label != ADDED]
    print(f"Balanced accuracy before: {balanced_accuracy_score(truth[truth != ADDED], old):.3f}")
    for rng in map(np.random.default_rng, range(DRAWS)):
        shots = rng.choice(np.flatnonzero(truth == ADDED), SHOTS, replace=False)
        (more := copy(twin)).add_support(ADDED, [twin.picture(readings[k]) for k in shots])
        found = [more.predict(sheet) for k, sheet in enumerate(sheets) if k not in shots]
        rest, labels = np.delete(truth, shots), [one.label for one in found]
        scores.append(
            (
                balanced_accuracy_score(rest, labels),
                recall_score(rest, labels, labels=[ADDED], average="macro"),
                roc_auc_score(rest == ADDED, [one.probabilities[ADDED] for one in found]),
            )
        )
    for name, values in zip(("Balanced accuracy after", "Recall", "AUC"), np.transpose(scores)):
        print(f"{name}: {values.mean():.3f} ({values.min():.3f} to {values.max():.3f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, caching(Path(scratch, "cache")):
        main(Path(sys.argv[1]), Path(scratch))
