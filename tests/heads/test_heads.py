import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from omegaconf import OmegaConf
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cardio_dl.errors import InputError
from cardio_dl.heads import estimators, scorers, search
from cardio_dl.heads.cnn1d import Cnn1d
from cardio_dl.heads.head import Head
from cardio_dl.heads.search import fit_head

HEADS = ["lr", "svm", "pca_svm", "dt", "rf", "knn", "threshold", "cnn1d"]
SHORT = {
    "rf": {"n_estimators": [2, 5]},
    "svm": {"C": [1, 10], "gamma": [0.1, 0.01]},
    "knn": {"n_neighbors": [5, 30]},
    "cnn1d": {"kernel": [3, 15], "epochs": 20},
}
MI = ("mi", "non_mi")


def spec(name, **changes):
    """The shipped head, with the long grids cut short."""
    found = OmegaConf.to_container(
        OmegaConf.load(Path(__file__).parents[2] / f"conf/head/{name}.yaml")
    )
    return found | {"grid": SHORT.get(name, found["grid"])} | changes


def cohort(count, classes=MI, features=6, gap=0.15, seed=0):
    """Features, labels, patients and classes."""
    targets = np.arange(count) % len(classes)
    values = np.random.default_rng(seed).normal(0.3, 0.1, (count, features))
    labels = np.array(classes)[targets]
    return values + gap * targets[:, None], labels, [f"p{row}" for row in range(count)], classes


def reloaded(head, folder):
    head.save(folder)
    return Head.load(folder)


@pytest.mark.parametrize("name", HEADS)
def test_a_head_learns_and_survives_saving(name, tmp_path):
    features, *rest = cohort(40, gap=0.3)
    features[3, 2] = np.nan
    head = fit_head(spec(name), features, *rest, seed=0)
    unseen, truth, *_ = cohort(60, gap=0.3, seed=1)
    probabilities = head.probabilities(unseen)
    assert np.mean(np.array(head.classes)[probabilities.argmax(axis=1)] == truth) > 0.8
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)

    loaded = reloaded(head, tmp_path)
    np.testing.assert_allclose(loaded.probabilities(unseen), probabilities)
    assert (loaded.chosen, loaded.inner_score) == (head.chosen, head.inner_score)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json"}
    assert loaded.keeps_rows == (name in ("svm", "pca_svm", "knn"))


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize("count", [2, 5])
def test_tiny_cohorts_are_fitted(name, count):
    head = fit_head(spec(name), *cohort(count), seed=0)
    assert np.isfinite(head.probabilities(cohort(3)[0])).all()
    assert np.isnan(head.inner_score) == (count == 2)


STUMP = {"_target_": "sklearn.tree.DecisionTreeClassifier", "max_depth": 1}
PCA = {"estimator": "sklearn.decomposition.PCA", "params": {"n_components": 3}}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [MI, ("a", "b", "c", "d")])
@pytest.mark.parametrize(
    ("estimator", "more", "kind"),
    [
        ("linear_model.LogisticRegression", {}, "logistic"),
        ("tree.DecisionTreeClassifier", {"params": {"class_weight": "balanced"}}, "forest"),
        ("ensemble.RandomForestClassifier", {"params": {"n_estimators": 9}}, "forest"),
        ("ensemble.ExtraTreesClassifier", {"params": {"n_estimators": 9}}, "forest"),
        ("svm.SVC", {}, "support_vectors"),
        ("svm.SVC", {"params": {"kernel": "linear"}}, "support_vectors"),
        ("svm.SVC", {"transform": PCA}, "support_vectors"),
        ("svm.SVC", {"params": {"kernel": "poly"}}, "refitted"),
        ("neural_network.MLPClassifier", {"params": {"hidden_layer_sizes": [8, 8]}}, "refitted"),
        ("ensemble.HistGradientBoostingClassifier", {"params": {"max_iter": 5}}, "refitted"),
        ("ensemble.AdaBoostClassifier", {"params": {"estimator": STUMP}}, "refitted"),
        ("linear_model.RidgeClassifier", {"transform": PCA}, "refitted"),
    ],
)
def test_a_saved_head_scores_as_scikit_learn_does(estimator, more, kind, classes, tmp_path):
    settings = {"estimator": f"sklearn.{estimator}", "inner_folds": 2} | more
    features, labels, *rest = cohort(81, classes, gap=0.05)
    head = reloaded(fit_head(settings, features, labels, *rest, seed=3), tmp_path)
    steps = estimators.build(search.HeadSettings(**settings).pipeline({}), 3, trusted=True)
    peer = make_pipeline(StandardScaler(), steps).fit(features, labels)
    unseen = cohort(50, classes, gap=0.05, seed=1)[0]
    assert head.scorer.kind == kind
    np.testing.assert_allclose(
        head.scorer.scores(head.scaling(unseen)), scorers.estimator_scores(peer, unseen), atol=1e-6
    )


@pytest.mark.parametrize(("features", "kernel"), [(6, 3), (6, 15), (12, 5), (7, 5)])
def test_the_stored_cnn_agrees_with_torch(features, kernel):
    torch.manual_seed(0)
    network, rows = Cnn1d(features, 3, 8, kernel), torch.randn(20, features)
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    expected = network(rows).softmax(1).detach()
    np.testing.assert_allclose(network.as_numbers().scores(rows.numpy()), expected, atol=1e-5)


@pytest.mark.parametrize("classes", [("mitral", "normal"), ("severe", "mild")])
def test_a_head_is_tuned_and_scored_for_the_first_class(classes):
    features, _, patients, _ = cohort(90, gap=0)
    positive = np.arange(90) % 4 == 0
    features[positive] += 0.06
    labels, grid = np.where(positive, *classes), {"C": [0.1, 1, 100], "gamma": [1.0, 0.01]}
    head = fit_head(spec("svm", grid=grid), features, labels, patients, classes, seed=0)
    peer = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        {f"svc__{name}": values for name, values in grid.items()},
        scoring=make_scorer(f1_score, pos_label=classes[0], zero_division=0),
        cv=search.inner_folds((~positive).astype(int), patients, 5, seed=0),
    ).fit(features, labels)
    assert {f"svc__{name}": value for name, value in head.chosen.items()} == peer.best_params_
    assert head.inner_score == pytest.approx(peer.best_score_)


@pytest.mark.parametrize("scoring", ["f2", "f1_macro", "accuracy", "roc_auc", "neg_log_loss"])
@pytest.mark.parametrize("classes", [MI, ("a", "b", "c")])
def test_each_score_prefers_the_candidate_that_can_learn(scoring, classes):
    settings = spec("dt", grid={"min_samples_leaf": [100, 4]}, scoring=scoring)
    head = fit_head(settings, *cohort(60, classes, gap=0.5), seed=0)
    assert head.chosen == {"min_samples_leaf": 4}


@pytest.mark.parametrize("name", ["lr", "rf", "svm", "cnn1d"])
def test_a_saved_head_needs_only_numpy(name, tmp_path):
    fit_head(spec(name, grid=None), *cohort(20), seed=0).save(tmp_path)
    script = (
        "import sys, pathlib; from cardio_dl.heads.head import Head\n"
        "Head.load(pathlib.Path(sys.argv[1])).probabilities([[0.3] * 6])\n"
        "assert not {'sklearn', 'scipy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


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
        ("svm", {"grid": {"C": []}}, "non-empty"),
        ("svm", {"scoring": "luck"}, "unknown"),
        ("svm", {"scoring": "neg_log_loss"}, "predict_proba"),
        ("svm", {"gird": {}}, "head.gird. Did you mean grid"),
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


class Dim(ClassifierMixin, BaseEstimator):
    def fit(self, features, targets):
        self.classes_ = np.unique(targets)
        return self

    def predict(self, features):
        return (features.mean(axis=1) > 0).astype(int)


def test_a_users_own_classifier_loads_only_where_its_module_is_imported(tmp_path, monkeypatch):
    head = reloaded(fit_head({"estimator": f"{__name__}.Dim"}, *cohort(20), seed=0), tmp_path)
    assert head.probabilities([[0] * 6, [1] * 6]).argmax(axis=1).tolist() == [0, 1]
    monkeypatch.delitem(sys.modules, __name__)
    with pytest.raises(InputError, match="runs no code"):
        Head.load(tmp_path)


@pytest.mark.parametrize("change", [{"_target_": "pathlib.Path"}, {"memory": "pickles"}])
def test_a_saved_head_can_name_nothing_but_a_plain_estimator(tmp_path, change):
    fit_head(spec("knn"), *cohort(10), seed=0).save(tmp_path)
    saved = json.loads((tmp_path / "numbers.json").read_text())
    saved["settings"] |= change
    (tmp_path / "numbers.json").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="not a plain scikit-learn estimator"):
        Head.load(tmp_path)
