"""Classify a printout from its digitised traces: rhythm, and each lead's typical beat."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.groups import group_names
from cardio_dl.cohorts.splits import inner_split
from cardio_dl.core.network import Network, export
from cardio_dl.core.parallel import parallel_map
from cardio_dl.core.pipeline import Pipeline, Prediction, save_part
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.ecg.datasets.augment import resampled
from cardio_dl.ecg.datasets.cached import read_rows, readable
from cardio_dl.ecg.digitiser.digitise import digitise
from cardio_dl.ecg.digitiser.layout import LEADS
from cardio_dl.ecg.reading import Reading
from cardio_dl.ecg.siamese.ecg_siamese import EcgSiamese
from cardio_dl.ecg.signals.features import RHYTHM_FEATURES, Summary
from cardio_dl.errors import InputError
from cardio_dl.heads import fit_head
from cardio_dl.heads.head import Head, Scaling, as_arrays, numbers_of
from cardio_dl.heads.scorers import softmax
from cardio_dl.io.sheets import read_sheet
from cardio_dl.training.recipes import Recipe
from cardio_dl.training.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class BeatRecipe(Recipe):
    """The beat network and its training. conf/model/ecg_beats.yaml explains the settings."""

    width: int
    dropout: float
    balance: str
    one_cycle: bool = True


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
    ) -> "_Standard":
        return cls(Scaling.fit(vectors, True), _ordinary(vectors, targets == normal), weights)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        rhythm, shape = np.split(self.scaling(vectors), [RHYTHM_FEATURES], axis=-1)
        oddness = np.abs(shape - self.scaling(self.ordinary)[RHYTHM_FEATURES:]).clip(max=3)
        return np.concatenate([self.weights[0] * rhythm, shape, self.weights[1] * oddness], -1)


def _ordinary(values: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The median of the normal sheets, or of all where so few would give a patient's own trace."""
    return np.median(values[normal] if normal.sum() >= 3 else values, axis=0)


@dataclass(kw_only=True)
class EcgTraces(Pipeline):
    """`use` names who judges: the `head`, the `network`, or `both` with their chances averaged.

    Features are standardised, and those of rhythm multiplied by `rhythm_weight`, since they are
    few. With `image`, a twin network's embedding of the picture joins them.
    """

    modality: ClassVar[str] = "ecg"
    report: ClassVar[str | None] = "ecg"
    revision: ClassVar[int] = 2

    head: dict[str, Any]
    model: dict[str, Any]
    use: str = "head"
    rhythm_weight: float = 3.0
    oddness_weight: float = 0.7
    image: EcgSiamese | None = None

    def __post_init__(self) -> None:
        if self.use not in ("head", "network", "both"):
            raise InputError(f"use={self.use} must be head, network or both.")
        self.recipe = BeatRecipe.of(self.model, "a beat network", "ecg_beats")

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        known, summaries = readable(cohort, lambda path: Summary.of(read_rows(path)))
        self.classes = [name for name in cohort.classes if any(s.label == name for s in known)]
        vectors = np.array([[*summary.features().values()] for summary in summaries.values()])
        targets = np.array([self.classes.index(str(sample.label)) for sample in known])
        # Beside a head, which gives the inner score, the network learns from every sheet.
        share = self.recipe.validation * (self.use == "network")
        if self.image:
            self.image, _ = workspace.fitted(self.image, cohort)
            embeddings = parallel_map(self.image.embed_file, [sample.path for sample in known])
            # The embedding knows the labels that it learned, so only the twin's own validation
            # sheets can score what is built on it.
            vectors, share = np.hstack([vectors, [*embeddings]]), self.image.recipe.validation
        held = {sample.id for sample in inner_split(known, share, workspace.seed)[1]}
        validation = np.array([sample.id in held for sample in known])
        learned = ~validation if self.use == "network" else np.ones_like(validation)

        normal = self.classes.index("normal") if "normal" in self.classes else -1
        beats = np.array([summary.typical for summary in summaries.values()])
        self.ordinary_beats = _ordinary(beats, targets == normal)
        weights = self.rhythm_weight, self.oddness_weight
        standard = partial(_Standard.fit, normal=normal, weights=weights)
        self.standard = standard(vectors[learned], targets[learned])

        score = None
        if self.use != "head":
            rows = zip(map(_network_input, beats, self.standard(vectors)), targets.tolist())
            items = dict(zip(summaries, rows))
            score = self._fit_network(known, items, share * (self.use == "network"), workspace)
        if self.use != "network":
            examples = vectors, [sample.label for sample in known], group_names(known), self.classes
            only = validation if self.image else None
            self.fitted_head = fit_head(self.head, *examples, workspace.seed, standard, only)
            score = self.fitted_head.inner_score
        return score

    def _fit_network(
        self, cohort: Cohort, items: dict[str, Any], share: float, workspace: Workspace
    ) -> float | None:
        from cardio_dl.ecg.signals.beat_network import BeatNetwork
        from cardio_dl.training.classification import ClassificationModule

        recipe, rhythm = self.recipe, RHYTHM_FEATURES
        parts = inner_split(cohort, share, workspace.seed)
        train, validation = ([items[sample.id] for sample in part] for part in parts)
        drawn = resampled([label for *_, label in train], recipe.balance, workspace.seed)
        workspace.seed_torch()
        classes, others = len(self.classes), len(train[0][0]) - self.ordinary_beats.size - rhythm
        jitter = 0.15 * self.rhythm_weight
        network = BeatNetwork(rhythm, others, classes, recipe.width, recipe.dropout, jitter)
        module, train = ClassificationModule(network, recipe, classes), [train[i] for i in drawn]
        score = workspace.train(module, train, validation, precision="32-true")
        self.network = Network(export(network, np.array([row for row, _ in train[:4]])))
        return score

    def predict(self, sample: Sample) -> Prediction:
        sheet = digitise(read_sheet(sample.path))
        summary = Summary.of(sheet.rows)
        features = summary.features()
        embedding = self.image.embed(sheet) if self.image else np.empty(0)
        probabilities = self._probabilities(summary.typical, np.r_[[*features.values()], embedding])
        return Prediction(
            dict(zip(self.classes, probabilities.tolist())),
            {"heart_rate": round(summary.rate, 1), "qrs_ms": 1000 * features["beat.qrs_seconds"]},
            Reading(sheet, summary, partial(self._drivers, summary, embedding, probabilities)),
        )

    def _probabilities(self, typical: np.ndarray, vector: np.ndarray) -> np.ndarray:
        scaled, votes = self.standard(vector), []
        if self.use != "head":
            votes.append(
                softmax(self.network(_network_input(typical, scaled)[None]).astype(float))[0]
            )
        if self.use != "network":
            order = [self.fitted_head.classes.index(name) for name in self.classes]
            votes.append(self.fitted_head.probabilities(scaled[None])[0, order])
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

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray:
        return prediction.detail.picture()

    def save(self, folder: Path) -> None:
        state = {
            "classes": self.classes,
            "scaling": numbers_of(self.standard.scaling),
            "ordinary_beats": self.ordinary_beats.astype(float).round(3).tolist(),
            "ordinary": self.standard.ordinary.tolist(),
        }
        write_json(folder / "traces.json", state)
        if self.use != "head":
            (folder / "beats.onnx").write_bytes(self.network.graph)
        if self.use != "network":
            self.fitted_head.save(folder / "head")
        if self.image:
            save_part(self.image, folder / "image")

    def load(self, folder: Path) -> None:
        state = read_json(folder / "traces.json")
        self.classes = state["classes"]
        self.ordinary_beats = np.array(state["ordinary_beats"])
        scaling, ordinary = Scaling(**as_arrays(state["scaling"])), np.array(state["ordinary"])
        self.standard = _Standard(scaling, ordinary, (self.rhythm_weight, self.oddness_weight))
        if self.use != "head":
            self.network = Network((folder / "beats.onnx").read_bytes())
        if self.use != "network":
            self.fitted_head = Head.load(folder / "head")
        if self.image:
            self.image.load(folder / "image")


def _network_input(typical: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    return np.concatenate([typical.ravel(), scaled], dtype=np.float32)
