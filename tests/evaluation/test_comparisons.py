"""The p and the interval of a difference hold at any number of patients."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from cardio_dl.evaluation.results import Bootstrap, Result, compare
from cardio_dl.evaluation.runs import Experiment

MI = ("mi", "non_mi")


def rows(truth, probabilities, iou, patients=None, classes=MI):
    probabilities = (
        np.column_stack([probabilities, 1 - probabilities])
        if probabilities.ndim == 1
        else probabilities
    )
    return [
        {"id": n, "patient": f"{patients[n] if patients else n:03}", "iou": iou[n]}
        | {"truth": classes[truth[n]], "label": classes[own.argmax()]}
        | {f"p_{name}": probability for name, probability in zip(classes, own)}
        for n, own in enumerate(probabilities)
    ]


def compared(first, second, classes=MI, draws=2000):
    bootstrap = Bootstrap(draws)
    experiments = (Experiment("a", "toy", False, classes, tuple(own)) for own in (first, second))
    (pair,) = compare([Result.of(experiment, bootstrap) for experiment in experiments], bootstrap)
    return pair


def test_four_patients_prove_nothing():
    truth = np.array([0, 0, 1, 1])
    right, wrong = rows(truth, 0.9 - 0.8 * truth, [0.9] * 4), rows(truth, truth * 0.9, [0.5] * 4)
    pair = compared(right, wrong)
    assert pair.p_values == dict.fromkeys(("auc", "accuracy", "f1", "iou"), 0.125)
    assert all(gap.low <= 0 < gap.value for gap in pair.differences.values())
    exact = stats.binomtest(4, 4).proportion_ci()
    assert pair.differences["accuracy"].low == pytest.approx(2 * exact.low - 1)
    same = compared(right, right).differences["accuracy"]
    assert same == pytest.approx((0, exact.low - 1, 1 - exact.low))
    assert compared(right[:1], wrong[:1]).differences["iou"][1:] == (-1, 1)


@pytest.mark.parametrize(("patients", "clips", "classes"), [(7, 1, 2), (6, 3, 2), (7, 2, 3)])
@pytest.mark.parametrize("seed", range(2))
def test_p_is_scipys_exact_one(patients, clips, classes, seed):
    random, names = np.random.default_rng(seed), tuple("abc"[:classes])
    patient = np.repeat(np.arange(patients), clips)
    truth = patient % classes
    probabilities = random.random((2, len(truth), classes)).round(1)
    probabilities[0, np.arange(len(truth)), truth] += 0.3
    iou, ranks = random.random((2, len(truth))), stats.rankdata(probabilities, axis=1)
    scored = range(1 if classes == 2 else classes)

    def scores(sides):
        chosen = sides.astype(int)[patient], np.arange(len(truth))
        predicted, rank = probabilities[chosen].argmax(1), ranks[chosen]
        gaps = [rank[truth == k, k, None] - rank[truth != k, k] for k in scored]
        f1 = f1_score(truth, predicted, labels=scored, average="macro")
        auc = np.mean([np.sign(gap).mean() / 2 + 0.5 for gap in gaps])
        return np.array([auc, np.mean(predicted == truth), f1, iou[chosen].mean()])

    expected = stats.permutation_test(
        (np.zeros(patients), np.ones(patients)),
        lambda x, y, axis: np.apply_along_axis(
            lambda sides: (scores(sides) - scores(1 - sides)).round(9), axis, x
        ),
        permutation_type="samples",
        n_resamples=np.inf,
        vectorized=True,
    )
    both = (rows(truth, probabilities[k], iou[k], patient.tolist(), names) for k in (0, 1))
    assert [*compared(*both, names).p_values.values()] == pytest.approx(expected.pvalue)


def test_random_swaps_come_near_mcnemars_exact_test():
    truth = np.arange(60) % 2
    first, second = (
        np.where(wrong, truth, 1 - truth) for wrong in np.eye(3)[:2, [0] * 4 + [1] * 12 + [2] * 44]
    )
    pair = compared(rows(truth, first, first), rows(truth, second, first), draws=20000)
    assert pair.p_values["accuracy"] == pytest.approx(stats.binomtest(4, 16).pvalue, abs=0.006)


def test_the_scale_of_probabilities_does_not_matter_to_auc():
    random, truth = np.random.default_rng(0), np.arange(30) % 2
    good, poor = random.random(30) / 2 + (1 - truth) * 0.4, random.random(30)
    found = [compared(rows(truth, good, good), rows(truth, poor * k, poor)) for k in (1, 0.01)]
    assert found[0].p_values["auc"] == found[1].p_values["auc"] < 0.05


@pytest.mark.parametrize(("patients", "clips"), [(4, 1), (8, 1), (8, 3), (30, 1)])
@pytest.mark.parametrize("own_labels", [False, True])
def test_equal_experiments_seldom_differ(patients, clips, own_labels):
    random, trials = np.random.default_rng(0), 500
    patient = np.repeat(np.arange(patients), clips)

    def experiment():
        flipped = own_labels & (random.random(patients) < 0.15)
        truth = (patient % 2) ^ flipped[patient]
        luck = random.normal(size=patients)[patient] + random.normal(0, 0.3, len(patient))
        return rows(truth, stats.norm.cdf(0.5 - truth + luck), 0.8 + luck / 20, patient.tolist())

    pairs = [compared(experiment(), experiment(), draws=200) for _ in range(trials)]
    most = stats.binom.ppf(0.999, trials, 0.05)
    for name in ("auc", "accuracy", "f1", "iou"):
        scored = [pair for pair in pairs if name in pair.differences]
        assert sum(pair.p_values[name] <= 0.05 for pair in scored) <= most, name
        gaps = [pair.differences[name] for pair in scored]
        assert sum(not gap.low <= 0 <= gap.high for gap in gaps) <= most, name


@pytest.mark.parametrize("patients", [4, 8])
def test_the_interval_covers_a_true_difference(patients):
    random, truth = np.random.default_rng(0), np.arange(patients) % 2

    def experiment(accuracy, iou):
        predicted = np.where(random.random(patients) < accuracy, 1 - truth, truth)
        return rows(truth, predicted, random.normal(iou, 0.05, patients))

    pairs = [compared(experiment(0.95, 0.8), experiment(0.75, 0.7), draws=200) for _ in range(200)]
    for name, gap in {"accuracy": 0.2, "auc": 0.2, "iou": 0.1}.items():
        found = [pair.differences[name] for pair in pairs]
        assert np.mean([one.low <= gap <= one.high for one in found]) > 0.91, name
