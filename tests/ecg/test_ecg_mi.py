"""The shipped `ecg-mi`: what it says, and when it says nothing."""

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.ecg_fidelity import DAMAGE, altered, rate_errors
from cardio_dl import api
from cardio_dl.cli.main import main
from cardio_dl.ecg.datasets import ptbxl
from cardio_dl.ecg.datasets.ecg_phantom import truth
from cardio_dl.ecg.digitiser.fidelity import printed
from cardio_dl.ecg.reading import read_traces
from cardio_dl.ecg.signals.traces import SAMPLES, Traces
from cardio_dl.io.tables import read_csv, write_csv


def judged(folder, *pictures, **options):
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{number:02}.png", compress_level=1)
    return api.predict(folder, model="ecg-mi", **options)


def test_it_explains_and_exports_traces_that_it_reads_again(tmp_path):
    _, leads, beats = truth(2)
    Image.fromarray(printed(leads)).save(tmp_path / "fast.png")
    out = tmp_path / "out"
    assert main(["predict", str(tmp_path), "--model", "ecg-mi", "--out", str(out), "--traces"]) == 0
    (fast,) = read_csv(out / "predictions.csv")
    assert (fast["label"], float(fast["p_normal"])) == ("abnormal", 0)
    assert float(fast["heart_rate"]) == pytest.approx(12000 / np.diff(beats).mean(), abs=2)
    assert "What drove the verdict" in (out / "report.html").read_text("utf-8")
    traces = read_csv(out / "fast.png.traces.csv")
    seconds, mv = np.array([(row["seconds"], row["V2"]) for row in traces if row["V2"]], float).T
    assert (seconds[0], seconds[-1]) == pytest.approx((5, 7.5), abs=0.05)
    assert np.corrcoef(mv, leads[7, np.rint(200 * seconds).astype(int)])[0, 1] > 0.95
    (again,) = api.predict(out / "fast.png.traces.csv", model="ecg-mi")
    assert again["p_mi"] == pytest.approx(float(fast["p_mi"]), abs=0.05)


def test_a_slow_heart_is_not_normal(tmp_path):
    _, leads, beats = truth(3)
    slow, beat = np.zeros_like(leads), leads[:, beats[2] - 50 : beats[2] + 85]
    for start in range(40, SAMPLES - 135, 343):
        slow[:, start : start + 135] = beat - beat[:, :1]
    write_csv(tmp_path / "slow.csv", Traces(slow).csv_rows())
    (row,) = api.predict(tmp_path / "slow.csv", model="ecg-mi")
    assert (round(row["heart_rate"]), row["p_normal"]) == (35, 0)


def test_what_shows_no_twelve_leads_is_rejected_with_the_reason(tmp_path):
    leads, rng = truth(3)[1], np.random.default_rng(0)
    page, speckle = printed(leads), rng.integers(120, 256, (1200, 1600, 3), np.uint8)
    cases = [
        (np.full((1200, 1600, 3), 255, np.uint8), "No ECG traces"),
        (cv2.GaussianBlur(speckle, (9, 9), 0), "No ECG traces"),
        (page[::8, ::8], "too small"),
        (page[:800], "twelve leads"),
        (page[:, :1150], "twelve leads"),
        (printed(leads[[0, 3, 7, 1, 2, 9, 6, 5, 8, 4, 10, 11]]), "limb leads"),
        (printed(leads[[*range(6)] * 2]), "twelve leads"),
        (printed(0 * leads), "flat|No ECG traces"),
    ]
    for row, (_, reason) in zip(judged(tmp_path, *(p for p, _ in cases)), cases, strict=True):
        assert row["status"] == "rejected", row["file"]
        assert any(words in row["reason"] for words in reason.split("|")), row


def test_a_stated_speed_holds(tmp_path):
    plain, fast = (judged(tmp_path, printed(truth(7)[1]), speed=speed)[0] for speed in (25, 50))
    assert fast["heart_rate"] == pytest.approx(2 * plain["heart_rate"], rel=0.02)


def test_no_damage_makes_an_infarct_of_a_real_normal_record(real_data, tmp_path):
    record = next(s for s in ptbxl.load(real_data("ptbxl")) if s.label == "normal")
    leads = read_traces(record.path).leads
    rows = dict(zip(DAMAGE, judged(tmp_path, *(damage(leads) for damage in DAMAGE.values()))))
    assert "arm cables" in rows.pop("arm cables swapped")["reason"]
    assert {row["label"] for row in rows.values()} == {"normal"}
    assert np.ptp([row["heart_rate"] for row in rows.values()]) < 4


def test_a_sure_infarct_wins_over_a_fast_rhythm(real_data):
    (row,) = api.predict(real_data("printouts") / "scans" / "ecg00003.png", model="ecg-mi")
    assert (row["finding_mi"] > 0.85, row["heart_rate"] > 100, row["label"]) == (True, True, "mi")
    assert row["p_mi"] + row["p_abnormal"] + row["p_normal"] == pytest.approx(1)


def test_real_heart_rates_match_the_printed_ones(real_data):
    assert sum(error <= 3 for error in rate_errors(real_data("ecg-sheets"))) >= 28


def test_real_sheets_keep_their_class_however_they_are_saved(real_data, tmp_path):
    for folder in sorted(real_data("ecg-sheets").iterdir())[::2]:
        sheet = min(folder.glob("*.jpg"))
        rows = api.predict([sheet, *altered(sheet, tmp_path)], model="ecg-mi")
        assert {(row["status"], row["label"]) for row in rows} == {("ok", rows[0]["label"])}
