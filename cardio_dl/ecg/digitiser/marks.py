"""What the ink network finds in a picture."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from cardio_dl.core.model_folder import load_model
from cardio_dl.core.network import Network, sigmoid

# The network answers for each square of this many pixels a side, in these channels.
CELL = 4
CHANNELS = {
    "trace": CELL * CELL,  # logits: each pixel lies on the middle of a lead's line
    "weight": CELL * CELL,  # logits: what each pixel counts for, where a stroke's mean is taken
    "pulse": 1,  # logit: a calibration pulse
    "junction": 1,  # logit: one lead gives way to the next
    "owner": 3,  # logits: a trace here is above, near or below its own row's baseline
    "turn": 2,  # logits of the two bits of the quarter turns, anticlockwise, by which the page lies
    "phase": 4,  # cosine and sine of the 5 mm grid's phase, across and down; 0 without a grid
}
# Above and below begin at this distance from the baseline, and near ends at that.
SIDE_MM, NEAR_MM = 2, 7


SHIPPED = "ecg-ink"
# The pixels a millimetre that it was trained on, less a margin, and those that suit it best.
SCALES, BEST_SCALE = (5.2, 8.2), 6.8
_MOST_PIXELS = 5e6


def network_input(picture: np.ndarray) -> np.ndarray:
    return picture.transpose(2, 0, 1) * np.float32(1 / 255)


@dataclass(frozen=True)
class Marks:
    """An RGB picture, and the network's map for each of CHANNELS, as (channels, rows, columns).

    All but the phase are probabilities.
    """

    picture: np.ndarray
    maps: dict[str, np.ndarray]

    @classmethod
    def of(cls, picture: np.ndarray, zoom: float, network: Network) -> Marks:
        zoom = min(zoom, np.sqrt(3 * _MOST_PIXELS / picture.size))
        size = [max(32 * round(side * zoom / 32), 64) for side in picture.shape[1::-1]]
        picture = cv2.resize(
            picture, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        )
        return cls.from_outputs(picture, network(network_input(picture)[None])[0])

    @classmethod
    def from_outputs(cls, picture: np.ndarray, outputs: np.ndarray) -> Marks:
        maps = dict(zip(CHANNELS, np.split(outputs, np.cumsum([*CHANNELS.values()]))))
        return cls(picture, {n: m if n == "phase" else sigmoid(m) for n, m in maps.items()})

    def fine(self, name: str) -> np.ndarray:
        """`trace` or `weight`, for each pixel."""
        cells = self.maps[name].reshape(CELL, CELL, *self.traced.shape)
        return cells.transpose(2, 0, 3, 1).reshape(self.picture.shape[:2])

    @cached_property
    def traced(self) -> np.ndarray:
        """Whether each cell holds a trace."""
        return self.maps["trace"].max(0) > 0.5

    @property
    def turns(self) -> int:
        """The quarter turns, anticlockwise, by which the page lies."""
        odd, half = self.maps["turn"][:, self.traced].sum(1) > self.traced.sum() / 2
        return int(odd + 2 * half)


@cache
def ink_network() -> Network:
    return load_model(SHIPPED).pipeline.graphs["network"]  # type: ignore[attr-defined]
