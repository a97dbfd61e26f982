import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from cardio_dl.evaluation.metrics import kappa, scores, summarise
from cardio_dl.evaluation.outcomes import Outcomes, patient_rows
from cardio_dl.evaluation.results import Bootstrap, Result, compare
from cardio_dl.evaluation.runs import Experiment

MI = ("mi", "non_mi")


def row(patient, truth, probability, **more):
    verdict = {"label": MI[probability < 0.5], "p_mi": probability, "p_non_mi": 1 - probability}
    return {"id": patient, "patient": patient, "truth": truth, "status": "ok"} | verdict | more


def drawn(seed, count=60, skill=0.3):
    random = np.random.default_rng(seed)
    sick = np.arange(count) % 3 == 0
    probabilities = (random.random(count) * (1 - skill) + skill * sick).round(1).tolist()
    return [row(f"p{n:03}", MI[not sick[n]], probabilities[n]) for n in range(count)]


def column(rows, name):
    return np.array([row[name] for row in rows])


def result(rows, name="a"):
    return Result.of(Experiment(name, "toy", False, MI, tuple(rows)), Bootstrap())


@pytest.mark.parametrize("seed", range(5))
def test_two_classes_match_scikit_learn(seed):
    rows = drawn(seed)
    truth, predicted = (column(rows, name) == "mi" for name in ("truth", "label"))
    expected = {
        "accuracy": sk.accuracy_score(truth, predicted),
        "sensitivity": sk.recall_score(truth, predicted),
        "specificity": sk.recall_score(~truth, ~predicted),
        "precision": sk.precision_score(truth, predicted),
        "f1": sk.f1_score(truth, predicted),
        "f2": sk.fbeta_score(truth, predicted, beta=2),
        "macro_f1": sk.f1_score(truth, predicted, average="macro"),
        "auc": sk.roc_auc_score(truth, column(rows, "p_mi")),
        "brier_mi": sk.brier_score_loss(truth, column(rows, "p_mi")),
        "baseline_accuracy": 2 / 3,
    }
    found = summarise(rows, MI)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert summarise([{k: str(v) for k, v in row.items()} for row in rows], MI) == found
    curve = sk.roc_curve(truth, column(rows, "p_mi"), drop_intermediate=False)[:2]
    np.testing.assert_allclose(Outcomes.of(rows, MI).roc("mi"), curve)
    other = column(drawn(seed + 1), "label")
    assert kappa(column(rows, "label"), other) == pytest.approx(
        sk.cohen_kappa_score(predicted, other == "mi")
    )


def test_three_classes_match_scikit_learn():
    random, classes = np.random.default_rng(0), np.array(["a", "b", "c"])
    truth, probabilities = random.choice(classes, 80), random.dirichlet([1] * 3, 80)
    predicted = classes[probabilities.argmax(1)]
    rows = [
        {"patient": n, "truth": truth[n], "label": predicted[n]}
        | dict(zip(("p_a", "p_b", "p_c"), p))
        for n, p in enumerate(probabilities)
    ]
    found = summarise(rows, classes.tolist())
    each = sk.precision_recall_fscore_support(truth, predicted, average=None)
    for score, expected in zip(("precision", "recall", "f1"), each):
        np.testing.assert_allclose([found[f"{score}_{name}"] for name in classes], expected)
    assert found["macro_f1"] == pytest.approx(each[2].mean())
    assert found["auc"] == pytest.approx(sk.roc_auc_score(truth, probabilities, multi_class="ovr"))


def test_failures_count_as_wrong():
    rows = [row("a", "mi", 0.9), row("b", "non_mi", 0.1)]
    rows += [{"patient": truth, "truth": truth, "status": "error"} for truth in MI]
    found = summarise(rows, MI)
    assert [found[n] for n in ("accuracy", "sensitivity", "specificity", "precision")] == [0.5] * 4
    assert (found["auc"], found["failed"], found["samples"]) == (0.25, 2, 4)
    assert Outcomes.of(rows, MI).confusion().tolist() == [[1, 0, 1], [0, 1, 1]]
    assert summarise(rows[2:], MI)["accuracy"] == 0


def test_overlap_is_averaged_within_patients_and_a_failure_is_zero():
    rows = [{"patient": p, "truth": "mi", "iou": v} for p, v in zip("aaab", (0.9, 0.8, 0.7, 0.4))]
    assert summarise(rows, MI) == pytest.approx(
        {"iou": 0.6, "samples": 4, "patients": 2, "failed": 0}
    )
    assert summarise([*rows, {"patient": "c", "status": "error"}], MI)["iou"] == pytest.approx(0.4)
    assert summarise([row("a", "mi", 1, iou=0.8), row("b", "mi", 1)], MI)["iou"] == 0.8


def test_segments():
    rows, expected = drawn(0), {}
    for seed, key in enumerate(("apical_septal", "mid_anterior")):
        truth, probability = column(drawn(seed), "truth") == "mi", column(drawn(seed), "p_mi")
        for one, sick, p in zip(rows[:40], truth, probability):
            one |= {f"truth_{key}": int(sick), f"mi_{key}": p}
        expected[f"segment_auc_{key}"] = sk.roc_auc_score(truth[:40], probability[:40])
    expected["segment_auc"] = np.mean(list(expected.values()))
    found = summarise(rows, MI)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_undefined_scores_are_left_out():
    found = summarise([row("a", "mi", 0.9)], MI)
    assert found["sensitivity"] == 1
    assert not {"specificity", "auc"} & found.keys()


def test_a_patients_clips_vote():
    rows = [row("a", "mi", 0.2, votes=1), row("a", "mi", 0.7, votes=4), row("b", "non_mi", 0.1)]
    assert patient_rows(rows, MI)[0]["p_mi"] == pytest.approx(0.6)
    found = summarise(rows, MI)
    assert (found["accuracy"], found["patient_accuracy"]) == (pytest.approx(2 / 3), 1)


def test_a_resampling_scores_as_the_repeated_rows_do():
    rows = [one | {"iou": one["p_mi"]} for one in drawn(0)]
    counts = np.random.default_rng(0).integers(4, size=len(rows))
    repeated = [r | {"patient": (r["id"], k)} for r, n in zip(rows, counts) for k in range(n)]
    expected = summarise(repeated, MI)
    for name, value in scores(Outcomes.of(rows, MI), counts[None].astype(float)).items():
        assert value[0] == pytest.approx(expected[name]), name


def test_intervals_match_scipy_and_resample_whole_patients():
    rows = drawn(0, 120)
    right = column(rows, "truth") == column(rows, "label")
    expected = stats.bootstrap([right], np.mean, method="percentile", random_state=0)
    accuracy = result(rows).estimates["accuracy"]
    np.testing.assert_allclose(accuracy[1:], expected.confidence_interval, atol=0.015)
    assert result(rows * 10).estimates["accuracy"] == accuracy


def test_a_perfect_score_keeps_an_interval():
    found = result(drawn(0, 12, skill=0.9)).estimates
    for name, count in {"accuracy": 12, "sensitivity": 4, "specificity": 8, "auc": 4}.items():
        assert found[name] == pytest.approx((1, *stats.binomtest(count, count).proportion_ci()))


def test_comparisons_are_paired():
    rows = drawn(0, 120)
    right = [n for n, one in enumerate(rows) if one["truth"] == one["label"] == "non_mi"][:8]
    worse = [row(r["id"], "non_mi", 0.9) if n in right else r for n, r in enumerate(rows)]
    results = [result(rows), result(worse, "b"), result(rows[:50], "c")]
    against_worse, against_part, _ = compare(results, Bootstrap())
    # The two intervals overlap, yet the difference is sure.
    assert results[0].estimates["accuracy"].low < results[1].estimates["accuracy"].high
    gap = against_worse.differences["accuracy"]
    assert gap.value == pytest.approx(8 / 120)
    assert gap.low > 0
    assert against_worse.p_values["accuracy"] < 0.01
    assert (against_part.patients, against_part.kappa) == (50, 1)
    assert against_part.differences["auc"].value == 0
    assert against_part.p_values["auc"] == 1
