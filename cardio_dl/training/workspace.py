"""What a pipeline's `fit` works with: the seed, the device, the loggers, and the cache of fits."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.config import code_digest
from cardio_dl.core.model_folder import model_file
from cardio_dl.core.pipeline import Pipeline, build
from cardio_dl.core.storage import build_once, digest, read_json, write_json

# These change how a network is trained or watched, and not what it learns.
COSMETIC = (
    "num_workers",
    "enable_progress_bar",
    "enable_model_summary",
    "log_every_n_steps",
    "profiler",
    "strategy",
)


@dataclass(frozen=True)
class Workspace:
    cache: Path
    seed: int = 0
    # Where fitted networks run: a torch device, or "cpu" for their ONNX graphs.
    device: str = "cpu"
    devices: int = 1
    # From a network's name to the Lightning logger that it trains with.
    logger: Callable[[str], Any] = lambda _name: False
    # The folder of each network that was trained or found cached, by a name such as `segmenter_2`.
    networks: dict[str, Path] = field(default_factory=dict)
    # Names the fit under way.
    key: str = "network"

    def key_of(self, pipeline: Pipeline, cohort: Cohort) -> str:
        """Changes with anything that could change what `pipeline` learns from `cohort`."""
        spec = pipeline.spec(without=COSMETIC)
        starts = [model_file(one["init_from"]) for one in pipeline.trainings() if one["init_from"]]
        given = [
            g.digest for part in pipeline.parts() for g in getattr(part, "graphs", {}).values()
        ]
        devices = self.devices if pipeline.trainings() else 1
        return digest([code_digest(spec), spec, starts, given, self.seed, devices, cohort])

    def fitted[P: Pipeline](self, pipeline: P, cohort: Cohort) -> tuple[P, float | None]:
        """A copy of `pipeline` fitted on `cohort`, and its inner score.

        It is fitted once, however many jobs ask, and always comes back through `save` and `load`.
        """
        cohort, before = pipeline.learns_from(cohort), len(self.networks)
        key = f"{pipeline.kind}-{self.key_of(pipeline, cohort)}"

        def fit(folder: Path) -> None:
            fresh = build(pipeline.spec())
            score = fresh.fit(cohort, replace(self, key=key))
            (folder / "state").mkdir(parents=True)
            fresh.save(folder / "state")
            networks = [path.name for path in self.networks.values()][before:]
            known = score if score is not None and math.isfinite(score) else None
            write_json(folder / "fit.json", {"inner_score": known, "networks": networks})

        folder = build_once(self.cache / "fitted" / key, fit)
        record = read_json(folder / "fit.json")
        for network in record["networks"][len(self.networks) - before :]:
            self._add(network)
        loaded: Any = build(pipeline.spec())
        loaded.load(folder / "state")
        return self.placed(loaded), record["inner_score"]

    def placed[P: Pipeline](self, pipeline: P) -> P:
        """`pipeline`, with its networks on this workspace's device."""
        for part in pipeline.parts():
            part.use_device(self.device)
        return pipeline

    def next_network(self) -> tuple[Path, Any]:
        """The folder and the logger for the network that the fit under way trains."""
        name = self._add(self.key)
        return self.networks[name], self.logger(name)

    def _add(self, key: str) -> str:
        kind = key.partition("-")[0]
        number = 1 + sum(path.name.startswith(f"{kind}-") for path in self.networks.values())
        self.networks[name := f"{kind}_{number}".removesuffix("_1")] = self.cache / "networks" / key
        return name
