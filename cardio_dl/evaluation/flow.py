"""The flow of an experiment's patients, from the cohort's files to the verdicts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cardio_dl.evaluation.outcomes import Row
from cardio_dl.evaluation.runs import Experiment
from cardio_dl.evaluation.tables import Line, Table

# The notes of lines that leave the flow, and of those that divide its last stage.
LEFT, VERDICT = "left out", "verdict"


def flow_table(experiment: Experiment) -> Table:
    """Each stage, and what leaves between two. A patient leaves with their last file."""
    runs, rows = experiment.runs, experiment.rows
    # Runs before format 3 have no sizes. A leaky split would count a patient in several folds.
    recorded = all("sizes" in run for run in runs) and not experiment.leaky
    unit, views = ("files", runs[0]["files_per_sample"]) if recorded else ("samples", 1)

    def size(own: Sequence[Row]) -> np.ndarray:
        return np.array([views * len(own), len({row["patient"] for row in own})])

    def line(name: str, counts: np.ndarray, note: str = "") -> Line:
        return Line(name, note, dict(zip((unit, "patients"), counts.tolist())))

    stages = [("Scored", size(rows), "The starting model was trained on them")]
    if recorded:
        test, eligible = (np.sum([r["sizes"][k] for r in runs], 0) for k in ("test", "eligible"))
        stages[:0] = [
            ("In the cohort", np.array(runs[0]["sizes"]["cohort"]), ""),
            ("In a test set", test, "In no finished test fold"),
            ("Eligible", eligible, "Without the label, mask or view that the model needs"),
        ]
    read = [row for row in rows if row.get("status") != "error"]
    analysed = [row for row in read if row.get("status") != "rejected"]
    readable = "Read" if len(analysed) < len(read) else "Analysed"
    stages.append((readable, size(read), "Unreadable (scored wrong)"))
    stages.append(("Analysed", size(analysed), "Rejected (scored wrong)"))

    lines = [line(*stages[0][:2])]
    for (_, before, _), (name, counts, reason) in pairwise(stages):
        if (before - counts).any():
            lines += [line(reason, before - counts, LEFT), line(name, counts)]
    if lines[-1].name != "Analysed":
        lines.append(line("Analysed", size(analysed)))
    for name in experiment.classes if any(row.get("label") for row in rows) else ():
        called = [row for row in analysed if row.get("label") == name]
        lines.append(line(f"Called {name}", size(called), VERDICT))
    return Table("Flow of patients", (unit, "patients"), lines)
