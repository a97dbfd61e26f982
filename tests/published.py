"""Made-up features in the layout of the authors' repository."""

import numpy as np
from scipy.io import savemat


def write_features(root, patients=20):
    """Even rows have an A4C infarct, and every fourth row from 1 has one in A2C alone."""
    (root / "APs_Features").mkdir(parents=True)
    (root / "DataSplits").mkdir()
    rng, rows = np.random.default_rng(0), np.arange(patients)
    tables = {}
    for name, sick in (("4CH", rows % 2 == 0), ("2CH", rows % 4 == 1)):
        labels = np.outer(sick, [0, 1, 1, 0, 0, 0]).astype(np.uint8)
        tables[name] = rng.uniform(0.3, 0.4, (patients, 6)) - 0.25 * labels
        savemat(root / f"APs_Features/features_{name}.mat", {f"features_{name}": tables[name]})
        savemat(root / f"APs_Features/GT_{name}.mat", {f"GT_{name}": labels})
    tables["multi"] = np.hstack([tables["2CH"], tables["4CH"]])
    for shift, (name, table) in enumerate(tables.items()):
        folds = np.roll(table, shift, axis=0).reshape(5, patients // 5, -1)
        np.save(root / f"DataSplits/x_test_{name}.npy", folds)
    return root
