"""What all else builds on: atomic writes, the cache, the Pipeline contract and model folders."""
