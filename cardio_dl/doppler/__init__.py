"""Valve regurgitation from colour Doppler."""
