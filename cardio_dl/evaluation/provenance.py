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
    parts = []
    for part in fitted.parts():
        own, learned = vars(part), training and len(part.learns_from(training))
        head = own["head"] if own.get("heads") else None
        network = own.get("training") if learned and own.get("graphs") else None
        parts.append({"kind": part.kind, "head": head, "network": network})
    views = max((len(sample.recordings) for sample in eligible), default=1)
    return {"credit": whole.credit, "sizes": sizes, "files_per_sample": views, "parts": parts}
