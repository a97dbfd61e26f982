"""The alternative: U-Net/ResNet-18 at 224 px in plain PyTorch, as one would first write it.

python -m benchmarks.plain_unet CLIP    segments every frame; its speed needs no trained weights
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np
import segmentation_models_pytorch as smp
import torch

SIZE = 224


def network(pretrained: bool = False) -> torch.nn.Module:
    return smp.Unet("tu-resnet18", encoder_weights=pretrained or None)


def read_frames(path: Path) -> list[np.ndarray]:
    with av.open(str(path)) as container:
        frames = (frame.to_ndarray(format="gray") for frame in container.decode(video=0))
        return [cv2.resize(frame, (SIZE, SIZE), interpolation=cv2.INTER_AREA) for frame in frames]


def as_input(frame: np.ndarray) -> torch.Tensor:
    return ((torch.from_numpy(frame).float() / 255 - 0.45) / 0.226).expand(3, SIZE, SIZE)


def segment(unet: torch.nn.Module, frames: list[np.ndarray]) -> np.ndarray:
    unet.eval()
    with torch.inference_mode():
        return np.stack([unet(as_input(frame)[None])[0, 0].numpy() > 0 for frame in frames])


if __name__ == "__main__":
    segment(network(), read_frames(Path(sys.argv[1])))
