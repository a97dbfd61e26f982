"""Classify a printout from its digitised traces: rhythm, and each lead's typical beat."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from cardio_dl.data.cohort import Cohort, Sample
from cardio_dl.data.ecg_augment import resampled
from cardio_dl.data.ecg_readings import read_rows, readable
from cardio_dl.data.groups import group_names
from cardio_dl.data.splits import inner_split
from cardio_dl.ecg.digitise import digitise
from cardio_dl.ecg.features import RHYTHM_FEATURES, Summary
from cardio_dl.ecg.layout import LEADS
from cardio_dl.ecg.reading import Reading
from cardio_dl.errors import InputError
from cardio_dl.io.sheets import read_sheet
from cardio_dl.io.storage import read_json, write_json
from cardio_dl.models.heads import Head, Scaling, fit_head
from cardio_dl.models.onnx import Network, export
from cardio_dl.models.recipes import Recipe
from cardio_dl.models.scorers import softmax
from cardio_dl.pipelines.base import Pipeline, Prediction, save_part
from cardio_dl.pipelines.ecg_siamese import EcgSiamese
from cardio_dl.pipelines.workspace import Workspace
from cardio_dl.workers import in_order


@dataclass(frozen=True, kw_only=True)
class BeatRecipe(Recipe):
    """The beat network and its training. conf/model/ecg_beats.yaml explains the settings."""

    width: int
    dropout: float
    balance: str
    one_cycle: bool = True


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
        if self.image:
            self.image, _ = workspace.fitted(self.image, cohort)
            embeddings = in_order(self.image.embed_file, [sample.path for sample in known])
            vectors = np.hstack([vectors, [*embeddings]])

        normal = np.array([sample.label == "normal" for sample in known])
        normal |= not normal.any()
        beats = np.array([summary.typical for summary in summaries.values()])
        self.ordinary_beats = np.median(beats[normal], axis=0)
        self.ordinary = np.median(vectors[normal], axis=0)
        self.scaling = Scaling.fit(vectors, standardise=True)
        vectors = np.array([self._scaled(vector) for vector in vectors])

        score = None
        if self.use != "head":
            items = {
                s.id: (_network_input(typical, vector), self.classes.index(str(s.label)))
                for s, typical, vector in zip(known, beats, vectors)
            }
            score = self._fit_network(known, items, workspace)
        if self.use != "network":
            labels = [str(sample.label) for sample in known]
            self.fitted_head = fit_head(
                self.head, vectors, labels, group_names(known), workspace.seed
            )
            score = self.fitted_head.inner_score
        return score

    def _fit_network(
        self, cohort: Cohort, items: dict[str, tuple[Any, ...]], workspace: Workspace
    ) -> float | None:
        from cardio_dl.models.classification import ClassificationModule
        from cardio_dl.models.ecg_beat_network import BeatNetwork

        recipe, rhythm = self.recipe, RHYTHM_FEATURES
        # Beside a head, which gives the inner score, the network learns from every sheet.
        parts = inner_split(cohort, recipe.validation * (self.use == "network"), workspace.seed)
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
        chances = self._chances(summary.typical, np.r_[[*features.values()], embedding])
        return Prediction(
            dict(zip(self.classes, chances.tolist())),
            {"heart_rate": round(summary.rate, 1), "qrs_ms": 1000 * features["beat.qrs_seconds"]},
            Reading(sheet, summary, partial(self._drivers, summary, embedding, chances)),
        )

    def _scaled(self, vector: np.ndarray) -> np.ndarray:
        """The weighted z-scores, then how far each but the rhythm's lies from ordinary.

        With those distances a linear head can tell that a wave is odd in either direction.
        """
        rhythm, shape = np.split(self.scaling(vector), [RHYTHM_FEATURES])
        oddness = np.abs(shape - self.scaling(self.ordinary)[RHYTHM_FEATURES:]).clip(max=3)
        return np.r_[self.rhythm_weight * rhythm, shape, self.oddness_weight * oddness]

    def _chances(self, typical: np.ndarray, vector: np.ndarray) -> np.ndarray:
        scaled, votes = self._scaled(vector), []
        if self.use != "head":
            votes.append(
                softmax(self.network(_network_input(typical, scaled)[None]).astype(float))[0]
            )
        if self.use != "network":
            order = [self.fitted_head.classes.index(name) for name in self.classes]
            votes.append(self.fitted_head.probabilities(scaled[None])[0, order])
        return np.mean(votes, axis=0)

    def _drivers(
        self, summary: Summary, embedding: np.ndarray, chances: np.ndarray
    ) -> dict[str, float]:
        """See `Reading.drivers`. Ordinary is the median of the normal training sheets."""
        changed = {"rhythm": replace(summary, rhythm=dict(zip(summary.rhythm, self.ordinary)))}
        for number, lead in enumerate(LEADS):
            typical = summary.typical.copy()
            typical[number] = self.ordinary_beats[number]
            changed[lead] = replace(summary, typical=typical)

        def log_odds(found: np.ndarray) -> float:
            rest = np.delete(found, chances.argmax()).sum()
            return float(np.log((found[chances.argmax()] + 1e-9) / (rest + 1e-9)))

        return {
            name: log_odds(chances)
            - log_odds(self._chances(s.typical, np.r_[[*s.features().values()], embedding]))
            for name, s in changed.items()
        }

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray:
        return prediction.detail.picture()

    def save(self, folder: Path) -> None:
        state = {
            "classes": self.classes,
            "scaling": {name: values.tolist() for name, values in vars(self.scaling).items()},
            "ordinary_beats": self.ordinary_beats.astype(float).round(3).tolist(),
            "ordinary": self.ordinary.tolist(),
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
        self.scaling = Scaling(**{name: np.array(v) for name, v in state["scaling"].items()})
        self.ordinary_beats = np.array(state["ordinary_beats"])
        self.ordinary = np.array(state["ordinary"])
        if self.use != "head":
            self.network = Network((folder / "beats.onnx").read_bytes())
        if self.use != "network":
            self.fitted_head = Head.load(folder / "head")
        if self.image:
            self.image.load(folder / "image")


def _network_input(typical: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    return np.concatenate([typical.ravel(), scaled], dtype=np.float32)
