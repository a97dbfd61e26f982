"""Cardiac imaging research: infarction from echo and ECG, and valve regurgitation from Doppler."""

import importlib
import os
from typing import Any

# These libraries read their switches at import. Nothing leaves a user's machine unasked.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("WANDB_ERROR_REPORTING", "false")

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """`predict`, `segment` and `load_model` bring in their libraries when first asked for."""
    if name in ("predict", "segment", "load_model"):
        return getattr(importlib.import_module("cardio_dl.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
