"""Cardiac imaging research: infarction from echo and ECG, and valve regurgitation from Doppler."""

import importlib
import os
from typing import Any

# These libraries read their switches at import. Nothing leaves a user's machine unasked.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("WANDB_ERROR_REPORTING", "false")

__version__ = "0.2.0"

# These bring in their libraries when first asked for.
_PUBLIC = {
    "predict": "api",
    "segment": "api",
    "load_model": "api",
    "SegmentationModule": "training.modules",
    "ClassificationModule": "training.modules",
    "SiameseModule": "training.siamese",
    "CohortDataModule": "training.datamodule",
}


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"cardio_dl.{_PUBLIC[name]}"), name)
