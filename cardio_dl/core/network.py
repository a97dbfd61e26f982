"""Trained networks are stored and run as ONNX, so that prediction never imports torch."""

import io
import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cardio_dl.core.storage import bytes_digest

if TYPE_CHECKING:
    import torch


class Network:
    """A graph with one input and one output. It runs on one thread; run files in parallel."""

    def __init__(self, graph: bytes) -> None:
        self.graph = graph

    @cached_property
    def digest(self) -> str:
        return bytes_digest(self.graph)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        """One item at a time: that stays in the processor's cache, and bounds the memory."""
        batch = np.asarray(batch, np.float32)
        return np.concatenate([self._session.run(None, {"input": x[None]})[0] for x in batch])


def export(network: "torch.nn.Module", example: np.ndarray) -> bytes:
    """The network as an ONNX graph, checked against torch on `example`, a batch of inputs."""
    import torch

    network = network.cpu().float().eval()
    batch = torch.from_numpy(np.array(example, np.float32))
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # The tracing exporter is several times quicker than the torch.export one.
        torch.onnx.export(network, (batch[:1],), file, input_names=["input"], dynamo=False)  # type: ignore[arg-type]
        expected = network(batch).numpy()
    tolerance = 1e-3 * max(1.0, float(np.abs(expected).max()))
    np.testing.assert_allclose(
        Network(file.getvalue())(example),
        expected,
        atol=tolerance,
        equal_nan=False,
        err_msg="The exported network disagrees with torch, or training diverged.",
    )
    return file.getvalue()
