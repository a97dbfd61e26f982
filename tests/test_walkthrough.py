"""docs/walkthrough.md, from its first command to its last, in one process to spare the imports."""

import re
import runpy
from contextlib import chdir
from glob import glob
from pathlib import Path

import pytest

import cardio_dl
from cardio_dl.cli.main import main
from cardio_dl.core.storage import read_json
from cardio_dl.io.tables import read_csv, write_csv

PAGE = (Path(__file__).parent.parent / "docs" / "walkthrough.md").read_text()


def networks(model):
    parts = cardio_dl.load_model(model).pipeline.parts()
    return [graph.digest for part in parts for graph in getattr(part, "graphs", {}).values()]


def check_the_studies():
    truth = [row["label"] for row in read_csv(Path("labels.csv"))]
    studies = read_csv(Path("verdicts/studies.csv"))
    assert len(studies) == 10
    assert sum(row["label"] == label for row, label in zip(studies, truth)) >= 8
    assert sum(row["ef_method"] == "biplane" for row in studies) >= 8


def check_the_corrections_improve_the_outlines():
    (run,) = Path("outlining").glob("seg_heart/*/fold0")
    before, after = (read_json(one / "metrics.json") for one in (run / "before", run))
    assert before["patients"] == after["patients"] == 2
    assert after["iou"] > before["iou"] + 0.05


def check_the_paper_has_before_and_after():
    (pair,) = read_csv(Path("paper/comparisons.csv"))
    assert sorted("(before)" in pair[side] for side in ("first", "second")) == [False, True]
    assert pair["patients"] == "10"
    shipped = {row["file"]: row["p_mi"] for row in read_csv(Path("verdicts/predictions.csv"))}
    before = [row for file in Path("runs").rglob("before/*.csv") for row in read_csv(file)]
    assert len(before) == 10 and all(row["p_mi"] == shipped[row["id"]] for row in before)
    assert all(float(row["auc"]) > 0.8 for row in read_csv(Path("paper/summary.csv")))
    methods = [file.read_text() for file in Path("paper/methods").glob("*.md")]
    assert all("by sex" in text and "90% sensitivity" in text for text in methods)
    assert sorted("was refitted" in text for text in methods) == [False, True]
    assert [*Path("paper/figures").rglob("roc-mi.pdf")]


def check_the_adapted_model():
    (run,) = Path("runs").glob("mi_tracking/*/foldall")
    assert networks(run) == networks("echo-mi")
    assert cardio_dl.load_model("echo-mi").digests < cardio_dl.load_model(run).digests
    assert [row["label"] for row in read_csv(Path("adapted/studies.csv"))] == ["mi"]


def check_own_classes():
    """The patients of the phantom take turns at three kinds of infarct."""
    rows = read_csv(Path("labels.csv"))
    names = ["anterior", "healthy", "other", "healthy", "other", "healthy"] * 2
    write_csv(Path("own.csv"), [row | {"label": name} for row, name in zip(rows, names)])
    data = ["data=table", "data.root=own.csv", "data.classes=auto"]
    assert not main(["train", "experiment=mi_tracking", "init_from=echo-mi", *data, "fold=all"])
    (run,) = Path("runs").glob("mi_tracking/*classes*/foldall")
    (row,) = cardio_dl.predict("export/SIM00002/a4c.avi", model=run, out="own")
    assert row["label"] == "healthy"
    assert row["p_anterior"] + row["p_healthy"] + row["p_other"] == pytest.approx(1)


def test_the_walkthrough_goes_from_an_export_to_a_manuscript(tmp_path):
    with chdir(tmp_path):
        for name, text in re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
            Path(name).write_text(text)
        for command in re.findall(
            r"^    ((?:python|cardio-dl) .*)", PAGE.replace("\\\n", ""), re.M
        ):
            program, *words = command.split()
            words = [one for word in words for one in sorted(glob(word)) or [word]]  # noqa: PTH207
            if program == "python":
                runpy.run_path(*words)
            else:
                assert not main(words), command
        check_the_studies()
        check_the_corrections_improve_the_outlines()
        check_the_paper_has_before_and_after()
        check_the_adapted_model()
        check_own_classes()
