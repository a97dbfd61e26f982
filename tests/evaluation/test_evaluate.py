import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from cardio_dl.cli import train
from cardio_dl.cli.evaluate import main
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.io.tables import read_csv, write_csv
from tests.configs import target


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs [é], a=b"


@pytest.fixture
def evaluate(runs, tmp_path, capsys):
    """Runs the command, and gives what it printed, summary.csv and the page."""

    def evaluate(*arguments):
        output = tmp_path / "results, (1)"
        main([*(arguments or [f"runs={runs}"]), f"output={output}", "figures=[]"])
        page = (output / "report.html").read_text(encoding="utf-8")
        return capsys.readouterr().out, read_csv(output / "summary.csv"), page

    evaluate.output = tmp_path / "results, (1)"
    return evaluate


def save(runs, name, fold, wrong=(), patients=None, **described):
    """A finished fold of four patients, of whom the even ones have MI."""
    described = {
        "name": name,
        "settings": name,
        "split": "s",
        "simulated": False,
    } | described
    folder = runs / described["settings"] / f"fold{fold}"
    (folder / "overlays").mkdir(parents=True)
    cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8))[1].tofile(folder / "overlays" / "0.jpg")
    rows = []
    for number in patients or range(4 * fold, 4 * fold + 4):
        probability = 0.8 if (number % 2 == 0) != (number in wrong) else 0.2
        rows.append(
            {"id": f"<b>{number}/{fold}", "patient": f"0{number}", "status": "ok"}
            | {"truth": ("mi", "non_mi")[number % 2], "label": ("mi", "non_mi")[probability < 0.5]}
            | {"p_mi": probability, "p_non_mi": 1 - probability, "iou": 0.75, "overlay": "0.jpg"}
        )
    write_csv(folder / "predictions.csv", rows)
    write_json(folder / "metrics.json", {"samples": len(rows)})
    described |= {"data": "toy", "classes": ["mi", "non_mi"], "fold": fold, "folds": 3}
    write_json(folder / "run.json", described)
    return folder


def test_folds_are_pooled_and_experiments_compared(runs, evaluate):
    for fold in range(3):
        save(runs, "poor", fold, wrong=(0, 1, 4))
        save(runs, "good", fold, wrong=(0,))
    printed, (good, poor), page = evaluate()
    assert (good["experiment"], good["patients"], good["folds"]) == ("good", "12", "3")
    assert float(poor["accuracy_low"]) < float(poor["accuracy"]) == 0.75
    assert float(poor["sensitivity"]) == pytest.approx(4 / 6)
    [pair] = read_csv(evaluate.output / "comparisons.csv")
    assert float(pair["accuracy_difference"]) == pytest.approx(2 / 12)
    assert float(pair["kappa"]) == pytest.approx(23 / 35)
    for shown in ("Baseline, always mi", "good minus poor", "0.917", "Wall overlap beside"):
        assert shown in printed
        assert shown in page
    assert "simulated" not in printed + page
    assert page.count('<img src="data:image/jpeg') == 16
    assert not re.search(r'(src|href)="(?!data:)|<b><b>', page)
    worst = page.partition("<h3>Worst</h3>")[2]
    assert re.search(r"<figcaption><b>(.*?)</b>", worst)[1] == "&lt;b&gt;0/0"


def test_missing_folds_and_simulated_data_are_named(runs, evaluate):
    save(runs, "some", 1, simulated=True)
    (save(runs, "some", 2, simulated=True) / "metrics.json").unlink()
    (save(runs, "none", 0) / "metrics.json").unlink()
    (runs / "some" / "fold2" / "error.txt").write_text("The disk is full.")
    printed, [summary], page = evaluate()
    assert "some, fold 2, failed: The disk is full." in printed
    for shown in ("some: missing folds 0, 2", "none: missing folds 0, 1, 2", "some (simulated)"):
        assert shown in printed
        assert shown in page
    assert (summary["missing_folds"], summary["simulated"]) == ("0 2", "1")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"split": "other"}, "different splits"),
        ({"split": "other", "settings": "b"}, "different splits"),
        ({"patients": [3, 4]}, "Patient 03 is repeated"),
    ],
)
def test_folds_that_do_not_belong_together_are_refused(runs, evaluate, second, message):
    save(runs, "a", 0)
    save(runs, "a", 1, **second)
    with pytest.raises(SystemExit, match=message):
        evaluate()


def test_a_copied_or_damaged_run_is_refused(runs, evaluate):
    folder = save(runs, "a", 0)
    copy = shutil.copytree(folder, runs / "backup")
    with pytest.raises(SystemExit, match=r"repeated.*backup"):
        evaluate()
    shutil.rmtree(copy)
    write_csv(folder / "predictions.csv", read_csv(folder / "predictions.csv")[:3])
    with pytest.raises(SystemExit, match=r"fold0 is damaged.*3 of its 4 rows"):
        evaluate()


def test_whole_experiments_on_different_splits_stand_side_by_side(runs, evaluate):
    for fold in range(3):
        save(runs, "a", fold)
        leaky = save(runs, "a split.by=sample", fold, patients=[0, 1], split="other")
        (leaky / "config.yaml").write_text("split: {by: sample}")
    _, summary, _ = evaluate()
    assert {row["experiment"] for row in summary} == {"a", "a split.by=sample (leaky split)"}
    assert not (evaluate.output / "comparisons.csv").exists()
    assert [row["samples"] for row in read_csv(evaluate.output / "patients.csv")] == ["3", "3"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["runs=absent"], "not a folder"),
        (["runs=."], "no finished test fold"),
        (["model=x"], "needs a cohort"),
        (["model=x", "data=phantom"], "x is not a model"),
        (["model=x", "runs=y"], "not both"),
        (["data=phantom"], "goes with model="),
        (["draws=0"], "draws=0 must be"),
        (["sensitivity=90"], "must be a fraction"),
        (["measured=ef"], "goes with reference="),
    ],
)
def test_wrong_commands(evaluate, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=message):
        evaluate(*arguments)


def test_pooling_without_figures_imports_nothing_heavy(runs, tmp_path):
    save(runs, "a", 0)
    code = (
        "import sys; from cardio_dl.cli.evaluate import main; main(sys.argv[1:]); "
        "print({'torch', 'sklearn', 'matplotlib', 'pandas'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, f"runs={runs}", f"output={tmp_path}", "figures=[]"]
    assert subprocess.check_output(command, text=True).endswith("set()\n")


def test_a_trained_model_on_its_own_and_on_outside_patients(runs, evaluate, tmp_path):
    small = ["data.patients=6", "data.height=96"]
    quick = ["trainer.max_epochs=1", "trainer.limit_train_batches=1"]
    train.main(["experiment=seg_fast", f"output={runs}", *small, *quick])
    [folder] = runs.glob("seg_fast/*/fold0")
    _, [summary], _ = evaluate()
    assert float(summary["iou"]) == pytest.approx(read_json(folder / "metrics.json")["iou"])
    [methods] = (path.read_text() for path in evaluate.output.glob("methods/*.md"))
    assert "simulated data from a phantom of the left ventricle (12 files of 6 patients)" in methods
    assert "(FastUNet) was trained with PyTorch [1] for up to 1 epochs" in methods
    assert "5 cross-validation folds, stratified by label; the results cover 1 of them" in methods
    [flow] = map(read_csv, evaluate.output.glob("tables/*/flow-of-patients.csv"))
    sizes = [(row["files"], row["patients"]) for row in flow]
    assert sizes[:3] == [("12", "6"), ("8", "4"), ("4", "2")]

    model = [f"model={folder / 'model'}", "data=phantom", *small]
    with pytest.raises(SystemExit, match="trained on 4 of these patients"):
        evaluate(*model)
    spec = {"_target_": target("phantom"), "simulated": True, "patients": 6, "height": 96}
    renamed = [
        {"patient": f"new {n}", "file": sample.path, "mask": sample.mask}
        for n, sample in enumerate(load_cohort(spec, runs / ".cache"))
    ]
    write_csv(tmp_path / "renamed.csv", renamed)
    with pytest.raises(SystemExit, match="trained on 8 of these patients or their files"):
        evaluate(model[0], "data=table", f"data.root={tmp_path / 'renamed.csv'}")

    printed, [summary], _ = evaluate(*model, "data.seed=1")
    metrics = read_json(evaluate.output / "metrics.json")
    assert (metrics["patients"], metrics["iou"]) == (6, pytest.approx(float(summary["iou"])))
    assert "phantom (simulated): wall segmentation" in printed


def test_a_users_files_in_the_output_folder_are_kept(runs, evaluate):
    save(runs, "one", 0)
    evaluate.output.mkdir()
    (mine := evaluate.output / "patients.csv").write_text("mine")
    evaluate()
    evaluate()
    assert mine.read_text() == "mine"
    (evaluate.output / "summary.csv").write_text("edited")
    with pytest.raises(SystemExit, match=r"summary\.csv is yours"):
        evaluate()
