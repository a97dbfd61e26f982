"""The Active Polynomials features, segment labels and folds that Degerli et al. published."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import SEGMENTS, View
from cardio_dl.errors import InputError, check_choice, decoding

CREDIT = "Degerli, Kiranyaz, Hamid, Mazhar and Gabbouj; github.com/degerliaysen/MultiEchoAI. MIT."
_REMEDY = "Set data.root to a copy of github.com/degerliaysen/MultiEchoAI."
_SUFFIXES = {View.A4C: "4CH", View.A2C: "2CH"}
# The authors drew three splits. Each is named here with the views that its rows hold, in order.
_TWO_VIEWS = ("multi", (View.A2C, View.A4C))
_SPLITS = {
    "a4c": ("4CH", (View.A4C,)),
    "a2c": ("2CH", (View.A2C,)),
    "both": _TWO_VIEWS,
    "either": _TWO_VIEWS,
}


def load(root: Path, folds: str = "both") -> Cohort:
    """`folds` names the view whose published split the samples carry."""
    check_choice("view", folds, _SPLITS)
    if root.absolute().name in ("APs_Features", "DataSplits"):
        root = root.parent if root.name else Path("..")
    paths = {v: root / "APs_Features" / f"features_{name}.mat" for v, name in _SUFFIXES.items()}
    features = {view: _read(path) for view, path in paths.items()}
    labels = {v: _read(paths[v].with_name(f"GT_{n}.mat")) for v, n in _SUFFIXES.items()}
    patients = len(features[View.A4C])
    if {table.shape for table in (*features.values(), *labels.values())} != {(patients, 6)}:
        raise InputError(f"The tables in {root / 'APs_Features'} differ in size. {_REMEDY}")

    name, views = _SPLITS[folds]
    rows = np.hstack([features[view] for view in views])
    fold = _folds(root / "DataSplits" / f"x_test_{name}.npy", rows)
    samples = []
    for row in range(patients):
        for view in View:
            keys = [segment.key for segment in SEGMENTS[view]]
            values = {f"peak_over_gap_{k}": v for k, v in zip(keys, features[view][row].tolist())}
            samples.append(
                Sample(
                    id=f"row{row + 1:03}_{view}",
                    patient=f"row{row + 1:03}",
                    path=paths[view],
                    label="mi" if labels[view][row].any() else "non_mi",
                    view=view.value,
                    segments=dict(zip(keys, (labels[view][row] > 0).tolist())),
                    fold=fold[row],
                    extras={"features": values},
                )
            )
    return Cohort("hmcqu_features", tuple(samples), credit=CREDIT)


def _read(path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path} is missing. {_REMEDY}")
    with decoding(path, "one of the authors' tables", _REMEDY):
        return (loadmat(path)[path.stem] if path.suffix == ".mat" else np.load(path)).astype(float)


def _folds(path: Path, rows: np.ndarray) -> list[int]:
    """Each row's test fold. The split files name no patients, so rows are matched by value."""
    tested = _read(path)
    if tested.ndim == 3 and tested.shape[2] == rows.shape[1]:
        in_fold = np.isclose(rows[:, None, None], tested).all(-1).any(-1)
        if (in_fold.sum(1) == 1).all():
            return in_fold.argmax(1).tolist()
    raise InputError(f"{path} does not test each patient of the feature files once. {_REMEDY}")
