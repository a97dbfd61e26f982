"""The digitiser, against drawn sheets with known signals and against real printouts."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.ecg_fidelity import drawn_decibels
from cardio_dl.ecg.datasets.copies import first_copies, signature
from cardio_dl.ecg.datasets.ecg_phantom import truth
from cardio_dl.ecg.digitiser.digitise import digitise
from cardio_dl.ecg.digitiser.fidelity import decibels, drawn_sheet, printed, shown
from cardio_dl.ecg.digitiser.layout import Layout
from cardio_dl.ecg.digitiser.printer import Style
from cardio_dl.ecg.signals.beats import BEFORE, find_beats, heart_rate
from cardio_dl.ecg.signals.features import RHYTHM_FEATURES, Summary, wave_bounds, wave_sizes
from cardio_dl.ecg.signals.traces import LEADS, SAMPLES, Traces

STYLES = {
    "no strip": Style(strips=()),
    "three strips": Style(strips=("V1", "II", "V5"), spacing=28),
    "6 x 2": Style(Layout(2), strips=(), spacing=27),
    "12 x 1": Style(Layout(1), strips=(), spacing=20),
    "Cabrera": Style(Layout(cabrera=True)),
    "simultaneous": Style(Layout(simultaneous=True)),
    "half gain": Style(Layout(gain=5)),
    "double gain, pulse on the right": Style(
        Layout(gain=20), spacing=44, pulse=(1, 5, 1, 0), margins=(10, 28, 20, 12)
    ),
    "no grid": Style(lines=((0, 1, 1),) * 3),
    "grey dots": Style(grid=(60, 60, 60), lines=((0.8, 0.2, 0.2), (0.8, 0.2, 0.4), (0, 1, 1))),
}


@pytest.fixture(scope="module")
def leads():
    return truth(3)[1]


@pytest.fixture(scope="module")
def page(leads):
    return printed(leads)


@pytest.mark.parametrize("number", range(4))
def test_signals_and_beats_are_recovered(number):
    _, leads, beats = truth(number)
    found = digitise(printed(leads)).traces
    assert decibels(found.leads, shown(leads, Style())) >= 19
    assert heart_rate(find_beats(found)) == pytest.approx(heart_rate(beats), abs=2)
    assert np.abs(find_beats(found)[:, None] - beats).min(axis=1).max() <= 4


@pytest.mark.parametrize("name", STYLES)
def test_the_layout_is_read_from_the_sheet(leads, name):
    sheet = digitise(printed(leads, STYLES[name]))
    assert sheet.layout == STYLES[name].layout
    assert len(sheet.traces.strips) == len(STYLES[name].strips)
    assert decibels(sheet.traces.leads, shown(leads, STYLES[name])) >= 15


def test_handled_and_photographed_sheets_are_read(leads):
    sheets = (drawn_sheet(leads, np.random.default_rng(seed), Style()) for seed in range(6))
    assert np.median([decibels(digitise(p).traces.leads, seen) for p, _, seen in sheets]) >= 14


@pytest.mark.parametrize(("lead", "sign"), [("V1", -1), ("V2", 1)])
def test_a_spike_is_followed_through_its_neighbour(leads, lead, sign):
    """4.6 mV is 10 mm past the next row's baseline. It falls between two beats."""
    at, own = int(np.mean([b for b in truth(3)[2] if b > 1080][:2]) + 20), LEADS.index(lead)
    crossed = leads.copy()
    crossed[own] += sign * 4.6 * np.exp(-0.5 * ((np.arange(SAMPLES) - at) / 4) ** 2)
    error = digitise(printed(crossed)).traces.leads - crossed
    assert abs(error[own, at]) < 0.5
    # The neighbour can take the tip for its own, but no more than that, and only there.
    borrowed = np.abs(error[own - sign, at - 25 : at + 25])
    assert np.nanmax(borrowed) < 1.1
    assert np.nanmax(borrowed[np.r_[:17, 34:50]]) < 0.1


def test_a_short_gap_is_bridged_and_a_long_one_left_empty(leads, page):
    torn = page.copy()
    torn[540:760, 1300:1308] = torn[540:760, 1400:1560] = 255
    v2 = digitise(torn).traces.bridged().leads[LEADS.index("V2")]
    assert np.isfinite(v2[1100:1200]).all()
    assert np.isnan(v2[1240:1370]).all()


def test_the_margins_change_nothing(page):
    scribbled = page.copy()
    cv2.putText(scribbled, "ACUTE MI 123456", (600, 140), cv2.FONT_HERSHEY_SIMPLEX, 3, (0, 0, 0), 6)
    clean, marked = digitise(page), digitise(scribbled)
    assert decibels(marked.traces.leads, clean.traces.leads) > 22
    assert abs(len(marked.picture()) - len(clean.picture())) < 4


def test_wave_sizes_match_the_signal(leads):
    lifted = leads.copy()
    for beat in truth(3)[2]:
        lifted[LEADS.index("V2")] += 0.3 * (np.abs(np.arange(SAMPLES) - beat - 28) < 16)
    before, after = Summary.of(Traces(leads)), Summary.of(Traces(lifted))
    assert len(before.rhythm) == RHYTHM_FEATURES
    bounds = wave_bounds(before.typical, before.rate)
    plain, raised = (wave_sizes(summary.typical, bounds) for summary in (before, after))
    expected = [0.3 * (lead == "V2") for lead in LEADS]
    assert raised["st_60ms"] - plain["st_60ms"] == pytest.approx(expected, abs=0.03)
    assert plain["r"][LEADS.index("II")] == pytest.approx(leads[1].max(), rel=0.2)
    assert bounds[0] < BEFORE < bounds[1] < bounds[0] + 24


def resaved(image, quality=75):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def test_resaved_sheets_are_copies_and_others_are_not(page):
    image = Image.fromarray(page)
    pictures = [
        page,
        printed(truth(7)[1]),
        resaved(image.reduce(2), 50),
        resaved(image.rotate(3, Image.Resampling.BICUBIC, expand=True, fillcolor="white")),
        resaved(image.crop((64, 240, 2200, 1400))),
        *(np.rot90(page, turns) for turns in (1, 2, 3)),
    ]
    signatures = np.array([signature(digitise(picture).traces) for picture in pictures])
    assert first_copies(signatures).tolist() == [0, 1, 0, 0, 0, 0, 0, 0]


def test_another_programs_sheets_are_read(real_data):
    assert np.mean(drawn_decibels(real_data("printouts") / "drawn")) >= 19
