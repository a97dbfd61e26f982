"""Infarction from B-mode echo."""
