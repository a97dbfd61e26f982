"""Colour Doppler on arrays: key frames, fuzzy level set, texture, flow and jet."""
