"""Our diagnosis: a class and overlapping findings, from whichever stretch of each lead shows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.network import softmax
from cardio_dl.core.pipeline import Prediction
from cardio_dl.ecg.reading import read_ecg
from cardio_dl.ecg.signals.features import Summary
from cardio_dl.ecg.signals.intervals import intervals
from cardio_dl.ecg.signals.traces import LEADS
from cardio_dl.errors import InputError
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace

_NORMAL_RATES = (50, 100)
# Fewer validation records than this would calibrate by chance.
_FEWEST_CALIBRATING = 50


@dataclass(kw_only=True)
class EcgDiagnosis(NetworkPipeline):
    """The members' mean logits are divided by a temperature, which inner validation sets."""

    modality = "ecg"
    drawn = True
    module = "cardio_dl.ecg.diagnosis.network.FindingsModule"
    learned = ("classes", "findings", "temperature", "usual_rhythm")

    # What the odds of a class named `normal` are then multiplied by.
    normal_odds: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.normal_odds > 0:
            raise InputError("pipeline.normal_odds must be above 0.")

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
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

    def _logits(self, rows: np.ndarray) -> np.ndarray:
        return self.graphs["network"](rows).mean(1).astype(float) / self.temperature

    def predict(self, sample: Sample) -> Prediction:
        reading = read_ecg(sample)
        summary = reading.summary
        logits, others = np.split(self._logits(summary.row()[None])[0], [len(self.classes)])
        weights = [self.normal_odds if name == "normal" else 1 for name in self.classes]
        chances = dict(zip(self.classes, softmax(logits + np.log(weights)).tolist()))
        usual_rate = _NORMAL_RATES[0] <= round(summary.rate) <= _NORMAL_RATES[1]
        if {"normal", "abnormal"} <= chances.keys() and not usual_rate:
            chances |= {"abnormal": chances["abnormal"] + chances["normal"], "normal": 0.0}
        findings = dict(zip(self.findings, (0.5 + 0.5 * np.tanh(others / 2)).tolist()))
        verdict = self.classes.index(max(chances, key=chances.__getitem__))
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
        logits = self._logits(np.array([one.row() for one in (summary, usual, *without)]))
        chances = softmax(logits[:, : len(self.classes)])[:, verdict].clip(1e-9, 1 - 1e-9)
        odds = np.log(chances / (1 - chances))
        return dict(zip(("rhythm", *LEADS), (odds[0] - odds[1:]).tolist()))
