"""The LightningModules, the DataModule, and the one `fit` that trains every network."""
