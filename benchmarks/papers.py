"""The grid searches and Active Polynomials, beside scikit-learn and scikit-image."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from omegaconf import OmegaConf
from skimage.segmentation import chan_vese
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV

from benchmarks.harness import Timing, compare
from cardio_dl.data.datasets import hmcqu
from cardio_dl.echo.active_polynomials import trace
from cardio_dl.echo.anchors import find_anchors
from cardio_dl.echo.sector import cut_scan
from cardio_dl.io.clips import read_clip
from cardio_dl.models.estimators import Recipe
from cardio_dl.models.heads import fit_head
from cardio_dl.models.search import inner_folds

HEADS = Path(__file__).parents[1] / "conf/head"


def grids(data: Path) -> Iterator[Timing]:
    """One outer fold of the authors' A4C features, unscaled as in the paper, with the refit."""
    warnings.filterwarnings("ignore", ".*warm_start")
    splits = data / "hmcqu-ap-features/DataSplits"
    features = np.load(splits / "x_train_4CH.npy")[0]
    targets = 1 - np.load(splits / "y_train_4CH.npy")[0].astype(int)
    labels = np.array(["mi", "non_mi"])[targets].tolist()
    patients = [str(row) for row in range(len(labels))]
    for name in ("dt", "svm", "knn", "rf"):
        spec = OmegaConf.to_container(OmegaConf.load(HEADS / f"{name}.yaml")) | {"scale": False}
        if "max_features" in spec["grid"]:
            # The paper's `auto` is gone from scikit-learn; it meant `sqrt`.
            spec["grid"]["max_features"].insert(0, "sqrt")
        recipe = Recipe.from_spec(spec, seed=0)
        peer = GridSearchCV(
            recipe.build({}),
            spec["grid"],
            scoring=make_scorer(f1_score, pos_label=0),
            cv=inner_folds(targets, patients, 5, seed=0),
        )
        yield compare(
            work=f"Grid search of `{name}`, {len(recipe.candidates)} candidates on 5 inner folds",
            beside="scikit-learn GridSearchCV",
            ours=partial(fit_head, spec, features, labels, patients, 0),
            theirs=partial(peer.fit, features, targets),
            target=10,
            repeats=1 if name == "rf" else 3,
        )


def active_polynomials(data: Path) -> Timing:
    """Ours does all its stages on every frame of a beat; scikit-image is timed on one of them."""
    sample = hmcqu.load(data / "hmcqu").samples[0]
    first, last = sample.cycle
    frames = read_clip(sample.path).frames[first : last + 1]

    def ours() -> None:
        scan = cut_scan(frames, None)
        trace(scan.frames, find_anchors(scan.frames))

    return compare(
        work=f"Active Polynomials on a whole beat of {len(frames)} frames, anchors included",
        beside="scikit-image Chan-Vese on ONE whole frame, 300 iterations",
        ours=ours,
        theirs=partial(chan_vese, frames[0] / 255, max_num_iter=300, tol=0),
        target=100 / len(frames),
        repeats=1,
    )


def cases(data: Path) -> Iterator[Timing]:
    yield from grids(data)
    yield active_polynomials(data)
