"""ECG printouts: from a picture to traces, beats and measurements. Plain functions on arrays."""
