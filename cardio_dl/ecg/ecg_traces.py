"""Classify a printout from its digitised traces: rhythm, and each lead's typical beat."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.groups import group_names
from cardio_dl.cohorts.splits import inner_split
from cardio_dl.cohorts.usable import usable
from cardio_dl.core.network import softmax
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.pipeline import Prediction
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.ecg.reading import read_ecg
from cardio_dl.ecg.siamese.ecg_siamese import EcgSiamese
from cardio_dl.ecg.signals.features import RHYTHM_FEATURES, Summary
from cardio_dl.ecg.signals.traces import LEADS
from cardio_dl.errors import check_choice
from cardio_dl.heads.head import Scaling, as_arrays, numbers_of
from cardio_dl.heads.pipeline import HeadPipeline
from cardio_dl.training.examples import Examples
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace


@dataclass(frozen=True)
class _Standard:
    """Features to their weighted z-scores, then how far each but the rhythm's lies from ordinary.

    With those distances a linear head can tell that a wave is odd in either direction.
    """

    scaling: Scaling
    ordinary: np.ndarray
    weights: tuple[float, float]

    @classmethod
    def fit(
        cls, vectors: np.ndarray, targets: np.ndarray, normal: int, weights: tuple[float, float]
    ) -> _Standard:
        return cls(Scaling.fit(vectors, True), _ordinary(vectors, targets == normal), weights)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        rhythm, shape = np.split(self.scaling(vectors), [RHYTHM_FEATURES], axis=-1)
        oddness = np.abs(shape - self.scaling(self.ordinary)[RHYTHM_FEATURES:]).clip(max=3)
        return np.concatenate([self.weights[0] * rhythm, shape, self.weights[1] * oddness], -1)


def _ordinary(values: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The median of the normal sheets, or of all where so few would give a patient's own trace."""
    return np.median(values[normal] if normal.sum() >= 3 else values, axis=0)


@dataclass(kw_only=True)
class EcgTraces(NetworkPipeline, HeadPipeline):
    """`use` names the classifier: the `head`, the `network`, or `both`, averaged.

    Features are standardised, and those of rhythm multiplied by `rhythm_weight`, since they are
    few. With `image`, a twin network's embedding of the picture joins them.
    """

    modality = "ecg"
    drawn = True
    graph_parts: ClassVar[dict[str, str]] = {"beats": ""}

    use: str = "head"
    rhythm_weight: float = 3.0
    oddness_weight: float = 0.7
    image: EcgSiamese | None = None

    def __post_init__(self) -> None:
        check_choice("use", self.use, ("head", "network", "both"))
        self.training = {} if self.use == "head" else self.training
        super().__post_init__()

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        known, summaries = usable(cohort, lambda s: read_ecg(s).summary, "Reading ECGs")
        self.classes = [name for name in cohort.classes if any(s.label == name for s in known)]
        vectors = np.array([[*summary.features().values()] for summary in summaries])
        targets = np.array([self.classes.index(str(sample.label)) for sample in known])
        # Beside a head, which gives the inner score, the network learns from every sheet.
        share = self.training["datamodule"]["validation"] if self.use == "network" else 0
        if self.image:
            self.image = twin = workspace.fitted(self.image, cohort)[0]
            embeddings = parallel_map(
                lambda sample: twin.embed(twin.picture(read_ecg(sample))), known.samples
            )
            # The embedding knows the labels that it learned, so only the twin's own validation
            # sheets can score what is built on it.
            vectors = np.hstack([vectors, [*embeddings]])
            share = self.image.training["datamodule"]["validation"]
        held = {sample.id for sample in inner_split(known, share, workspace.seed)[1]}
        validation = np.array([sample.id in held for sample in known])
        learned = ~validation if self.use == "network" else np.ones_like(validation)

        normal = self.classes.index("normal") if "normal" in self.classes else -1
        beats = np.array([summary.typical for summary in summaries])
        self.ordinary_beats = _ordinary(beats, targets == normal)
        weights = self.rhythm_weight, self.oddness_weight
        standard = partial(_Standard.fit, normal=normal, weights=weights)
        self.standard = standard(vectors[learned], targets[learned])

        score = None
        if self.use != "head":
            inputs = map(_network_input, beats, self.standard(vectors))
            rows = {sample.id: row for sample, row in zip(known, inputs)}
            self.training["model"]["num_inputs"] = beats[0].size + len(self.standard(vectors[0]))
            self.training["datamodule"]["validation"] = share * (self.use == "network")
            dataset = partial(Examples, read=partial(_row_of, rows))
            known = replace(known, classes=tuple(self.classes))
            _, score = self.fit_network(known, dataset, workspace, num_classes=len(self.classes))
        if self.use != "network":
            examples = vectors, [sample.label for sample in known], group_names(known), self.classes
            only = validation if self.image else None
            head = self.fit_head("head", self.head, *examples, workspace.seed, standard, only)
            score = head.inner_score
        return score

    def predict(self, sample: Sample) -> Prediction:
        reading = read_ecg(sample)
        summary = reading.summary
        # A lead that cannot be read is taken to be ordinary.
        shown = summary.typical.any(1, keepdims=True)
        summary = replace(summary, typical=np.where(shown, summary.typical, self.ordinary_beats))
        features = summary.features()
        embedding = self.image.embed(self.image.picture(reading)) if self.image else np.empty(0)
        probabilities = self._probabilities(summary.typical, np.r_[[*features.values()], embedding])
        return Prediction(
            dict(zip(self.classes, probabilities.tolist())),
            {"heart_rate": round(summary.rate, 1), "qrs_ms": 1000 * features["beat.qrs_seconds"]},
            replace(reading, drivers=partial(self._drivers, summary, embedding, probabilities)),
        )

    def _probabilities(self, typical: np.ndarray, vector: np.ndarray) -> np.ndarray:
        scaled, votes = self.standard(vector), []
        if self.use != "head":
            logits = self.graphs["beats"](_network_input(typical, scaled)[None])[0]
            votes.append(softmax(logits.astype(float)))
        for head in self.heads.values():
            order = [head.classes.index(name) for name in self.classes]
            votes.append(head.probabilities(scaled[None])[0, order])
        return np.mean(votes, axis=0)

    def _drivers(
        self, summary: Summary, embedding: np.ndarray, probabilities: np.ndarray
    ) -> dict[str, float]:
        """See `Reading.drivers`. Ordinary is the median of the normal training sheets."""
        changed = {
            "rhythm": replace(summary, rhythm=dict(zip(summary.rhythm, self.standard.ordinary)))
        }
        for number, lead in enumerate(LEADS):
            typical = summary.typical.copy()
            typical[number] = self.ordinary_beats[number]
            changed[lead] = replace(summary, typical=typical)

        def log_odds(found: np.ndarray) -> float:
            rest = np.delete(found, probabilities.argmax()).sum()
            return float(np.log((found[probabilities.argmax()] + 1e-9) / (rest + 1e-9)))

        return {
            name: log_odds(probabilities)
            - log_odds(self._probabilities(s.typical, np.r_[[*s.features().values()], embedding]))
            for name, s in changed.items()
        }

    def save(self, folder: Path) -> None:
        state = {
            "classes": self.classes,
            "scaling": numbers_of(self.standard.scaling),
            "ordinary_beats": self.ordinary_beats.astype(float).round(3).tolist(),
            "ordinary": self.standard.ordinary.tolist(),
        }
        write_json(folder / "traces.json", state)
        super().save(folder)

    def load(self, folder: Path) -> None:
        state = read_json(folder / "traces.json")
        self.classes = state["classes"]
        self.ordinary_beats = np.array(state["ordinary_beats"])
        scaling, ordinary = Scaling(**as_arrays(state["scaling"])), np.array(state["ordinary"])
        self.standard = _Standard(scaling, ordinary, (self.rhythm_weight, self.oddness_weight))
        super().load(folder)


def _row_of(rows: dict[str, np.ndarray], sample: Sample) -> list[np.ndarray]:
    return [rows[sample.id]]


def _network_input(typical: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    return np.concatenate([typical.ravel(), scaled], dtype=np.float32)
