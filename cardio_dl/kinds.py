"""The closed table of what a model folder can name: each kind of pipeline, and its package."""

KINDS = {
    "finder": "echo.anatomy",
    "segmenter": "echo.anatomy",
    "active_polynomials": "echo.motion",
    "displacement": "echo.motion",
    "ensemble": "echo.motion",
    "published_features": "echo.motion",
    "tracking": "echo.motion",
    "dcnn": "echo.infarction",
    "mi_detector": "echo.infarction",
    "mi_segments": "echo.infarction",
    "regurgitation_dcnn": "doppler",
    "regurgitation_jet": "doppler",
    "regurgitation_texture": "doppler",
    "ink": "ecg.digitiser",
    "ecg_diagnosis": "ecg.diagnosis",
    "ecg_faults": "ecg.diagnosis",
    "ecg_siamese": "ecg.siamese",
    "ecg_traces": "ecg",
}
