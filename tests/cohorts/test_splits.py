import json
import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.groups import group_names
from cardio_dl.cohorts.splits import fold_count, inner_split, train_test
from cardio_dl.errors import InputError


@pytest.fixture
def make(tmp_path):
    def make(labels, each=1):
        samples = []
        for number, label in enumerate(labels):
            for take in range(each):
                path = tmp_path / f"{number}-{take}.avi"
                path.write_text(path.name)
                samples.append(Sample(path.name, f"p{number}", path, label))
        return Cohort("toy", tuple(samples), tuple(sorted(set(filter(None, labels)))))

    return make


def patients(cohort):
    return {sample.patient for sample in cohort}


def folds_of(cohort, folder, **settings):
    count = fold_count(cohort, settings, folder)
    return [train_test(cohort, settings, fold, folder) for fold in range(count)]


@pytest.mark.parametrize("seed", range(8))
def test_every_patient_is_tested_once_in_stratified_folds(make, tmp_path, seed):
    draw = random.Random(seed)
    labels = [name for name in "abcd"[: draw.randint(2, 4)] for _ in range(draw.randint(4, 15))]
    cohort = make(labels, each=draw.randint(1, 3))
    folds = folds_of(cohort, tmp_path, seed=seed)
    assert Counter(s.id for _, test, _ in folds for s in test) == Counter(s.id for s in cohort)
    for train, test, _ in folds:
        assert patients(train) == patients(cohort) - patients(test)
    for name in cohort.classes:
        sizes = [len({s.patient for s in test if s.label == name}) for _, test, _ in folds]
        assert max(sizes) - min(sizes) <= 1


def test_groups_and_copies_chain_into_one_fold(make, tmp_path):
    cohort = make(["a", "b"] * 10)
    samples = list(cohort)
    samples[1].path.write_bytes(samples[0].path.read_bytes())
    samples[1], samples[6] = (replace(samples[i], group="twins") for i in (1, 6))
    cohort = replace(cohort, samples=tuple(samples))
    joined = {"p0", "p1", "p6"}
    assert len(set(group_names(cohort))) == 18
    for seed in range(5):
        held = [test for _, test, _ in folds_of(cohort, tmp_path, seed=seed)]
        held.append(inner_split(cohort, 0.3, seed)[1])
        assert all(len(joined & patients(side)) in (0, 3) for side in held)


def test_rows_of_one_file_are_not_copies(make):
    cohort = make(["a", "b"] * 3)
    shared = tuple(replace(sample, path=cohort.samples[0].path) for sample in cohort)
    assert len(set(group_names(replace(cohort, samples=shared)))) == 6


def test_a_saved_split_outlives_changed_labels_and_pixels(make, tmp_path):
    cohort = make(["a", "b"] * 10)
    _, test, split = train_test(cohort, {}, 0, tmp_path)
    for sample in test:
        sample.path.write_text(f"other {sample.id}")
    changed = tuple(replace(s, label="a") if s in test.samples else s for s in cohort)
    _, again, same = train_test(replace(cohort, samples=changed), {}, 0, tmp_path)
    assert (patients(again), same) == (patients(test), split)


def test_the_split_depends_on_the_seed_but_not_on_row_order(make, tmp_path):
    cohort = make(["a", "b"] * 10)
    backwards = replace(cohort, samples=cohort.samples[::-1])
    split = train_test(cohort, {}, 0, tmp_path / "one")[2]
    assert train_test(backwards, {}, 0, tmp_path / "two")[2] == split
    assert train_test(cohort, {"seed": 1}, 0, tmp_path / "one")[2] != split


def test_holdout_all_and_unlabelled(make, tmp_path):
    cohort = make(["a"] * 20 + ["b"] * 10)
    [(_, test, _)] = folds_of(cohort, tmp_path, holdout=0.2)
    assert Counter(sample.label for sample in test) == {"a": 4, "b": 2}
    assert [len(side) for side in train_test(cohort, {}, "all", tmp_path)[:2]] == [30, 0]
    assert [len(test) for _, test, _ in folds_of(make([None] * 10), tmp_path)] == [2] * 5


def test_splitting_by_sample_leaks(make, tmp_path):
    train, test, _ = train_test(make(["a", "b"] * 3, each=5), {"by": "sample"}, 0, tmp_path)
    assert len(test) == 6
    assert patients(train) & patients(test)


def test_published_folds_and_a_split_file(make, tmp_path):
    cohort = make(["a", "b"] * 3)
    numbered = tuple(replace(sample, fold=place // 2) for place, sample in enumerate(cohort))
    folds = folds_of(replace(cohort, samples=numbered), tmp_path, published=True)
    assert [patients(test) for _, test, _ in folds] == [{"p0", "p1"}, {"p2", "p3"}, {"p4", "p5"}]

    file = tmp_path / "split.json"
    file.write_text(json.dumps({f"p{number}": number // 2 for number in range(6)}))
    assert folds_of(cohort, tmp_path, file=str(file))[0][2] == folds[0][2]
    cohort.samples[2].path.write_bytes(cohort.samples[0].path.read_bytes())
    with pytest.raises(InputError, match="p0, p2 in different folds"):
        folds_of(cohort, tmp_path, file=str(file))
    with pytest.raises(InputError, match="no fold for 2 of these patients"):
        folds_of(make(["a", "b"] * 4), tmp_path, file=str(file))


def test_inner_validation_leaves_every_class_to_train_on(make):
    for fraction in (0.01, 0.2, 0.9):
        train, validation = inner_split(make(["a"] * 5 + ["b"]), fraction, 0)
        assert {sample.label for sample in train} == {"a", "b"}
        assert len(validation) == 6 - len(train) > 0


@pytest.mark.parametrize(
    ("labels", "settings", "fold", "message"),
    [
        ("aabb", {}, 0, r"5 are needed.* there are 4 \(2 a, 2 b\)"),
        ("aaaaaab", {}, 0, r"2 of each class.*\(6 a, 1 b\)"),
        ("aaabbb", {}, 5, "no fold 5. Choose from 0, 1, 2, 3, 4 or all"),
        ("aaabbb", {}, -1, "no fold -1"),
        ("aaabbb", {"holdout": 20}, 0, "between 0 and 1"),
        ("aaabbb", {"folds": 1}, 0, "from 2 to"),
        ("aaabbb", {"published": True}, 0, "no folds of its own"),
    ],
)
def test_impossible_splits_say_why(make, tmp_path, labels, settings, fold, message):
    with pytest.raises(InputError, match=message):
        train_test(make(labels), settings, fold, tmp_path)


def test_splitting_imports_no_numerical_library():
    code = "import sys, cardio_dl.cohorts.splits; print({'sklearn', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
