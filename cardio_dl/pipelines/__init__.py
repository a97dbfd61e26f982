"""What an experiment fits, saves, loads and predicts with."""
