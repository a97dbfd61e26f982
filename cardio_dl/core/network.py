"""Trained networks are stored and run as ONNX, so that prediction never imports torch."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from cardio_dl.core.storage import bytes_digest


class Network:
    """A graph with one input and one output. It runs on one thread; run files in parallel."""

    def __init__(self, graph: bytes) -> None:
        self.graph, self.digest = graph, bytes_digest(graph)
        # The same network in torch, where a training job has a GPU to run it on.
        self.on_device: Callable[[np.ndarray], np.ndarray] | None = None

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        """On the CPU, one item at a time: that stays in its cache, and bounds the memory."""
        batch = np.asarray(batch, np.float32)
        if self.on_device:
            return self.on_device(batch)
        return np.concatenate([self._session.run(None, {"input": x[None]})[0] for x in batch])


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-logits, 30)))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Softmax over the last axis."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
