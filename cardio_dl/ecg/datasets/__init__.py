"""ECG sheets, real and simulated."""
