"""Classifying the digitised traces."""
