"""What `evaluate` adds for a manuscript, against answers that are worked out by hand."""

import base64
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from cardio_dl.cli import train
from cardio_dl.cli.evaluate import main
from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.storage import read_json, write_json
from cardio_dl.errors import InputError
from cardio_dl.evaluation.agreement import agreement
from cardio_dl.evaluation.flow import flow_table
from cardio_dl.evaluation.metrics import summarise
from cardio_dl.evaluation.operating_point import operating_point
from cardio_dl.evaluation.results import Bootstrap, Result
from cardio_dl.evaluation.runs import Experiment
from cardio_dl.evaluation.subgroups import subgroups
from cardio_dl.io.tables import read_csv, write_csv
from cardio_dl.report import plots
from cardio_dl.report.exports import latex, markdown
from tests.evaluation.test_evaluate import save
from tests.evaluation.test_metrics import MI, row

FEW = Bootstrap(100)
FAILED = {"id": "x", "patient": "x", "truth": "mi", "status": "rejected"}


def result(rows, **more):
    return Result.of(Experiment("a", "toy", False, MI, tuple(rows), **more), FEW)


def values(table, key):
    return {line.name: np.ravel(line.values.get(key, np.nan))[0] for line in table.lines}


def test_every_figure_and_table_is_a_file_and_names_stay_text(tmp_path):
    name = r"_a $\x$ <b>&"
    folder = save(tmp_path / "runs", name, 0, wrong=[0], patients=range(8), settings="a")
    rows = read_csv(folder / "predictions.csv")
    write_csv(folder / "predictions.csv", [r | {"ef": 50 + n % 2} for n, r in enumerate(rows)])
    table = [{"Patient": f"0{n}", "Sex": ["=F|", "M"][n // 4], "EF, %": 50} for n in range(8)]
    write_csv(tmp_path / "t.csv", table)
    out = tmp_path / "out"
    command = [f"runs={tmp_path / 'runs'}", f"output={out}", "draws=100"]
    main([*command, "by=Sex", "reference=ef", f"table={tmp_path / 't.csv'}"])

    pictures = {path.stem: path for path in out.glob("figures/*/*.png")}
    curves = {f"{kind}-mi" for kind in ("roc", "precision-recall", "calibration", "decision")}
    assert pictures.keys() == curves | {"flow", "bland-altman"}
    inline = re.findall(
        r"svg\+xml;base64,(.*?)\"", page := (out / "report.html").read_text("utf-8")
    )
    for path in pictures.values():
        with Image.open(path) as picture:
            assert round(picture.info["dpi"][0]) == 300 and picture.width > 900
        svg = path.with_suffix(".svg").read_bytes()
        assert name in "".join(ElementTree.fromstring(svg).itertext())
        assert base64.b64encode(svg).decode() in inline
        with pypdfium2.PdfDocument(path.with_suffix(".pdf")) as pdf:
            assert "<b>&" in pdf[0].get_textpage().get_text_bounded()
    assert name not in page

    files = list(out.glob("tables/*/*"))
    assert len(files) == 3 * page.count("<table") == 3 * len({path.stem for path in files})
    (by_sex,) = out.glob("tables/*/by-sex.csv")
    assert [(r["name"], r["accuracy"]) for r in read_csv(by_sex)] == [("=F|", "0.75"), ("M", "1.0")]
    assert "'=F|" in by_sex.read_text("utf-8")
    assert r"| =F\| (4 patients; 2 mi, 2 non_mi) | 0.500 (" in by_sex.with_suffix(".md").read_text()
    assert r"=F\textbar{} (4 patients; 2 mi, 2 non\_mi) &" in by_sex.with_suffix(".tex").read_text()

    text, *works = next(out.glob("methods/*.md")).read_text().split("\n\n")
    assert "8 test samples of 8 patients" in text and "100 bootstrap" in text
    assert re.findall(r"\[\d\]", text) == [work[:3] for work in works]
    assert "95% limits [4]" in text and works[3].startswith("[4] Bland")

    main([*command, "figures=[]"])
    assert not by_sex.exists() and len(list(out.glob("earlier/*/tables/*/by-sex.csv"))) == 1


def test_markup_in_a_name_is_escaped():
    assert latex("\\input{a}_5% --\n[b]") == r"\textbackslash{}input\{a\}\_5\% -{}- {[}b{]}"
    assert markdown("![a](b) <i> non_mi _c_") == r"![a]\(b) \<i\> non_mi \_c\_"


def test_the_curves_hold_the_right_points_and_a_failure_counts_as_wrong():
    cases = [("mi", 0.9), ("mi", 0.9), ("mi", 0.3), ("non_mi", 0.6), ("non_mi", 0.3)]
    rows = [*(row(str(n), *case) for n, case in enumerate(cases)), FAILED]
    figures = dict(plots.curves([result(rows)], "mi"))
    lines = {name: [one.get_xydata() for one in f.axes[0].lines] for name, f in figures.items()}
    model, everyone, _ = lines["decision-mi"]
    # At 0.2 three MI and both others are treated; at 0.5, two and one.
    assert model[[19, 49], 1] == pytest.approx([(3 - 2 / 4) / 6, (2 - 1) / 6])
    assert everyone[49, 1] == pytest.approx(4 / 6 - 2 / 6)
    points = [[1, 4 / 6], [3 / 4, 3 / 5], [2 / 4, 2 / 3], [2 / 4, 1], [0, 1]]
    np.testing.assert_allclose(lines["precision-recall-mi"][0], points)
    np.testing.assert_allclose(lines["calibration-mi"][0], [[0.3, 0.5], [0.6, 0], [0.9, 1]])
    scores = summarise(rows, MI)
    assert scores["brier_mi"] == pytest.approx((0.01 + 0.01 + 0.49 + 0.36 + 0.09) / 5)
    legend = figures["precision-recall-mi"].axes[0].get_legend()
    assert legend.get_texts()[0].get_text() == f"a: AP {(1 + 1 + 3 / 5 + 4 / 6) / 4:.2f}"


def test_the_threshold_is_the_highest_that_reaches_the_sensitivity(tmp_path):
    tests = [row("a", "mi", 0.25), row("b", "mi", 0.15), row("c", "non_mi", 0.1), FAILED]
    found = result(
        [r | {"fold": 0} for r in tests], folds=(0,), runs=({"folder": tmp_path, "fold": 0},)
    )
    with pytest.raises(InputError, match=r"validation\.csv is missing.*validation_folds=3"):
        operating_point(found, 0.9, FEW)
    inner = [row(f"t{n}", "mi", n / 10) for n in range(1, 11)]
    write_csv(tmp_path / "validation.csv", [*inner, row("u", "non_mi", 0.05), FAILED])
    for wanted, threshold, sensitivity in ((0.9, 0.2, 1 / 3), (0.91, 0.1, 2 / 3), (0.7, 0.4, 0)):
        table = operating_point(found, wanted, FEW).table
        assert values(table, "threshold") == {"fold 0": threshold}
        assert values(table, "sensitivity") == {"fold 0": pytest.approx(sensitivity)}


def test_no_outside_patient_sets_their_own_threshold(tmp_path):
    rows = [row(str(n), "mi", (n + 1) / 20) for n in range(10)]
    table = operating_point(result(rows, runs=({"folder": tmp_path},)), 1, FEW).table
    # The lowest patient's part is judged at a higher threshold, and misses them.
    assert sorted(v for v in values(table, "threshold").values() if v > 0)[:4] == [0.05] * 4
    assert values(table, "sensitivity")["Pooled"] <= 0.9


def features(root, changed=()):
    """A dataset of 24 patients with one feature, which is turned round for those `changed`."""
    samples = []
    for n in range(24):
        value = (n % 2 + n % 5 / 3) * (-1 if str(n) in map(str, changed) else 1)
        extras = {"features": {"motion": value}}
        samples.append(Sample(str(n), str(n), root, MI[n % 2], fold=n // 8, extras=extras))
    return Cohort("toy", tuple(samples))


def test_validation_is_added_to_a_finished_run_and_knows_no_test_patient(tmp_path):
    write_json(tmp_path / "data.json", {})

    def run(output, *more):
        data = [
            "~data.folds",
            f"data._target_={__name__}.features",
            f"data.root={tmp_path / 'data.json'}",
        ]
        head = ["head=lr", "head.grid=null", f"output={tmp_path / output}"]
        train.main(["experiment=mi_published_features", *data, *head, *more])
        (folder,) = tmp_path.glob(f"{output}/*/*/fold0")
        return folder

    assert not (run("a") / "validation.csv").exists()
    first = run("a", "validation_folds=2")
    second = run("b", "validation_folds=2", f"+data.changed={list(range(8))}")
    rows = read_csv(first / "validation.csv")
    assert sorted(int(r["patient"]) for r in rows) == list(range(8, 24))
    assert rows == read_csv(second / "validation.csv")
    assert read_csv(first / "predictions.csv") != read_csv(second / "predictions.csv")
    assert read_json(first / "run.json")["sizes"]["test"] == [8, 8]

    main([f"runs={first}", f"output={tmp_path / 'out'}", "sensitivity=1", "figures=[]"])
    ((line,),) = map(read_csv, tmp_path.glob("out/tables/*/threshold.csv"))
    assert float(line["threshold"]) == min(float(r["p_mi"]) for r in rows if r["truth"] == "mi")


def with_table(tmp_path, rows, cells):
    """A result whose run was trained from a table with these cells in its column `x`."""
    lines = [{"file": r["id"], "patient": r["patient"], "x": x} for r, x in zip(rows, cells)]
    write_csv(tmp_path / "t.csv", lines)
    return result(rows, config={"data": {"root": str(tmp_path / "t.csv")}})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("F,f ,F,F,M,M,M,n/a", {"F": 0.5, "M": 1, "not stated": 1}),
        ("10,10,10,10,2,2,2,2.0", {"2": 1, "10": 0.5}),
        ("1,2,3,4,5,6,7,7,7,7,7,7,7,7", {"up to 6": 4 / 6, "over 6": 1}),
        ("9,20,30,40,50,60,70,100", {"up to 40": 0.5, "over 40": 1}),
    ],
)
def test_scores_by_a_column(tmp_path, cells, expected):
    rows = [row(f"{n}.avi", "mi", 0.2 if n < 2 else 0.8) for n in range(cells.count(",") + 1)]
    found = with_table(tmp_path, rows, cells.split(","))
    table = subgroups(found, "x", None, FEW).table
    assert list(values(table, "sensitivity").items()) == list(expected.items())
    with pytest.raises(InputError, match=r"t\.csv nor predictions\.csv has a column `sex`"):
        subgroups(found, "sex", None, FEW)


def test_bland_altman_pairs_each_file_with_its_own_row(tmp_path):
    rows = [row(f"{n}.avi", "mi", 0.8, ef=ef) for n, ef in enumerate([52, 44, 66, 30])]
    rows[1]["patient"] = rows[0]["patient"]
    rows += [row("blank.avi", "mi", 0.8, ef=10), FAILED]
    found = with_table(tmp_path, rows, ["50", "40 %", "60,0", "30.0", "", "99"])
    (line,) = agreement(found, "x", "ef", None, FEW).table.lines
    spread = 1.96 * np.std([2, 4, 6, 0], ddof=1)
    assert [one.value for one in line.values.values()] == pytest.approx(
        [3, 3 - spread, 3 + spread, 3]
    )
    assert line.note == "4 of 6 samples, 3 patients"
    for cells, message in (
        (["50-55"] * 6, "of patient 0.avi is '50-55'"),
        (["0.5"] * 6, "fractions"),
    ):
        with pytest.raises(InputError, match=message):
            agreement(with_table(tmp_path, rows, cells), "x", "ef", None, FEW)


def test_the_flow_accounts_for_every_file():
    sizes = {"cohort": [30, 12], "test": [14, 7], "eligible": [10, 5]}
    rows = [
        row("a", "mi", 0.9),
        row("b", "mi", 0.1),
        FAILED,
        FAILED | {"patient": "y", "status": "error"},
    ]
    experiment = result(rows, runs=({"sizes": sizes, "files_per_sample": 2},)).experiment
    table = flow_table(experiment)
    assert list(values(table, "files").values()) == [30, 16, 14, 4, 10, 2, 8, 2, 6, 2, 4, 2, 2]
    assert values(table, "patients")["Analysed"] == 2
    assert values(flow_table(replace(experiment, runs=({},))), "samples")["Scored"] == 4
