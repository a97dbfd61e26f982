"""What a run records for the flow of patients and the methods paragraph."""

from typing import Any

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.pipeline import Pipeline


def provenance(
    fitted: Pipeline, whole: Cohort, test: Cohort, training: Cohort | None = None
) -> dict[str, Any]:
    """Counts as (files, patients), and the model's parts. Give `training` if networks learned."""
    eligible = fitted.select(test)
    sizes = {
        name: (sum(len(s.recordings) for s in cohort), len({s.patient for s in cohort}))
        for name, cohort in {"cohort": whole, "test": test, "eligible": eligible}.items()
    }
    parts: list[dict[str, Any]] = []
    for part in fitted.parts():
        own, learned = vars(part), training and len(part.learns_from(training))
        parts.append(entry := dict[str, Any](kind=part.kind))
        if any("pull" in head.chosen for head in own.get("heads", {}).values()):
            entry["pulled"] = True
        elif own.get("heads") and (head := own.get("head")):
            entry |= {"head": head["estimator"], "tuned": bool(head.get("grid"))}
        if learned and own.get("graphs") and (groups := own.get("training")):
            entry |= {name: groups[name] for name in ("model", "optimizer", "loss")}
            entry |= {
                "epochs": groups["trainer"]["max_epochs"],
                "adapted": bool(groups["init_from"]),
            }
    views = max((len(sample.recordings) for sample in eligible), default=1)
    return {"credit": whole.credit, "sizes": sizes, "files_per_sample": views, "parts": parts}
