import base64
import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest

from cardio_dl.cohorts.segments import Segment, View
from cardio_dl.core.pipeline import Prediction
from cardio_dl.echo import report
from cardio_dl.echo.anatomy.contour import POINTS
from cardio_dl.echo.bullseye import Scale, bullseye
from cardio_dl.echo.motion.kinematics import WallMotion
from cardio_dl.report.figures import Curve, chart
from cardio_dl.report.page import chance, number, percent, write_page


def motion(beats=2, period=10, view=View.A4C):
    """Frame k has the grey level k and its wall at x = k. Segment i shortens by 10 + i percent."""
    index = np.arange(beats * period + 1)
    squeeze = np.sin(np.pi * index / period)[:, None] ** 2
    points = np.stack(np.broadcast_arrays(index[:, None], np.arange(POINTS)), -1).astype(float)
    return WallMotion(
        view,
        np.broadcast_to(index[:, None, None], (len(index), 80, 96)).astype(np.uint8),
        20.0,
        points,
        period * np.arange(beats)[:, None] + [0, period // 2, period],
        displacement=8 * squeeze * np.ones(6),
        strain=-squeeze * (10 + np.arange(6)),
    )


def text_of(markup):
    text = html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r"(?s)<script.*?</script>", "", markup)))
    return " ".join(text.replace("\N{MINUS SIGN}", "-").split())


def clip_of(markup):
    return json.loads(html.unescape(re.search(r'data-clip="(.*?)"', markup)[1]))


def test_numbers():
    assert [number(-0.001, 1), percent(0.256), chance(0.999)] == ["0.0", "26%", ">99%"]
    assert number(None) == percent(float("nan")) == "\N{EN DASH}"


def test_a_chart_places_points_on_its_axes_and_lifts_the_pen_over_gaps():
    curve = Curve("<b>", [0, 1, 2, 3, 4], [0, 5, np.nan, 10, 10])
    svg = chart([curve], "x", "y", y_range=(0, 10), size=(462, 256))
    assert 'd="M50.0 218.0L150.0 118.0M350.0 18.0L450.0 18.0"' in svg
    assert "<b>" not in svg and text_of(svg).startswith("0 2 4 6 8 10 0 1 2 3 4")
    assert "nan" not in chart([Curve("", [1], [np.nan])], "x", "y")


def test_a_label_at_the_right_edge_stays_inside_the_chart():
    svg = chart([Curve("", [0, 4], [0, 1])], "x", "y", marks=[(2, "half"), (4, "peak")])
    assert '"middle">half<' in svg and '"end">peak<' in svg


@pytest.mark.parametrize(
    ("segment", "degrees", "radius"),
    [
        (Segment.BASAL_ANTERIOR, 90, 90),
        (Segment.BASAL_INFEROSEPTAL, -150, 90),
        (Segment.MID_INFERIOR, -90, 62),
        (Segment.MID_ANTEROLATERAL, 30, 62),
        (Segment.APICAL_LATERAL, 0, 33),
    ],
)
def test_the_bulls_eye_follows_the_standard_layout(segment, degrees, radius):
    svg = bullseye({segment: 0.5}, Scale("", {0: (0, 0, 0), 1: (200, 100, 0)}, percent))
    x, y = map(float, re.search(r'translate\(([^)]*)\)"[^>]*>50<', svg)[1].split())
    assert (np.degrees(np.arctan2(-y, x)), np.hypot(x, y)) == pytest.approx(
        (degrees, radius), abs=0.2
    )
    assert svg.count("not measured") == 16 and "rgb(100,50,0)" in svg


def test_the_section_shows_each_segments_own_values():
    measured = {"global_strain": -12.4, "mi_apical_septal": 0.9, "strain_mid_inferoseptal": -3.0}
    text = text_of(report.section(Prediction({}, measured, [motion()])))
    assert "Longitudinal strain, this view -12 %" in text
    assert "Mid inferoseptal 9 RCA -3.0 8.0" in text
    assert "Apical septal 14 LAD -12.0 8.0 90%" in text


def test_two_views_without_strain_or_frame_rate():
    motions = [replace(motion(view=view), strain=None, fps=None) for view in View]
    section = report.section(Prediction({}, {"ejection_fraction_a2c": 41.0}, motions))
    text = text_of(section)
    assert "Ejection fraction, single plane, A2C 41 %" in text and "Basal inferior 4" in text
    assert "Strain, %" not in text and "longitudinal" not in text and "Time, s" not in text
    assert section.count(": not measured") == 5


@pytest.mark.parametrize(
    ("beats", "period", "count", "fps"), [(20, 10, 81, 20), (1, 200, 67, 20 / 3)]
)
def test_a_long_clip_keeps_whole_beats_at_their_true_speed(beats, period, count, fps):
    clip = clip_of(report.section(Prediction(detail=[motion(beats, period)])))
    assert (len(clip["walls"]), clip["fps"]) == (count, pytest.approx(fps))


CLICKS = """<script>addEventListener("load", () => {
  const slider = document.querySelector("[type=range]"), found = {};
  slider.value = 13;
  slider.dispatchEvent(new Event("input"));
  const read = (selector, name) => document.querySelector(selector).getAttribute(name);
  found.sheet = [read("image", "x"), read("image", "y")];
  found.wall = read(".player path", "d");
  found.cursor = read(".cursor", "transform");
  found.orders = [0, 1].map(() => {
    document.querySelector(".sortable th").click();
    return [...document.querySelectorAll(".sortable td")].map((cell) => cell.id).join("");
  });
  document.title = JSON.stringify(found);
});</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_in_a_browser_the_slider_moves_picture_wall_and_cursor_and_tables_sort(tmp_path):
    cells = zip("abcd", [number(9), number(None), number(-20), number(10)])
    rows = "".join(f'<tr><td id="{name}">{text}' for name, text in cells)
    table = f'<table class="sortable"><thead><tr><th>n<tbody>{rows}</table>'
    section = report.section(Prediction(detail=[motion()]))
    write_page(tmp_path / "page.html", "", [table, section, CLICKS])
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    command.append((tmp_path / "page.html").as_uri())
    page = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    found = json.loads(re.search("<title>(.*?)</title>", page)[1])

    jpeg = base64.b64decode(re.search('base64,(.*?)"', section)[1])
    sheet = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    left, top = (-int(value) for value in found["sheet"])
    assert sheet[top : top + 80, left : left + 96].mean() == pytest.approx(13, abs=0.7)
    assert found["wall"].startswith("M13.5,0.5L13.5,1.5")
    assert float(found["cursor"][10:-1]) == pytest.approx(50 + 498 * 13 / 20)
    assert found["orders"] == ["cadb", "dacb"]
