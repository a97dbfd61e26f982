"""The files that an ECG comes in: pictures, PDF, DICOM, WFDB and tables."""

import cv2
import numpy as np
import pydicom
import pypdfium2
import pytest
import wfdb
from PIL import Image
from pydicom import examples

from cardio_dl import api
from cardio_dl.core.parallel import parallel_map
from cardio_dl.ecg.datasets import ptbxl
from cardio_dl.ecg.datasets.ecg_phantom import truth
from cardio_dl.ecg.digitiser.fidelity import decibels, printed, shown
from cardio_dl.ecg.digitiser.printer import Style
from cardio_dl.ecg.reading import read_traces
from cardio_dl.ecg.signals.traces import LEADS, RATE_HZ, resampled
from cardio_dl.errors import InputError
from cardio_dl.io.sheets import read_sheet


@pytest.fixture(scope="module")
def page():
    return cv2.cvtColor(printed(truth(3)[1]), cv2.COLOR_RGB2GRAY)


def test_every_way_of_saving_gives_the_same_sheet(page, tmp_path):
    image = Image.fromarray(page)
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    image.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=95)
    image.convert("P").save(tmp_path / "palette.png")
    image.save(tmp_path / "misnamed.jpg", "PNG")
    Image.fromarray(page.astype(np.uint16) * 257).save(tmp_path / "deep.tiff")
    Image.fromarray(np.dstack([0 * page, 255 - page])).save(tmp_path / "transparent.png")
    for path in tmp_path.iterdir():
        assert np.abs(read_sheet(path).astype(int) - page[..., None]).mean() < 1.5, path.name
    image.save(tmp_path / "sheet.pdf", resolution=200)
    assert decibels(read_traces(tmp_path / "sheet.pdf").leads, shown(truth(3)[1], Style())) >= 17


def test_threads_render_pdfs_one_at_a_time(page, tmp_path, monkeypatch):
    """PDFium crashes otherwise, but only now and then."""
    render, inside, most = pypdfium2.PdfPage.render, [], []

    def watched(self, **options):
        inside.append(self)
        bitmap = render(self, **options)
        most.append(len(inside))
        inside.pop()
        return bitmap

    monkeypatch.setattr(pypdfium2.PdfPage, "render", watched)
    Image.fromarray(page).save(tmp_path / "sheet.pdf")
    list(parallel_map(read_sheet, [tmp_path / "sheet.pdf"] * 8, jobs=4))
    assert most == [1] * 8


def test_a_bad_file_is_named_with_its_remedy(page, tmp_path):
    image = Image.fromarray(page[::4, ::4])
    for name in ("two.pdf", "two.tiff"):
        image.save(tmp_path / name, save_all=True, append_images=[image])
    image.save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:5000])
    (tmp_path / "empty.png").touch()
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7 and nothing more")
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    causes = {"two.pdf": "2 pages", "two.tiff": "2 pages", "huge.png": "limit", "gone.jpg": "path"}
    causes["empty.png"] = "empty"
    for name in (*causes, "cut.jpg", "broken.pdf"):
        with pytest.raises(InputError, match=f"{name}.*{causes.get(name, 'damaged')}"):
            read_sheet(tmp_path / name)


def write_record(folder, name, leads, names=LEADS, unit="mV", rate=RATE_HZ):
    values = resampled(leads, rate / RATE_HZ).T.astype(float) * {"mV": 1, "uV": 1000}[unit]
    count = len(names)
    wfdb.write_signals(
        folder / name,
        values,
        fs=rate,
        kind="physical",
        formats=["16"] * count,
        channel_names=[*names],
        units=[unit] * count,
    )
    return folder / f"{name}.hea"


def test_a_record_is_the_same_in_any_order_unit_and_rate(tmp_path):
    leads, eight = truth(3)[1], [0, 1, *range(6, 12)]
    for path in (
        write_record(tmp_path, "plain", leads),
        write_record(tmp_path, "micro", leads, unit="uV", rate=500),
        write_record(tmp_path, "turned", leads[::-1], [n.upper() for n in LEADS[::-1]]),
        write_record(tmp_path, "eight", leads[eight], [LEADS[n] for n in eight]),
    ):
        assert read_traces(path).leads == pytest.approx(leads, abs=0.03), path.name
    rows = api.predict(tmp_path, model="ecg-mi")
    assert [row["status"] for row in rows] == ["ok"] * 4
    assert np.ptp([row["p_mi"] for row in rows]) < 0.05


def test_a_record_that_is_not_whole_is_named(tmp_path):
    write_record(tmp_path, "a", truth(3)[1][:2], LEADS[:2])
    write_record(tmp_path, "b", truth(3)[1]).with_suffix(".dat").unlink()
    two, bare = api.predict(tmp_path, model="ecg-mi")
    assert two["status"] == "rejected" and "lacks V1" in two["reason"]
    assert bare["status"] == "error" and "b.dat" in bare["reason"]


@pytest.mark.parametrize(("separator", "point"), [(",", "."), (";", ","), ("\t", ".")])
def test_a_table_of_signals_is_read_as_people_save_it(tmp_path, separator, point):
    leads = truth(3)[1]
    rows = [["Export"], [], ["Time (ms)", *(f"{name.lower()} (mV)" for name in LEADS)]]
    rows += [[f"{value:.4f}" for value in (5 * n, *own)] for n, own in enumerate(leads.T)]
    text = "\r\n".join(separator.join(row) for row in rows).replace(".", point)
    (tmp_path / "ecg.csv").write_text(text, "utf-8-sig")
    assert read_traces(tmp_path / "ecg.csv").leads == pytest.approx(leads, abs=1e-3)


def test_a_dicom_waveform_gives_its_machines_rate(tmp_path):
    examples.waveform.save_as(tmp_path / "IM0001")
    (row,) = api.predict(tmp_path, model="ecg-mi")
    stated = {
        note.ConceptNameCodeSequence[0].CodeMeaning: float(note.NumericValue)
        for note in examples.waveform.WaveformAnnotationSequence
        if "NumericValue" in note
    }
    assert row["heart_rate"] == pytest.approx(60000 / stated["RR Interval"], abs=2)
    assert row["qt_ms"] == pytest.approx(stated["QT Interval"], abs=35)
    assert "ecg-mi" in api.predict(tmp_path)[0]["reason"]


def test_each_ecg_of_a_pdf_has_a_row_even_inside_dicom(page, tmp_path):
    cover, fast = Image.new("L", (1200, 1700), 255), Image.fromarray(printed(truth(2)[1]))
    cover.save(tmp_path / "a.pdf", save_all=True, append_images=[Image.fromarray(page), fast])
    wrapped = pydicom.Dataset()
    wrapped.SOPClassUID, wrapped.SOPInstanceUID = pydicom.uid.EncapsulatedPDFStorage, "1.2.3"
    wrapped.EncapsulatedDocument = (tmp_path / "a.pdf").read_bytes()
    wrapped.save_as(tmp_path / "b.dcm", implicit_vr=True, enforce_file_format=True)
    rows = api.predict(tmp_path, tmp_path / "out", model="ecg-mi", traces=True)
    assert [(row["page"], row["status"]) for row in rows] == [(2, "ok"), (3, "ok")] * 2
    assert rows[0]["heart_rate"] < 100 < rows[1]["heart_rate"]
    assert len([*tmp_path.glob("out/*.page?.traces.csv")]) == 4


def test_ptbxl_has_overlapping_findings_and_its_own_folds(real_data):
    cohort = ptbxl.load(real_data("ptbxl"))
    assert all(s.findings["finding_mi"] == (s.label == "mi") for s in cohort)
    assert any(s.findings["finding_mi"] and s.findings["finding_cd"] for s in cohort)
    assert len({s.patient for s in cohort}) < len(cohort)
    assert {s.fold for s in cohort} <= set(range(10))
