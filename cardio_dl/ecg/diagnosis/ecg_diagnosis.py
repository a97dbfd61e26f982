"""Our diagnosis: a class and overlapping findings, from whichever stretch of each lead shows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.groups import group_names
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.model_folder import counterpart
from cardio_dl.core.network import sigmoid, softmax
from cardio_dl.core.pipeline import Prediction
from cardio_dl.ecg.diagnosis.adapted import head_inputs, starting_head
from cardio_dl.ecg.reading import read_ecg
from cardio_dl.ecg.signals.features import FEATURES, Summary
from cardio_dl.ecg.signals.intervals import intervals
from cardio_dl.ecg.signals.traces import LEADS
from cardio_dl.errors import InputError
from cardio_dl.heads.pipeline import WithHeads
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace

log = logging.getLogger(__name__)

_NORMAL_RATES = (50, 100)
# Fewer validation records than this would calibrate by chance.
_FEWEST_CALIBRATING = 50


def infarct_first(probabilities: dict[str, float], finding: float) -> dict[str, float]:
    """`mi` is at least the fourth power of its finding's probability, so above 0.84 that wins.

    The classes also learn from datasets whose `abnormal` was never examined for infarction.
    """
    if (own := probabilities.get("mi", 1)) >= (least := finding**4):
        return probabilities
    return {name: p * (1 - least) / (1 - own) for name, p in probabilities.items()} | {"mi": least}


@dataclass(kw_only=True)
class EcgDiagnosis(WithHeads, NetworkPipeline):
    """The members' mean logits are divided by a temperature, which inner validation sets.

    An adapted model keeps its first model's network, and judges by a logistic head on that
    network's logits and the measured waves.
    """

    modality = "ecg"
    drawn = True
    module = "cardio_dl.ecg.diagnosis.network.FindingsModule"
    learned = ("classes", "findings", "temperature", "usual_rhythm")

    # What the odds of a class named `normal` are then multiplied by.
    normal_odds: float = 1.0
    # Penalties to choose among, on the distance from the verdict of the model in `init_from`.
    # Without any, its network is fine-tuned.
    pull: list[float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.normal_odds > 0:
            raise InputError("pipeline.normal_odds must be above 0.")

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        if self.pull is not None and (first := counterpart(self)):
            return self._adapt(first, self.pull, cohort, workspace.seed)
        from cardio_dl.ecg.diagnosis.examples import Diagnoses

        self.classes = cohort.classes
        self.findings = list(dict.fromkeys(name for sample in cohort for name in sample.findings))
        self.training["model"]["findings"] = len(self.findings)
        dataset = partial(Diagnoses, findings=self.findings)
        module, score = self.fit_network(cohort, dataset, workspace, num_classes=len(self.classes))
        train, held = (module.trainer.datamodule.datasets[name] for name in ("train", "val"))
        rhythms = [Summary.rhythm_of(rows[0]) for rows in train.rows]
        self.usual_rhythm = np.median(rhythms, 0).tolist()
        self.temperature = 1.0
        if len(held) >= _FEWEST_CALIBRATING:
            logits = self._logits(np.array([rows[0] for rows in held.rows]))[:, : len(self.classes)]
            self.temperature = max(
                np.geomspace(0.5, 3, 40).tolist(),
                key=lambda one: np.log(softmax(logits / one)[range(len(held)), held.labels]).sum(),
            )
        return score

    def _adapt(self, first: EcgDiagnosis, pulls: list[float], cohort: Cohort, seed: int) -> float:
        from cardio_dl.heads.adapting import adapt_head

        log.info("Keeping the network and refitting the verdict. pipeline.pull=null fine-tunes it.")
        self.graphs, self.weights = first.graphs, first.weights
        for name in self.learned:
            setattr(self, name, getattr(first, name))
        known, rows = usable(cohort, lambda sample: read_ecg(sample).summary.row(), "Reading ECGs")
        evidence = self._evidence(np.array(rows))
        start = first.heads.get("head") or starting_head(evidence, self.classes)
        examples = head_inputs(start, evidence), [str(s.label) for s in known], group_names(known)
        self.heads = {"head": adapt_head(start, pulls, *examples, cohort.classes, seed)}
        return self.heads["head"].inner_score

    def _evidence(self, rows: np.ndarray) -> np.ndarray:
        """The logits of the network's classes, those of its findings, and the FEATURES."""
        return np.c_[self._logits(rows), rows[:, -FEATURES:]]

    def _judged(self, evidence: np.ndarray) -> tuple[Sequence[str], np.ndarray]:
        """The classes, and their probabilities, (n, classes)."""
        if head := self.heads.get("head"):
            return head.classes, head.probabilities(head_inputs(head, evidence))
        return self.classes, softmax(evidence[:, : len(self.classes)])

    def _logits(self, rows: np.ndarray) -> np.ndarray:
        return self.graphs["network"](rows).mean(1).astype(float) / self.temperature

    def predict(self, sample: Sample) -> Prediction:
        reading = read_ecg(sample)
        summary = reading.summary
        classes, found = self._judged(evidence := self._evidence(summary.row()[None]))
        odds = found[0] * [self.normal_odds if name == "normal" else 1 for name in classes]
        chances = dict(zip(classes, (odds / odds.sum()).tolist()))
        usual_rate = _NORMAL_RATES[0] <= round(summary.rate) <= _NORMAL_RATES[1]
        if {"normal", "abnormal"} <= chances.keys() and not usual_rate:
            chances |= {"abnormal": chances["abnormal"] + chances["normal"], "normal": 0.0}
        others = evidence[0, len(self.classes) : -FEATURES]
        findings = dict(zip(self.findings, sigmoid(others).tolist()))
        if not self.heads:
            chances = infarct_first(chances, findings.get("finding_mi", 0))
        verdict = classes.index(max(chances, key=chances.__getitem__))
        return Prediction(
            chances,
            {"heart_rate": round(summary.rate, 1)}
            | intervals(summary.typical, summary.rate)
            | findings,
            replace(reading, drivers=partial(self._drivers, summary, verdict)),
        )

    def _drivers(self, summary: Summary, verdict: int) -> dict[str, float]:
        """See `Reading.drivers`. A lead is left out, as some are in training."""
        usual = replace(summary, rhythm=dict(zip(summary.rhythm, self.usual_rhythm)))
        without = [
            replace(summary, typical=summary.typical * kept[:, None])
            for kept in 1 - np.eye(len(LEADS))
        ]
        evidence = self._evidence(np.array([one.row() for one in (summary, usual, *without)]))
        chances = self._judged(evidence)[1][:, verdict].clip(1e-9, 1 - 1e-9)
        odds = np.log(chances / (1 - chances))
        return dict(zip(("rhythm", *LEADS), (odds[0] - odds[1:]).tolist()))
