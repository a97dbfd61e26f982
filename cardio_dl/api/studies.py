"""From a row for each file to a row for each study."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.core.model_folder import Model
from cardio_dl.evaluation.scoring import Row

# These count frames or pages within one file.
_OF_ONE_FILE = ("end_diastole", "end_systole", "page")
_MIXED = "Its files' DICOM tags name more than one patient. Group them another way, with --by."


def grouped(samples: Sequence[Sample], rows: Sequence[Row]) -> dict[str, list[int]]:
    """Each study's name, and the places of its rows. A file outside any study is one of its own.

    One in which no heart was seen, such as a PDF, joins the DICOM study that has its folder.
    """
    homes = defaultdict(set)
    for sample in samples:
        if sample.extras["header"].study:
            homes[sample.path.parent].add(sample.extras["study"])
    studies = defaultdict(list)
    for index, (sample, row) in enumerate(zip(samples, rows)):
        name, home = sample.extras["study"], homes[sample.path.parent]
        if not name and len(home) == 1 and row["status"] != "ok" and "view" not in row:
            (name,) = home
        studies[name or row["file"] + (f", page {row['page']}" if "page" in row else "")].append(
            index
        )
    return studies


def is_used(row: Row) -> bool:
    """For the verdict or, as an A2C clip is under a model of A4C, for its measurements."""
    return row["status"] == "ok" or "ejection_fraction" in row


def study_row(name: str, samples: Sequence[Sample], rows: Sequence[Row], model: Model) -> Row:
    """The mean over the files that got a verdict, with EF from both views."""
    study: Row = {"study": name, "status": "rejected", "reason": _MIXED, "label": None}
    study |= {f"p_{label}": None for label in model.classes}
    study |= {"folder": str(samples[0].path.parent), "files": ""}
    study |= {"files_used": 0, "files_found": len(rows)}
    patients = {part.extras["header"].patient for sample in samples for part in sample.recordings}
    if len(patients - {""}) > 1 and name != samples[0].extras.get("listed_as"):
        return study
    used = [row["file"] for row in rows if is_used(row)]
    study |= {"files": "; ".join(used), "files_used": len(used)}
    judged = [row for row in rows if row["status"] == "ok"]
    # Clips of one view repeat a measurement. One ECG or Doppler view can show what others do not.
    if model.pipeline.modality != "echo" and len({row["label"] for row in judged}) > 1:
        study["reason"] = "Its files have different verdicts. See each in predictions.csv."
    elif judged:
        numeric = (key for row in judged for key, v in row.items() if isinstance(v, int | float))
        keys = [key for key in dict.fromkeys(numeric) if not key.startswith(_OF_ONE_FILE)]
        means = {key: _mean([row.get(key) for row in judged]) for key in keys}
        label = max(model.classes, key=lambda label: means.get(f"p_{label}", 0))
        agreement = fmean(row["label"] == label for row in judged)
        study |= {"status": "ok", "reason": "", "label": label, "agreement": agreement} | means
    else:
        study |= _failure(rows)
    return study | _ventricle(rows) | ({"simulated": True} if "simulated" in rows[0] else {})


def _failure(rows: Sequence[Row]) -> Row:
    """A file that was not read could have been the one, so errors come first, then apical views."""
    rows = sorted(rows, key=lambda row: (row["status"] != "error", row.get("view") not in View))
    reasons = [*dict.fromkeys(row["reason"] for row in rows)][:2]
    opening = [f"None of its {len(rows)} files can be judged."] * (len(rows) > 1)
    return {"status": rows[0]["status"], "reason": " ".join(opening + reasons)}


def _ventricle(rows: Sequence[Row]) -> Row:
    """EF and volumes, biplane where both views were measured: V = sqrt(V_a4c V_a2c).

    That is Simpson's biplane volume if the views' widths are in proportion along the axis. The
    ratio ESV / EDV is the same mean of the two ratios, so EF needs no scale.
    """

    def in_view(name: str, view: str) -> float:
        own = [row.get(name) for row in rows if row.get("view") == view]
        return _mean(own + [row.get(f"{name}_{view}") for row in rows])

    each = {str(v): ef for v in View if math.isfinite(ef := in_view("ejection_fraction", v))}
    if not each:
        return {}
    remaining = math.prod(100 - ef for ef in each.values()) ** (1 / len(each))
    method = "biplane" if len(each) > 1 else min(each)
    found: Row = {"ejection_fraction": each.get(method, 100 - remaining), "ef_method": method}
    for name in ("edv_ml", "esv_ml"):
        found[name] = math.prod(in_view(name, view) for view in each) ** (1 / len(each))
    return found | {f"ejection_fraction_{view}": ef for view, ef in each.items()}


def _mean(values: Sequence[float | None]) -> float:
    known = [value for value in values if value is not None and math.isfinite(value)]
    return fmean(known) if known else math.nan
