"""Networks, LightningModules and scikit-learn heads."""
