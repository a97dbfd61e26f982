"""An ECG sheet from file to verdict, beside a plain U-Net over the whole page."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import segmentation_models_pytorch as smp
import torch

from benchmarks.harness import Timing, compare
from cardio_dl import api


@torch.inference_mode()
def _plain(unet: torch.nn.Module, sheet: Path) -> None:
    page = cv2.imread(str(sheet))
    page = page[: len(page) // 32 * 32, : page.shape[1] // 32 * 32]
    unet(torch.from_numpy(page).permute(2, 0, 1)[None] / 255)


def cases(data: Path) -> Iterator[Timing]:
    sheets = sorted((data / "ecg-sheets").glob("*/*.jpg"))[::400]
    model, unet = api.load_model("ecg-mi"), smp.Unet("resnet18", encoder_weights=None).eval()
    yield compare(
        f"{len(sheets)} ECG sheets at 200 dpi, file to verdict, warm, one at a time",
        "a plain U-Net/ResNet-18 over each page",
        lambda: [api.predict(sheet, model=model) for sheet in sheets],
        lambda: [_plain(unet, sheet) for sheet in sheets],
        target=10,
        repeats=2,
    )
