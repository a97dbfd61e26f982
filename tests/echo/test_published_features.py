import numpy as np
import pytest

from cardio_dl.cli import train
from cardio_dl.cohorts.views import studies
from cardio_dl.core.storage import read_json
from cardio_dl.echo.datasets import hmcqu_features
from cardio_dl.errors import InputError
from cardio_dl.evaluation.metrics import summarise
from cardio_dl.io.tables import read_csv
from tests.published import write_features


def cross_validate(root, output, *settings):
    command = ["-m", "experiment=mi_published_features", "fold=0,1,2,3,4", *settings]
    train.main([*command, f"data.root={root}", f"output={output}"])
    return [row for path in sorted(output.rglob("predictions.csv")) for row in read_csv(path)]


def test_the_threshold_rule_gives_the_known_a4c_result(real_data, tmp_path):
    rows = cross_validate(real_data("hmcqu-ap-features"), tmp_path, "head=threshold")
    scores = summarise(rows, ("mi", "non_mi"))
    assert (scores["sensitivity"], scores["specificity"]) == pytest.approx((0.8875, 0.78))
    chosen = [read_json(path)["chosen"] for path in tmp_path.glob("mi_*/**/head.json")]
    assert chosen == [{"threshold": 0.19}] * 5


@pytest.mark.parametrize(
    ("view", "name", "infarcts"), [("a4c", "4CH", 80), ("a2c", "2CH", 68), ("both", "multi", 88)]
)
def test_labels_and_folds_are_the_authors(real_data, view, name, infarcts):
    root = real_data("hmcqu-ap-features")
    cohort = studies(hmcqu_features.load(root, folds=view), view)
    assert (len(cohort), sum(study.label == "mi" for study in cohort)) == (130, infarcts)
    theirs = np.load(root / f"DataSplits/y_test_{name}.npy").sum(axis=1)
    folds = [study.recordings[0].fold for study in cohort if study.label == "mi"]
    np.testing.assert_array_equal(np.bincount(folds), theirs)


def test_either_finds_an_infarct_that_only_one_view_shows(tmp_path):
    root = write_features(tmp_path / "features")
    rows = cross_validate(root, tmp_path / "runs", "head=lr", "view=either", "head.scale=true")
    assert [row["truth"] for row in rows].count("mi") == 15
    assert [row["label"] for row in rows] == [row["truth"] for row in rows]


@pytest.mark.parametrize("name", ["APs_Features/GT_2CH.mat", "DataSplits/x_test_multi.npy"])
def test_a_damaged_or_missing_file_is_named(tmp_path, name):
    path = write_features(tmp_path) / name
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        hmcqu_features.load(tmp_path)
    path.unlink()
    with pytest.raises(InputError, match=f"{path.name} is missing"):
        hmcqu_features.load(tmp_path)


def test_folds_that_do_not_match_the_features_are_refused(tmp_path):
    np.save(write_features(tmp_path) / "DataSplits/x_test_multi.npy", np.zeros((5, 4, 12)))
    with pytest.raises(InputError, match="each patient"):
        hmcqu_features.load(tmp_path)
