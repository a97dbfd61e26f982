"""The digitiser, against simulated sheets with known signals and against real printouts."""

import io

import cv2
import numpy as np
import pypdfium2
import pytest
from PIL import Image

from benchmarks.ecg_fidelity import decibels
from cardio_dl.core.parallel import parallel_map
from cardio_dl.ecg.datasets.copies import first_copies, signature
from cardio_dl.ecg.datasets.ecg_phantom import truth
from cardio_dl.ecg.datasets.simulate import draw_sheet
from cardio_dl.ecg.digitiser.digitise import SAMPLES, digitise
from cardio_dl.ecg.digitiser.layout import LEADS
from cardio_dl.ecg.signals.beats import BEFORE, find_beats, heart_rate
from cardio_dl.ecg.signals.features import RHYTHM_FEATURES, Summary, wave_bounds, wave_sizes
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.sheets import read_sheet


def printed(rows, **options):
    return cv2.cvtColor(draw_sheet(rows, **options), cv2.COLOR_RGB2GRAY)


@pytest.fixture(scope="module")
def rows():
    return truth(3)[1]


@pytest.fixture(scope="module")
def page(rows):
    return printed(rows)


@pytest.mark.parametrize("number", range(8))
def test_signals_and_beats_are_recovered(number):
    _, rows, beats = truth(number)
    found = digitise(printed(rows)).rows
    assert decibels(found, rows) >= 20
    assert heart_rate(find_beats(found)) == pytest.approx(heart_rate(beats), abs=2)
    assert np.abs(find_beats(found)[:, None] - beats).min(axis=1).max() <= 4


@pytest.mark.parametrize("options", [{"mm_per_mv": 5}, {"mm_per_mv": 20}, {"px_per_mm": 12}])
def test_gain_and_resolution_are_read_from_the_sheet(rows, options):
    assert decibels(digitise(printed(rows, **options)).rows, rows) >= 18


@pytest.mark.parametrize(("row", "sign"), [(0, -1), (1, 1), (2, -1)])
@pytest.mark.parametrize("width", [3, 8])
def test_a_spike_is_followed_through_its_neighbour(rows, row, sign, width):
    """4.8 mV is 10 mm past the next row's baseline. It falls between two beats."""
    at = int(np.mean([b for b in truth(3)[2] if b > 1080][:2]) + 20)
    crossed = rows.copy()
    crossed[row] += sign * 4.8 * np.exp(-0.5 * ((np.arange(SAMPLES) - at) / width) ** 2)
    error = digitise(printed(crossed)).rows - crossed
    near = slice(at - 25, at + 25)
    assert np.abs(error[row, at]) < 0.3
    assert np.abs(error[row - sign, near]).max() < 0.2


def test_a_trace_that_leaves_the_grid_is_clipped_there(rows):
    deep = rows.copy()
    deep[3] -= 3 * np.exp(-0.5 * ((np.arange(SAMPLES) - 1200) / 8) ** 2)
    assert digitise(printed(deep)).rows[3, 1200] == pytest.approx(-1.8, abs=0.15)


def test_the_margins_change_nothing(page):
    scribbled = page.copy()
    cv2.putText(scribbled, "ACUTE MI 123456", (600, 140), cv2.FONT_HERSHEY_SIMPLEX, 3, 0, 6)
    clean, marked = (digitise(p).thumbnail(256, 256).astype(int) for p in (page, scribbled))
    assert np.abs(clean - marked).mean() < 0.5


def test_wave_sizes_match_the_signal(rows):
    lifted = rows.copy()
    for beat in truth(3)[2]:
        lifted[1, 1000:1500] += 0.3 * (np.abs(np.arange(1000, 1500) - beat - 28) < 16)
    before, after = Summary.of(rows), Summary.of(lifted)
    assert len(before.rhythm) == RHYTHM_FEATURES
    bounds = wave_bounds(before.typical, before.rate)
    plain, raised = (wave_sizes(summary.typical, bounds) for summary in (before, after))
    expected = [0.3 * (lead == "V2") for lead in LEADS]
    assert raised["st_60ms"] - plain["st_60ms"] == pytest.approx(expected, abs=0.03)
    assert plain["r"][LEADS.index("II")] == pytest.approx(rows[3].max(), rel=0.2)
    assert bounds[0] < BEFORE < bounds[1] < bounds[0] + 24


def resaved(image, quality=75):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def test_resaved_sheets_are_copies_and_others_are_not(page):
    image = Image.fromarray(page)
    pictures = [
        page,
        printed(truth(7)[1]),
        resaved(image.reduce(2), 50),
        resaved(image.rotate(3, Image.Resampling.BICUBIC, expand=True, fillcolor=255)),
        resaved(image.crop((64, 240, 2185, 1481))),
        *(np.rot90(page, turns) for turns in (1, 2, 3)),
    ]
    signatures = np.array([signature(digitise(picture).rows) for picture in pictures])
    assert first_copies(signatures).tolist() == [0, 1, 0, 0, 0, 0, 0, 0]


def test_what_is_no_standard_sheet_is_rejected_with_the_reason(rows, page):
    rng = np.random.default_rng(0)
    blank = page.copy()
    blank[240:1480] = np.tile(page[240:280], (31, 1))
    cases = [
        (np.full((1200, 1600), 255, np.uint8), "No ECG grid"),
        (
            cv2.GaussianBlur(rng.integers(120, 256, (1200, 1600), np.uint8), (9, 9), 0),
            "No ECG grid",
        ),
        (np.zeros((480, 640), np.uint8), "echo-mi"),
        (page[::8, ::8], "too small"),
        (np.full((1, 1), 255, np.uint8), "too small"),
        (blank, "blank"),
        (page[:1160], "3 rows"),
        (np.vstack([page[:1160], page[280:1480]]), "7 rows"),
        (np.vstack([page, page]), "more than one grid"),
        (page[:, :1400], "mm long"),
        (printed(rows[[0, 2, 1, 3]]), "limb leads"),
        (printed(rows[[3, 3, 3, 3]]), "limb leads"),
        (page[:, ::-1], "layout is not read"),
        (printed(0 * rows), "flat"),
    ]
    for picture, reason in cases:
        with pytest.raises(Rejected, match=reason):
            Summary.of(digitise(picture).rows)


def test_every_way_of_saving_gives_the_same_sheet(rows, page, tmp_path):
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
        assert np.abs(read_sheet(path).astype(int) - page).mean() < 1.5, path.name
    image.save(tmp_path / "sheet.pdf", resolution=200)
    assert decibels(digitise(read_sheet(tmp_path / "sheet.pdf")).rows, rows) >= 18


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
