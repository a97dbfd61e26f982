"""From an export to a row for each study."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import examples, uid

import cardio_dl
from cardio_dl.cli.main import main
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.clips import read_clip
from cardio_dl.io.tables import read_csv
from tests.api.test_predict import Brightness, clip, model_of, run  # noqa: F401
from tests.io.test_clips import write_dicom
from tests.io.test_exports import write_note

# ruff: noqa: F811

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")


def cine(path, level, study="1.1", frames=2, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    pictures = np.zeros((frames, 6, 8), np.uint8)
    pictures[:, 1, 1] = level
    return write_dicom(
        path, pictures if frames > 1 else pictures[0], StudyInstanceUID=study, **tags
    )


def test_an_export_of_twenty_studies(tmp_path, capsys):
    (export := tmp_path / "export").mkdir()
    a4c, still = (pydicom.dcmread(examples.get_path(n)) for n in ("ybr_color", "rgb_color"))
    sideways = read_clip(examples.get_path("ybr_color")).frames[::6].swapaxes(1, 2).copy()
    names = (export / f"{n:08X}" for n in np.random.default_rng(0).permutation(80))
    apical = []
    for number in range(20):
        tags = {"StudyInstanceUID": f"1.2.999.{number}", "PatientName": f"Zebedee^{number}"}
        tags["PatientID"] = f"ZEBEDEE{number}"
        for dataset in (a4c, still):
            dataset.update(tags)
        apical.append(next(names))
        a4c.save_as(apical[-1])
        still.save_as(next(names))
        write_dicom(next(names), sideways, ViewName="PLAX", **tags)
        write_note(next(names), **tags)
    write_note(export / "DICOMDIR", uid.MediaStorageDirectoryStorage)
    out = tmp_path / "out"
    assert main(["predict", str(export), "--out", str(out)]) == 0
    studies = read_csv(out / "studies.csv")
    assert sorted(Path(row["files"]) for row in studies) == sorted(apical)
    assert {(r["status"], r["files_found"], r["ef_method"]) for r in studies} == {
        ("ok", "3", "a4c")
    }
    written = [path.read_text("utf-8") for path in out.rglob("*") if path.is_file()]
    assert not re.search(r"(?i)zebedee|1\.2\.999", "".join([*written, *capsys.readouterr()]))


def test_a_study_is_the_mean_of_its_usable_files(run, capsys):
    for name, level, frames in [("a", 200, 2), ("b", 100, 2), ("c", 10, 1)]:
        cine(Path("in/one", name), level, frames=frames)
    Path("in/one/letter.pdf").write_text("%PDF-1.4")
    cine(Path("in/two/a"), 10, "1.2", frames=1)
    cine(Path("in/two/b"), 10, "1.2", frames=1)
    assert run("predict", "in") == 0
    one, two = read_csv(Path("out/studies.csv"))
    assert (one["label"], one["files"], one["files_found"]) == ("mi", "in/one/a; in/one/b", "4")
    assert [float(one[name]) for name in ("p_mi", "agreement")] == pytest.approx([0.6, 0.5])
    assert (two["status"], two["label"], two["folder"]) == ("rejected", "", "in/two")
    assert two["reason"] == "None of its 2 files can be judged. It is a still."
    assert "Studies, from 6 inputs: 1 ok, 1 rejected." in capsys.readouterr().out
    page = Path("out/report.html").read_text("utf-8")
    assert page.index("2 studies") < page.index("files disagree") < page.index("Files not used: 2")


@pytest.mark.parametrize(
    ("by", "sizes"), [(None, [3, 1]), ("study", [2, 1, 1]), ("folder", [1, 3]), ("file", [1] * 4)]
)
def test_what_forms_a_study(tmp_path, by, sizes):
    for name, study in {"x/a": "1.1", "y/b": "1.1", "y/c": "1.2", "y/d": "1.3"}.items():
        cine(tmp_path / name, 200, study)
    (tmp_path / "t.csv").write_text("patient,file\n1,x/a\n1,y/b\n1,y/c\n2,y/d")
    studies = cardio_dl.predict(tmp_path / "t.csv", model=model_of(), by=by).studies
    assert [study["files_found"] for study in studies] == sizes


def test_different_patients_never_share_a_verdict(tmp_path):
    for name in "ab":
        cine(tmp_path / "in" / name, 200, PatientID=name)
        (tmp_path / f"{name}.csv").write_text(f"patient,file\n1,in/{name}")
    (study,) = cardio_dl.predict(tmp_path / "in", model=model_of()).studies
    assert (study["status"], study["label"]) == ("rejected", None)
    assert "more than one patient" in study["reason"]
    tables = sorted(tmp_path.glob("*.csv"))
    assert [s["status"] for s in cardio_dl.predict(tables, model=model_of()).studies] == ["ok"] * 2


def test_ecgs_that_disagree_are_not_averaged(tmp_path, monkeypatch):
    def judge(_self, sample):
        return Prediction({"mi": (p := float(sample.path.stem) / 10), "non_mi": 1 - p})

    monkeypatch.setattr(Brightness, "modality", "ecg")
    monkeypatch.setattr(Brightness, "predict", judge)
    (tmp_path / "t.csv").write_text("patient,file\na,1.png\na,9.png\nb,2.png\nb,4.png")
    mixed, alike = cardio_dl.predict(tmp_path / "t.csv", model=model_of()).studies
    assert (mixed["status"], mixed["label"]) == ("rejected", None)
    assert (alike["label"], alike["p_mi"]) == ("non_mi", pytest.approx(0.3))


def test_columns_and_tags_reach_the_tables_and_not_the_report(run):
    for name in "ab":
        cine(Path(name), 200, PatientName="=Zebedee")
    Path("t.csv").write_text("Patient;File;Sex;Label;Note\n007;a;F;no;=1+1\n007;b;F;no;Quux")
    assert run("predict", "t.csv", "--tags", "PatientName") == 0
    (study,), (first, _) = (read_csv(Path(f"out/{n}.csv")) for n in ("studies", "predictions"))
    shared = {"patient": "007", "label": "mi", "table_label": "no", "sex": "F"}
    shared["PatientName"] = "=Zebedee"
    assert study.items() >= {**shared, "note": "=1+1; Quux"}.items()
    assert first.items() >= {**shared, "note": "=1+1"}.items()
    assert "'=Zebedee" in Path("out/studies.csv").read_text("utf-8")
    assert not re.search("Zebedee|Quux", Path("out/report.html").read_text("utf-8"))
    with pytest.raises(InputError, match="Did you mean PatientID"):
        cardio_dl.predict("a", model=model_of(), tags=["PatientId"])


@dataclass(kw_only=True)
class Named(Pipeline):
    """A file's name gives its view, its EF and how well it is seen: `a4c_60_9`."""

    knows_view = True

    def predict(self, sample):
        view, ef, sure = sample.path.name.split("_")
        if view == "plax":
            raise Rejected("It is another view.", {"view": "other"})
        volumes = {"edv_ml": 100 if view == "a4c" else 144, "esv_ml": math.nan}
        found = {"ejection_fraction": float(ef), "outline_confidence": float(sure), **volumes}
        return Prediction({}, found, view=view)


def test_ef_is_biplane_where_there_is_an_a2c(tmp_path, monkeypatch):
    def judge(_self, sample):
        if (found := Named().predict(sample)).view != "a4c":
            raise Rejected("It is A2C.", {"view": found.view, **found.measurements})
        return replace(found, probabilities={"mi": 0.1, "non_mi": 0.9})

    monkeypatch.setattr(Brightness, "predict", judge)
    for name in ("1/a4c_64_9", "1/a2c_36_9", "1/plax_0_0", "2/a4c_50_9", "3/a2c_40_9"):
        clip(tmp_path / name)
    both, four, two = cardio_dl.predict(tmp_path, model=model_of(), by="folder").studies
    # ESV / EDV is the geometric mean of 0.36 and 0.64.
    assert (both["ejection_fraction"], both["edv_ml"]) == pytest.approx((52, 120))
    assert (both["ef_method"], both["ejection_fraction_a2c"]) == ("biplane", 36)
    assert "a2c_36" in both["files"] and "plax" not in both["files"]
    assert (four["ef_method"], four["ejection_fraction"], four["status"]) == ("a4c", 50, "ok")
    assert (two["ef_method"], two["ejection_fraction"], two["status"]) == ("a2c", 40, "rejected")


def test_a_two_view_model_pairs_the_best_clips_of_each_study(tmp_path):
    for name in ("1/a4c_60_5", "1/a4c_60_9", "1/a2c_60_7", "1/plax_0_0", "2/a2c_60_9"):
        clip(tmp_path / name)
    (model := model_of(view="both")).pipeline.features = Named()
    rows = cardio_dl.predict(tmp_path, tmp_path / "out", model=model, by="folder")
    assert [row["status"] for row in rows] == ["rejected", "ok", "rejected", "rejected"]
    assert rows[1]["file"] == f"{tmp_path}/1/a4c_60_9 + {tmp_path}/1/a2c_60_7"
    assert [study["status"] for study in rows.studies] == ["ok", "rejected"]
    assert "no partner" in rows.studies[1]["reason"]


def test_a_heavy_report_is_an_index_with_a_page_for_each_study(run, monkeypatch):
    monkeypatch.setattr(Brightness, "drawn", True)
    monkeypatch.setattr("cardio_dl.echo.report.section", lambda p: f"<i>{p.label}</i>" * 100)
    monkeypatch.setattr("cardio_dl.report.predictions._MOST_BYTES", 1000)
    run("predict", clip(Path("a.gif"), 200), clip(Path("b.gif"), 50))
    index = Path("out/report.html").read_text("utf-8")
    first, second = (
        Path("out", n).read_text("utf-8") for n in re.findall('<a href="(.*?)"', index)
    )
    assert "<i>mi</i>" in first and "<i>non_mi</i>" in second and "<i>" not in index
    run("predict", "a.gif")
    assert not Path("out/report_pages").exists()
    assert len([*Path("out").glob("earlier/*/report_pages/*.html")]) == 2

    monkeypatch.setattr("cardio_dl.report.predictions._CARDS_A_PAGE", 1)
    run("predict", "a.gif", "b.gif", "--by", "folder")
    assert 'href="report_pages/0001-1.html"' in Path("out/report.html").read_text("utf-8")
    first, second = (Path(f"out/report_pages/0001-{n}.html").read_text("utf-8") for n in "12")
    assert 'href="0001-2.html"' in first and "non_mi" not in first and "non_mi" in second
