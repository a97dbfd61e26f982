"""Infarction from ECG printouts."""
