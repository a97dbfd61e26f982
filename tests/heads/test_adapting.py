"""A head that is adapted to few labels, against known answers."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.pipeline import Prediction
from cardio_dl.echo.infarction.mi_detector import MiDetector
from cardio_dl.errors import InputError
from cardio_dl.heads.adapting import PulledLogisticRegression, adapt_head
from cardio_dl.heads.head import Head, Scaling
from cardio_dl.heads.scorers import Logistic

SLOPES = np.array([2.0, -1.0, 0.5])
SCALING = Scaling(np.zeros(3), np.zeros(3), np.full(3, 2.0))
# The log-odds of `well` are features @ SLOPES.
FIRST = Head(("sick", "well"), SCALING, Logistic(2 * SLOPES[None], np.zeros(1)), None, {}, 1.0)


def adapted(pulls, slopes=SLOPES, shift=0.0, count=600, classes=FIRST.classes):
    """To patients of whom that is not quite so. Returns the log-odds' slopes and intercept."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(count, len(slopes)))
    labels = np.where(rng.random(count) < expit(features @ slopes + shift), "well", "sick").tolist()
    head = adapt_head(FIRST, pulls, features, labels, [*map(str, range(count))], classes, 0)
    answers = [head.by_class(row) for row in np.eye(len(slopes) + 1, len(slopes))]
    odds = np.log([answer["well"] / answer["sick"] for answer in answers])
    return odds[:-1] - odds[-1], odds[-1]


@pytest.mark.parametrize("classes", [("sick", "well"), ("well", "sick")])
def test_a_strong_pull_keeps_the_slopes_and_still_finds_a_shift(classes):
    slopes, shift = adapted([1e5], shift=1.5, classes=classes)
    assert slopes == pytest.approx(SLOPES, abs=0.01) and shift == pytest.approx(1.5, abs=0.3)


def test_labels_that_contradict_the_first_head_overrule_it_and_teach_new_features():
    truth = np.r_[-SLOPES, 1.0]
    assert adapted([1e5, 1], truth)[0] == pytest.approx(truth, abs=0.4)


def test_from_zero_it_is_ridge_logistic_regression():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(3, 1, (30, 4)), np.arange(30) % 3
    ours = PulledLogisticRegression(np.zeros((3, 5)), pull=1.0).fit(features, targets)
    theirs = LogisticRegression(tol=1e-8, max_iter=1000).fit(features, targets)
    assert ours.predict_proba(features) == pytest.approx(theirs.predict_proba(features), abs=1e-3)


@pytest.mark.parametrize("pulls", [10, [], [0], ["strong"]])
def test_a_wrong_pull_is_refused(pulls):
    with pytest.raises(InputError, match=r"pipeline.pull must be a list"):
        adapted(pulls, count=10)


@pytest.mark.parametrize("view", ["a4c", "both", "either"])
def test_echo_tells_three_classes_of_ones_own_apart(view):
    classes, samples = ("low", "middle", "high"), []
    for number in range(18):
        for shown in ("a4c", "a2c", "plax"):
            samples.append(
                Sample(f"{number}{shown}", str(number), None, classes[number % 3], shown)
            )
    head = {"estimator": "sklearn.linear_model.LogisticRegression"}
    detector = MiDetector(features=None, head=head, view=view)
    detector.classes = classes
    studies = detector.select(Cohort("own", tuple(samples), classes))
    measured = [
        (study, [Prediction({}, {"level": classes.index(study.label)})] * len(study.recordings))
        for study in studies
    ]
    detector.fit_heads(measured, [study.patient for study in studies], 0)
    assert [detector.classify(found).label for _, found in measured] == [*classes] * 6
