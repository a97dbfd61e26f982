"""A trained network's weights: exported as ONNX and safetensors, and taken up again."""

import io
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from cardio_dl.core.config import instantiate
from cardio_dl.core.model_folder import model_file
from cardio_dl.core.network import Network
from cardio_dl.errors import InputError


def export(network: nn.Module, example: np.ndarray) -> Network:
    """The network as an ONNX graph, checked against torch on `example`, a batch of inputs."""
    expected, file = on_device(network, "cpu")(example), io.BytesIO()
    if not np.isfinite(expected).all():
        raise InputError(
            "Training diverged. Lower optimizer.lr, or add +trainer.gradient_clip_val=1."
        )
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # The tracing exporter is several times quicker than the torch.export one.
        inputs = (torch.tensor(example[:1]),)
        free = {"input": {2: "height", 3: "width"}} if getattr(network, "any_size", False) else None
        options: dict[str, Any] = {"input_names": ["input"], "dynamic_axes": free}
        torch.onnx.export(network, inputs, file, dynamo=False, **options)  # type: ignore[arg-type]
    exported, tolerance = Network(file.getvalue()), 1e-3 * max(1.0, np.abs(expected).max())
    np.testing.assert_allclose(
        exported(example), expected, atol=tolerance, err_msg="ONNX disagrees."
    )
    return exported


def on_device(network: nn.Module, device: str) -> Callable[[np.ndarray], np.ndarray]:
    """`network` as a function of arrays, in evaluation mode."""
    network = network.to(device).float().eval()

    @torch.no_grad()
    def run(batch: np.ndarray) -> np.ndarray:
        return torch.cat(
            [network(x.to(device)).cpu() for x in torch.tensor(batch).split(32)]
        ).numpy()

    return run


def save(network: nn.Module, model: dict[str, Any], path: Path) -> Path:
    """Its state_dict as safetensors, with `model`, the settings that build it, as metadata."""
    state = {name: value.contiguous().clone() for name, value in network.state_dict().items()}
    path.write_bytes(safetensors.torch.save(state, {"model": json.dumps(model)}))
    return path


def load(path: Path) -> nn.Module:
    """What `save` wrote. It builds the class that the file names, so only a job calls it."""
    with safetensors.safe_open(path, "pt") as file:
        network = instantiate("model", json.loads(file.metadata()["model"]))
    network.load_state_dict(safetensors.torch.load_file(path))
    return network


def copy_into(network: nn.Module, source: str | Path) -> None:
    """Give `network` the weights in a .ckpt file, or those of a model's network that fit it best.

    One layer may differ in shape, as the last does for other classes. It keeps its own weights.
    """
    if (file := model_file(source)).suffix == ".ckpt":
        saved = torch.load(file, "cpu", weights_only=False)["state_dict"]
        found = [{name.removeprefix("network."): value for name, value in saved.items()}]
    else:
        found = [*map(safetensors.torch.load_file, sorted(file.parent.rglob("*.safetensors")))]
    if not found:
        raise InputError(
            f"init_from={source} has no network to start from: it has none, or is of format 1, "
            "which kept no weights for training. Train it again, or name another model."
        )
    own = network.state_dict()
    fitting = max(
        ({k: v for k, v in one.items() if k in own and v.shape == own[k].shape} for one in found),
        key=len,
    )
    if len(layers := sorted({name.rpartition(".")[0] for name in own.keys() - fitting})) > 1:
        raise InputError(
            f"init_from={source} holds another network: {len(layers)} layers differ, such as "
            f"{layers[0]}. Give the model= and model.* that it was trained with."
        )
    network.load_state_dict(fitting, strict=False)
