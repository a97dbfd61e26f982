import csv
import shutil
import zipfile
from collections import Counter

import cv2
import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.cohorts.splits import train_test
from cardio_dl.cohorts.views import studies
from cardio_dl.echo.anatomy.masks import read_masks
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.errors import InputError
from cardio_dl.io.clips import read_clip
from tests.configs import target

HEADER = [
    ["ECHO", "LABEL", *[None] * 5, "One cardiac-cycle frames", None, "LV Wall Masks"],
    [None, "SEG3", "SEG9", "SEG14", "SEG16", "SEG12", "SEG6", "Reference Frame", "End of Cycle"],
]
ROWS = [
    ["ES0001 _4CH_1", "non-MI", "MI", *["non-MI"] * 4, 3, 5, "ü"],
    ["ES00051 N_4CH_2", *["non-MI"] * 6, 1, 20, "û"],
]


def load(name, root, **options):
    return load_cohort({"_target_": target(name), "root": str(root), **options}, None)


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(str(path))


def save_book(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "données [1], a=b"
    for row in ROWS:
        touch(root / "HMC-QU" / "A4C" / f"{row[0]}.avi")
    (root / hmcqu.MASK_FOLDER).mkdir()
    savemat(root / hmcqu.MASK_FOLDER / "Mask_ES0001 _4CH_1.mat", {"predicted": np.ones((3, 4, 4))})
    save_book(root / "A4C.xlsx", HEADER + ROWS)
    return root


def test_hmcqu_rows_become_samples(root):
    sick, well = load("hmcqu", root)
    assert (sick.patient, sick.label, sick.view, sick.cycle) == ("ES0001", "mi", "a4c", (2, 4))
    assert [key for key, infarcted in sick.segments.items() if infarcted] == ["mid_inferoseptal"]
    assert read_masks(sick).shape == (3, 4, 4)
    assert (well.patient, well.label, well.mask) == ("ES00051", "non_mi", None)


def test_an_edited_hmcqu_workbook_gives_the_same_cohort(root):
    clean = load("hmcqu", root)
    (root / "A4C.xlsx").unlink()
    for junk in ("._ES0001 _4CH_1.avi", ".DS_Store", "Thumbs.db"):
        touch(root / "HMC-QU" / "A4C" / junk)
    typed = [
        [" es0001_4ch_1 ", "no", "YES", "0", "Non MI", "0.0", "nonmi", "3", "5", "ü"],
        [],
        ROWS[1],
        ["Checked in March"],
    ]
    with (root / "a4c.CSV").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Our labels"], [], *HEADER, *typed])
    assert load("hmcqu", root) == clean


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[ROWS[0][0], "maybe", *ROWS[0][2:]]], "row 3: segment 3 has the unknown label 'maybe'"),
        ([*ROWS, ROWS[0]], "row 5: .* also in row 3"),
        ([*ROWS, ["ES0002_4CH_1", *ROWS[1][1:]]], r"row 5: .*ES0002_4CH_1\.avi is missing"),
        ([[*ROWS[1][:-1], "ü"]], r"row 3: .*Mask_ES00051 N_4CH_2\.mat is missing"),
        ([[*ROWS[1][:7], 9, 2]], "row 3: the cycle ends at frame 2"),
    ],
)
def test_a_bad_hmcqu_row_is_named(root, rows, message):
    save_book(root / "A4C.xlsx", HEADER + rows)
    with pytest.raises(InputError, match=message):
        load("hmcqu", root)


def test_wrong_settings_give_the_remedy(root):
    for arguments, options, message in [
        (("hmcqu", root / "absent"), {}, "does not exist"),
        (("hmcqu", root / "HMC-QU"), {}, "Set data.root to .*a=b, which has one"),
        (("camus", root), {}, "no files such as patient0001"),
        (("table", root), {}, "is a folder"),
        (("hmcqu", root), {"colour": 1}, "colour"),
        (("phantom", root), {"simulated": True}, "still a simulated phantom"),
    ]:
        with pytest.raises(InputError, match=message):
            load(*arguments, **options)


def test_real_hmcqu(real_data):
    cohort = load("hmcqu", real_data("hmcqu"))
    assert Counter(sample.label for sample in cohort) == {"mi": 53, "non_mi": 50}
    assert len({sample.patient for sample in cohort}) == 103
    masks = [read_masks(sample) for sample in cohort if sample.mask]
    assert (len(masks), sum(map(len, masks))) == (70, 770)


def test_the_kaggle_download_before_and_after_the_videos_come(real_data, tmp_path):
    zipfile.ZipFile(real_data("hmcqu-kaggle") / "archive.zip").extractall(tmp_path)
    with pytest.raises(InputError, match=r"no videos.*ask the dataset's authors"):
        load("hmcqu", tmp_path)

    def supply(view, folder, starred=False):
        for name, *_ in openpyxl.load_workbook(tmp_path / f"{view}.xlsx").active.values:
            if name and name.startswith("ES") and name.endswith("*") == starred:
                touch(tmp_path / folder / f"{name.rstrip('*')}.avi")
        return load("hmcqu", tmp_path)

    cohort = supply("A4C", "HMC-QU/A4C")
    assert (len(cohort), len(cohort.where(lambda sample: sample.mask))) == (162, 109)
    pairs = studies(supply("A2C", "HMC-QU/A2C"), "both")
    assert Counter(study.label for study in pairs) == {"mi": 88, "non_mi": 42}
    cohort = supply("A2C", "HMC-QU-TAU/2CH_Extension", starred=True)
    assert Counter(sample.view for sample in cohort) == {"a4c": 162, "a2c": 160}
    for fold in range(5):
        tested = {sample.patient for sample in train_test(cohort, {}, fold, tmp_path)[1]}
        assert ("ES000196" in tested) == ("ES00072" in tested)
        assert ("ES000178" in tested) == ("ES00080" in tested)


def test_real_camus(real_data, tmp_path):
    cohort = load("camus", real_data("camus"))
    assert len({sample.patient for sample in cohort}) == 449
    assert {sample.label for sample in cohort} == {None}
    still = cohort.samples[-1]
    [wall], [frame] = read_masks(still), read_clip(still.path).frames
    assert wall.shape == frame.shape
    # The wall closes over the apex, at the top, and is open at the base.
    rows, columns = np.nonzero(wall)
    assert rows[columns == round(columns.mean())].max() < rows.mean()

    first = shutil.copytree(cohort.samples[0].path.parent, tmp_path / "patient0001")
    sequences = load("camus", tmp_path, sequences=True)
    assert [sample.view for sample in sequences] == ["a2c", "a4c"]
    assert all(read_masks(s).shape == read_clip(s.path).frames.shape for s in sequences)
    (first / "patient0001_4CH_ES_gt.nii.gz").unlink()
    with pytest.raises(InputError, match=r"4CH_ES_gt\.nii\.gz is missing"):
        load("camus", tmp_path)


WALL = np.random.default_rng(0).random((2, 6, 8)) > 0.5


def masks_in(path, **fields):
    return read_masks(Sample("a", "a", path, mask=path, **fields))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("m.mat", lambda path: savemat(path, {"anything": WALL.astype(np.float32)})),
        ("m.npy", lambda path: np.save(path, WALL)),
        ("m.npy", lambda path: np.save(path, np.where(WALL, 0.8, 0.1))),
        ("m.npz", lambda path: np.savez_compressed(path, wall=WALL.view(np.uint8), fps=25)),
        ("m.tif", lambda path: cv2.imwritemulti(str(path), list(WALL * np.uint8(255)))),
    ],
)
def test_mask_formats_agree(tmp_path, name, write):
    write(tmp_path / name)
    np.testing.assert_array_equal(masks_in(tmp_path / name), WALL, strict=True)


def test_bad_masks_are_named(tmp_path):
    path = tmp_path / "m.npy"
    np.save(path, WALL + 1)
    np.testing.assert_array_equal(masks_in(path, extras={"wall_label": 2}), WALL)
    with pytest.raises(InputError, match=r"data\.wall_label"):
        masks_in(path)
    with pytest.raises(InputError, match=r"m\.npy has 2 masks, but the cycle \(frames 1 to 5\)"):
        masks_in(path, cycle=(0, 4))
    touch(tmp_path / "m.mat")
    with pytest.raises(InputError, match=r"m\.mat is damaged"):
        masks_in(tmp_path / "m.mat")


def test_class_folders(tmp_path):
    names = ["Normal/b.png", "Mitral/01/IM1", "Mitral/01/echo/IM2", "Tricuspid/01/IM1"]
    for name in [*names, "Mitral/.DS_Store", "Mitral/01/DICOMDIR", "Normal/notes.txt", "a.csv"]:
        touch(tmp_path / name)
    for name in ["README", "slides.pptx", "viewer.exe", "export.log"]:
        touch(tmp_path / "Normal" / name)
    cohort = load("folders", tmp_path)
    assert cohort.classes == ("mitral", "tricuspid", "normal")
    assert [(s.label, s.patient, s.group) for s in cohort] == [
        ("mitral", "Mitral/01", "01"),
        ("mitral", "Mitral/01", "01"),
        ("normal", "Normal/b.png", None),
        ("tricuspid", "Tricuspid/01", "01"),
    ]
    with pytest.raises(InputError, match="Tricuspid is none of mitral, normal"):
        load("folders", tmp_path, classes=["Mitral", "Normal"])


@pytest.mark.parametrize("folders", [("MI", "Non-MI"), ("1", "0"), ("infarct", "healthy")])
def test_folders_of_infarcts_have_the_echo_classes(tmp_path, folders):
    for folder in folders:
        touch(tmp_path / folder / "a.avi")
    labels = {sample.path.parent.name: sample.label for sample in load("folders", tmp_path)}
    assert labels == dict(zip(folders, ("mi", "non_mi")))


def test_an_ecg_table_of_mi_and_normal_keeps_the_shipped_models_class_names(tmp_path):
    for level, name in enumerate("ab"):
        cv2.imencode(".png", np.full((8, 8), level, np.uint8))[1].tofile(tmp_path / f"{name}.png")
    (tmp_path / "t.csv").write_text("patient,file,label\n1,a,MI\n2,b,Normal\n")
    cohort = load("ecg_sheets", tmp_path / "t.csv")
    assert cohort.classes == tuple(sample.label for sample in cohort) == ("mi", "normal")


@pytest.mark.parametrize(
    ("typed", "groups"),
    [("case case control", [None] * 3), ("x y y", ["x", "y", "y"]), ("x y z", ["x", "y", "z"])],
)
def test_groups_that_only_repeat_the_labels_are_ignored(tmp_path, typed, groups):
    rows = zip("abc", ["MI", "MI", "no"], typed.split())
    lines = [f"{name},{name},{label},{group}\n" for name, label, group in rows]
    for name in "abc":
        touch(tmp_path / name)
    (tmp_path / "t.csv").write_text("patient,file,label,group\n" + "".join(lines))
    assert [sample.group for sample in load("table", tmp_path / "t.csv")] == groups


def test_camus_gives_its_official_test_patients_and_what_its_clinicians_stated(tmp_path):
    for number in (1, 2):
        (folder := tmp_path / f"database_nifti/patient000{number}").mkdir(parents=True)
        (folder / "Info_4CH.cfg").write_text(f"ED: 1\r\nImageQuality: Good\r\nEF: 5{number}\r\n")
        for name in ("ED", "ED_gt", "ES", "ES_gt"):
            (folder / f"patient000{number}_4CH_{name}.nii.gz").touch()
    (tmp_path / "database_split").mkdir()
    (tmp_path / "database_split/subgroup_testing.txt").write_text("patient0002\n")
    for root in (tmp_path, tmp_path / "database_nifti"):
        first, _, second, systole = load("camus", root)
        assert (first.fold, second.fold) == (None, 0)
        assert (second.extras["ef_reported"], second.extras["image_quality"]) == ("52", "good")
        assert second.extras["end_systole"] == [systole.path, systole.mask]
