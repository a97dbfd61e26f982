"""Cardiac imaging research: infarction from echo and ECG, and valve regurgitation from Doppler."""

import os

# These libraries read their switches at import. Nothing leaves a user's machine unasked.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("WANDB_ERROR_REPORTING", "false")

__version__ = "0.1.0"
