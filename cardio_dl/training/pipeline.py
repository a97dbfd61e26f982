"""What the pipelines share that train a network. Using a trained one does not import torch."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.core.network import Network
from cardio_dl.core.pipeline import Pipeline
from cardio_dl.errors import check_choice, check_read
from cardio_dl.training.workspace import Workspace

_WEIGHTS = "network.safetensors"


@dataclass(kw_only=True)
class NetworkPipeline(Pipeline):
    """`training` is the network's groups, as conf/network/default.yaml lists them, and `model`."""

    # The LightningModule that trains it.
    module: ClassVar[str] = "cardio_dl.ClassificationModule"
    # The keys of `inputs` that it reads, with their defaults.
    default_inputs: ClassVar[dict[str, Any]] = {}
    # The name of each ONNX graph, and the submodule that it holds. Each feeds the next.
    graph_parts: ClassVar[dict[str, str]] = {"network": ""}

    training: dict[str, Any]

    def __post_init__(self) -> None:
        self.inputs = self.default_inputs | (self.training.get("inputs") or {})
        check_read(self.inputs, self.default_inputs, "inputs.")
        check_choice("export", self.training.get("export", "last"), ("best", "last"))
        self.graphs: dict[str, Network] = {}
        # The file with the network's state_dict. Format 1 has none.
        self.weights: Path | None = None

    def fit_network(
        self,
        cohort: Cohort,
        dataset: Callable[[Cohort, bool], Any],
        workspace: Workspace,
        **arguments: Any,
    ) -> tuple[Any, float | None]:
        """The trained LightningModule, which is given `arguments`, and its validation score."""
        from cardio_dl.training import weights
        from cardio_dl.training.fit import fit

        options = {"_target_": self.module, **arguments} | self.training["module"]
        config = self.training | {"module": options}
        folder, logger = workspace.next_network()
        module, score = fit(config, cohort, dataset, workspace.seed, folder, logger)
        example = module.trainer.datamodule.datasets["train"][0][0][None]  # type: ignore[attr-defined]
        for name, part in self.graph_parts.items():
            self.graphs[name] = weights.export(module.network.get_submodule(part), example)
            example = self.graphs[name](example)
        self.weights = weights.save(module.network, module.hparams["model"], folder / _WEIGHTS)
        self.use_device(workspace.device)
        return module, score

    def use_device(self, device: str) -> None:
        if self.weights and device != "cpu":
            from cardio_dl.training import weights

            network = weights.load(self.weights)
            for name, part in self.graph_parts.items():
                self.graphs[name].on_device = weights.on_device(network.get_submodule(part), device)

    def save(self, folder: Path) -> None:
        super().save(folder)
        for name, network in self.graphs.items():
            (folder / f"{name}.onnx").write_bytes(network.graph)
        if self.weights:
            shutil.copyfile(self.weights, folder / _WEIGHTS)

    def load(self, folder: Path) -> None:
        super().load(folder)
        for name in self.graph_parts if self.training else ():
            self.graphs[name] = Network((folder / f"{name}.onnx").read_bytes())
        self.weights = next(folder.absolute().glob(_WEIGHTS), None)
