"""The alternative: the recipe of Nguyen et al. in a plain PyTorch loop, on frames saved as PNG.

python -m benchmarks.plain_training FOLDER IOU SECONDS

It trains on FOLDER/train until FOLDER/test reaches that IoU, or for that long, and writes each
epoch's clock and IoU in FOLDER/curve.txt. The clock stands still while test frames are scored.
"""

import sys
import time
from pathlib import Path

import numpy as np
import psutil
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset

from benchmarks import plain_unet

EPOCHS = 50


class Frames(Dataset):
    """PATIENT/N.png, each with its N.mask.png."""

    def __init__(self, folder: Path) -> None:
        self.masks = sorted(folder.glob("**/*.mask.png"))

    def __len__(self) -> int:
        return len(self.masks)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        mask = self.masks[index]
        frame = np.array(Image.open(str(mask).replace(".mask", "")))
        return plain_unet.as_input(frame), torch.from_numpy(np.array(Image.open(mask)))[None] / 255


@torch.inference_mode()
def mean_iou(unet: torch.nn.Module, folder: Path) -> float:
    """Over each patient's frames, then over patients."""
    unet.eval()
    patients = []
    for patient in folder.iterdir():
        images, walls = next(iter(DataLoader(Frames(patient), batch_size=100)))
        found, walls = unet(images) > 0, walls > 0.5
        patients.append(((found & walls).sum((1, 2, 3)) / (found | walls).sum((1, 2, 3))).mean())
    return float(np.mean(patients))


def train(folder: Path, wanted: float, limit: float) -> None:
    torch.manual_seed(0)
    unet = plain_unet.network(pretrained=True)
    optimiser = torch.optim.Adam(unet.parameters(), 1e-4)
    loader = DataLoader(Frames(folder / "train"), batch_size=8, shuffle=True)
    clock = time.time() - psutil.Process().create_time()
    curve = [(clock, 0.0)]
    for _ in range(EPOCHS):
        start = time.perf_counter()
        unet.train()
        for images, walls in loader:
            loss = torch.nn.functional.binary_cross_entropy_with_logits(unet(images), walls)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        epoch = time.perf_counter() - start
        clock, iou = clock + epoch, mean_iou(unet, folder / "test")
        curve.append((clock, iou))
        np.savetxt(folder / "curve.txt", curve)
        if iou >= wanted or clock + epoch > limit:
            break


if __name__ == "__main__":
    train(Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3]))
