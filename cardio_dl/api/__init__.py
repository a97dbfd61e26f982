"""`predict` and `segment` for Python. The command line is a thin layer over these."""

import numpy as np

from cardio_dl.api.predicting import predict
from cardio_dl.api.segmenting import segment
from cardio_dl.core.model_folder import load_model

__all__ = ["load_model", "predict", "segment"]

# glibc gives freed arrays back to the system, until it has seen a larger one freed, of up to 32 MB.
# Faulting them in again for every file would add a third to the time of an ECG sheet.
np.empty(31 << 20, np.uint8)
