"""From a printed sheet to its traces."""
