"""`predict` and `segment` for Python. The command line is a thin layer over these."""

from cardio_dl.api.predicting import predict
from cardio_dl.api.segmenting import segment
from cardio_dl.core.model_folder import load_model

__all__ = ["load_model", "predict", "segment"]
