"""Samples, users' tables and folders, and splits."""
