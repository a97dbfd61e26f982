"""The 1D-CNN of Degerli et al. 2024, as a stack of independent copies that run as one."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from cardio_dl.io.storage import read_json, write_json


class Cnn1d(nn.Module):
    """Convolution (F filters), pool 2, convolution (F / 2), pool 2, dense, dense.

    Convolutions keep their length, and the hidden dense layer is half-way in width between its
    input and the classes. `weights` is (copies, parameters): each row is a whole network, and all
    start from the same Glorot-uniform values. The networks are tiny, so many copies cost little
    more than one.
    """

    def __init__(
        self, features: int, classes: int, filters: int, kernel: int, copies: int = 1, seed: int = 0
    ) -> None:
        super().__init__()
        if features < 4 or filters < 2 or kernel < 1 or kernel % 2 == 0:
            raise ValueError("it needs 4 features or more, 2 filters or more and an odd kernel")
        self.shape = {
            "features": features,
            "classes": classes,
            "filters": filters,
            "kernel": kernel,
        }
        flat = features // 4 * (filters // 2)
        hidden = (flat + classes) // 2
        # A tap further from the centre than the input is long only ever meets padding.
        self.taps = [min(kernel, 2 * length - 1) for length in (features, features // 2)]
        # Each layer is a matrix product: its rows, its columns, and its fan-in plus fan-out.
        self.layers = [
            (self.taps[0], filters, kernel * (1 + filters)),
            (self.taps[1] * filters, filters // 2, kernel * (filters + filters // 2)),
            (flat, hidden, flat + hidden),
            (hidden, classes, hidden + classes),
        ]
        generator = torch.Generator().manual_seed(seed)
        parts = []
        for rows, columns, fans in self.layers:
            limit = math.sqrt(6 / fans)
            parts += [torch.empty(rows * columns).uniform_(-limit, limit, generator=generator)]
            parts += [torch.zeros(columns)]
        self.sizes = [len(part) for part in parts]
        self.weights = nn.Parameter(torch.cat(parts).repeat(copies, 1))

    def forward(self, features: Tensor) -> Tensor:
        """(copies, n, features) to logits, (copies, n, classes)."""
        copies, count, _ = features.shape
        parts = self.weights.split(self.sizes, dim=1)

        def layer(index: int, values: Tensor) -> Tensor:
            rows, columns, _ = self.layers[index]
            matrix, bias = parts[2 * index].reshape(copies, rows, columns), parts[2 * index + 1]
            return torch.baddbmm(bias[:, None], values.reshape(copies, -1, rows), matrix)

        values = features[..., None]
        for index, taps in enumerate(self.taps):
            # Pooling drops the last place of an odd length, so that place is not computed.
            pairs, channels = values.shape[2] // 2, values.shape[3]
            padded = nn.functional.pad(values, (0, 0, taps // 2, taps // 2)).flatten(2)
            windows = torch.stack(
                [padded[..., at * channels : (at + taps) * channels] for at in range(2 * pairs)], 2
            )
            values = layer(index, windows).view(copies, count, pairs, 2, -1).max(dim=3)[0].relu()
        return layer(3, layer(2, values).relu())


@dataclass(frozen=True)
class Cnn1dScorer:
    """One trained network, stored as plain numbers."""

    kind: ClassVar[str] = "cnn1d"
    network: Cnn1d

    @torch.no_grad()
    def scores(self, features: np.ndarray) -> np.ndarray:
        logits = self.network(torch.tensor(features, dtype=torch.float32)[None])[0]
        return logits.double().softmax(dim=-1).numpy()

    def save(self, folder: Path) -> None:
        saved = {"shape": self.network.shape, "weights": self.network.weights.tolist()}
        write_json(folder / "numbers.json", saved)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "numbers.json")
        network = Cnn1d(**saved["shape"])
        network.weights.data = torch.tensor(saved["weights"])
        return cls(network)
