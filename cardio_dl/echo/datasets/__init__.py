"""Echo datasets, and the phantom."""
