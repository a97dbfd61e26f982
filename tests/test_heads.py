import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cardio_dl.errors import InputError
from cardio_dl.models import search, sweeps
from cardio_dl.models.estimators import Recipe
from cardio_dl.models.heads import Head, fit_head

HEADS = ["lr", "svm", "dt", "rf", "knn", "threshold", "cnn1d"]
SHORT = {
    "rf": {"n_estimators": [2, 5], "criterion": "gini"},
    "cnn1d": {"filters": [4, 8], "kernel": [3, 15], "learning_rate": [0.1, 0.01], "epochs": [2, 8]},
}


def spec(name, **changes):
    """The shipped head, with the two long grids cut short."""
    found = yaml.safe_load((Path(__file__).parents[1] / f"conf/head/{name}.yaml").read_text())
    if name in SHORT:
        found["grid"] |= SHORT[name]
    return found | changes


def cohort(count, classes=("mi", "non_mi"), features=6, gap=0.15, seed=0):
    targets = np.arange(count) % len(classes)
    values = np.random.default_rng(seed).normal(0.3, 0.1, (count, features))
    labels = np.array(classes)[targets]
    return values + gap * targets[:, None], labels, [f"p{row}" for row in range(count)]


def split(count, **options):
    features, labels, _ = cohort(count + 12, **options)
    targets = np.unique(labels, return_inverse=True)[1]
    return sweeps.Split(features[12:], targets[12:], features[:12], targets[:12])


@pytest.mark.parametrize("name", HEADS)
def test_a_head_learns_and_survives_saving(name, tmp_path):
    features, labels, patients = cohort(40, gap=0.3)
    features[3, 2] = np.nan
    head = fit_head(spec(name), features, labels, patients, seed=0)
    unseen, truth, _ = cohort(60, gap=0.3, seed=1)
    probabilities = head.probabilities(unseen)
    assert np.mean(np.array(head.classes)[probabilities.argmax(axis=1)] == truth) > 0.8
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)

    head.save(tmp_path)
    loaded = Head.load(tmp_path)
    np.testing.assert_array_equal(loaded.probabilities(unseen), probabilities)
    assert (loaded.chosen, loaded.inner_score) == (head.chosen, head.inner_score)


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize("count", [2, 5])
def test_tiny_cohorts_are_fitted(name, count):
    features, labels, patients = cohort(count)
    head = fit_head(spec(name), features, labels, patients, seed=0)
    assert np.isfinite(head.probabilities(features)).all()
    assert np.isnan(head.inner_score) == (count == 2)


@pytest.mark.parametrize("name", ["svm", "dt", "rf", "knn"])
@pytest.mark.parametrize("classes", [("a", "b"), ("a", "b", "c")])
def test_a_sweep_gives_what_fitting_each_candidate_gives(name, classes):
    recipe = Recipe.from_spec(spec(name), seed=3)
    splits = [split(25, classes=classes, features=6 if len(classes) == 2 else 30, gap=0.05)]
    splits[0].valid[0] = splits[0].train[0]
    if name == "knn":  # Brute force puts a copy at a rounding error's distance, and not at zero.
        splits[0].valid[0] = splits[0].train[0] = 0.25
    (fast,), (slow,) = sweeps.candidate_scores(recipe, splits), sweeps.fit_each(recipe, splits)
    np.testing.assert_allclose(fast, slow, atol=1e-9)


def test_networks_trained_together_match_networks_trained_alone():
    grid = {"filters": [4], "kernel": [3, 15], "learning_rate": [0.01, 0.001], "epochs": [1, 3]}
    recipe = Recipe.from_spec(spec("cnn1d", grid=grid), seed=3)
    splits = [split(32), split(40, seed=1), split(43, seed=2)]
    for fast, slow in zip(sweeps.candidate_scores(recipe, splits), sweeps.fit_each(recipe, splits)):
        np.testing.assert_allclose(fast, slow, atol=1e-5)
        assert len(np.unique(fast.round(5), axis=0)) == 8


@pytest.mark.parametrize(("features", "kernel"), [(6, 3), (6, 15), (12, 5), (7, 5)])
def test_the_network_is_an_ordinary_cnn_trained_by_ordinary_adam(features, kernel):
    import torch
    from torch import nn

    from cardio_dl.models.cnn1d import Cnn1d
    from cardio_dl.models.cnn1d_training import Cnn1dClassifier

    start = Cnn1d(features, 2, filters=8, kernel=kernel)
    flat = features // 4 * 4
    one, two = nn.Conv1d(1, 8, kernel, padding="same"), nn.Conv1d(8, 4, kernel, padding="same")
    hidden, last = nn.Linear(flat, (flat + 2) // 2), nn.Linear((flat + 2) // 2, 2)
    parts = start.weights.detach()[0].split(start.sizes)
    with torch.no_grad():
        for conv, taps, matrix in zip((one, two), start.taps, parts[::2]):
            first = (kernel - taps) // 2
            conv.weight[..., first : first + taps] = matrix.view(taps, -1, len(conv.bias)).permute(
                2, 1, 0
            )
        for dense, matrix in zip((hidden, last), parts[4::2]):
            dense.weight[:] = matrix.view(dense.in_features, -1).T
        for layer in (one, two, hidden, last):
            layer.bias.zero_()

    def peer(x):
        x = two(pool(one(x[:, None]).relu()))
        return last(hidden(pool(x.relu()).transpose(1, 2).flatten(1)).relu())

    pool = nn.MaxPool1d(2)
    train, targets, valid, _ = split(20, features=features)
    adam = torch.optim.Adam(nn.ModuleList([one, two, hidden, last]).parameters(), 0.01, eps=1e-7)
    for _ in range(5):
        adam.zero_grad()
        logits = peer(torch.tensor(train).float())
        nn.functional.cross_entropy(logits, torch.tensor(targets)).backward()
        adam.step()

    ours = Cnn1dClassifier(kernel=kernel, epochs=5).fit(train, targets).predict_proba(valid)
    expected = peer(torch.tensor(valid).float()).softmax(dim=1).detach()
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("scoring", ["f1", "f1_macro", "accuracy", "balanced_accuracy", "roc_auc"])
def test_the_winner_and_its_verdicts_are_those_of_grid_search_cv(scoring):
    features, labels, patients = cohort(50, classes=("healthy", "mi"), gap=0.06)
    grid = {"C": [0.1, 1, 100], "gamma": [1.0, 0.01]}
    head = fit_head(spec("svm", grid=grid, scoring=scoring), features, labels, patients, seed=0)
    targets = (labels == "mi").astype(int)
    peer = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        {f"svc__{name}": values for name, values in grid.items()},
        scoring=get_scorer(scoring),
        cv=search.inner_folds(targets, patients, 5, seed=0),
    ).fit(features, targets)
    assert {f"svc__{name}": value for name, value in head.chosen.items()} == peer.best_params_
    unseen = cohort(100, gap=0.06, seed=1)[0]
    np.testing.assert_array_equal(head.probabilities(unseen).argmax(axis=1), peer.predict(unseen))


@pytest.mark.parametrize("classes", [("mi", "non_mi"), ("abnormal", "mi", "normal")])
def test_plain_numbers_reproduce_logistic_regression(classes):
    features, labels, patients = cohort(45, classes)
    head = fit_head(spec("lr", grid=None), features, labels, patients, seed=0)
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(features, labels)
    np.testing.assert_allclose(head.probabilities(features), peer.predict_proba(features))


@pytest.mark.parametrize(("name", "unused"), [("lr", "sklearn scipy torch"), ("dt", "torch")])
def test_a_saved_head_imports_only_what_it_needs(name, unused, tmp_path):
    fit_head(spec(name), *cohort(20), seed=0).save(tmp_path)
    script = (
        "import sys, pathlib; from cardio_dl.models.heads import Head\n"
        "Head.load(pathlib.Path(sys.argv[1])).probabilities([[0.3] * 6])\n"
        "assert not set(sys.argv[2:]) & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path, *unused.split()], check=True)


def test_inner_folds_keep_patients_whole_and_classes_even():
    patients = np.repeat(np.arange(30), 3).astype(str)
    targets = np.repeat(np.arange(30) < 10, 3).astype(int)
    folds = search.inner_folds(targets, patients, 5, seed=1)
    assert sorted(np.concatenate([valid for _, valid in folds])) == list(range(90))
    for train, valid in folds:
        assert not set(patients[train]) & set(patients[valid])
        assert np.bincount(targets[valid]).tolist() == [12, 6]


def test_a_feature_equal_to_the_threshold_is_not_below_it():
    head = fit_head(spec("threshold", params={"threshold": 0.19}), *cohort(10, features=2), seed=0)
    verdicts = head.probabilities([[0.5, 0.18], [0.5, 0.19], [0.2, 0.2]]).argmax(axis=1)
    assert [head.classes[index] for index in verdicts] == ["mi", "non_mi", "non_mi"]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("svm", {"estimator": "sklearn.svm.Nothing"}, "Cannot build"),
        ("svm", {"grid": {"depth": [1]}}, "Cannot build"),
        ("svm", {"grid": {"C": [-1]}}, "cannot be fitted"),
        ("svm", {"grid": {"C": []}}, "empty axis"),
        ("svm", {"scoring": "luck"}, "unknown"),
        ("svm", {"gird": {}}, "gird"),
        ("dt", {"grid": {"criterion": ["luck"]}}, "cannot be fitted"),
        ("cnn1d", {"grid": {"kernel": [4]}}, "odd kernel"),
    ],
)
def test_wrong_settings_get_a_message(name, changes, message):
    with pytest.raises(InputError, match=message):
        fit_head(spec(name, **changes), *cohort(10), seed=0)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="two classes"):
        fit_head(spec("lr"), *cohort(10, classes=("mi",)), seed=0)


def test_loading_refuses_unknown_kinds_and_untrusted_types(tmp_path):
    import skops.io

    fit_head(spec("dt"), *cohort(10), seed=0).save(tmp_path)
    skops.io.dump(Recipe.from_spec(spec("dt"), 0), tmp_path / "estimator.skops")
    with pytest.raises(InputError, match="Untrusted"):
        Head.load(tmp_path)
    saved = json.loads((tmp_path / "head.json").read_text())
    (tmp_path / "head.json").write_text(json.dumps(saved | {"kind": "pathlib:Path"}))
    with pytest.raises(InputError, match="no usable head"):
        Head.load(tmp_path)
