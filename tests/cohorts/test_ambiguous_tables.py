"""A table with two readings stops and names both. One with a plain reading is read."""

import pytest

from cardio_dl.cohorts import table
from cardio_dl.cohorts.groups import group_names
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.errors import InputError
from tests.configs import target

FILES = ("a.avi", "b.avi", "c.avi", "clips/a.avi", "clips/b.avi", "clips/c.avi", "m.npy", "n.npy")
USUAL = {"patient": "1 2 3", "file": "a.avi b.avi c.avi", "label": "MI no no"}


@pytest.fixture
def write(tmp_path):
    """Writes the usual three rows with other columns. `_` is an empty cell, and None no column."""
    (folder := tmp_path / "moved").joinpath("clips").mkdir(parents=True)
    for name in FILES:
        (folder / name).write_text(name)

    def write(columns):
        filled = {name: text.split() for name, text in (USUAL | columns).items() if text}
        lines = [filled, *([c.strip("_") for c in row] for row in zip(*filled.values()))]
        (folder / "cohort.csv").write_text("\n".join(map(";".join, lines)))
        return folder / "cohort.csv"

    return write


@pytest.mark.parametrize(
    ("columns", "one", "other"),
    [
        ({"patient": "Ann Anne Bo", "Patient ID": "1 1 2"}, "patient", "patient_id"),
        ({"patient": "Ann Bo Bo", "Subject": "1 2 3"}, "patient", "subject"),
        ({"patient": "Ann Bo Bob", "MRN": "1 2 2"}, "patient", "mrn"),
        ({"patient": "Ann Bo Bob", "case id": "7 8 8"}, "patient", "case_id"),
        ({"label": None, "class": "MI no no", "mi": "1 0 1"}, "class", "mi"),
        ({"diagnosis": "STEMI normal infarct"}, "label", "diagnosis"),
        ({"MI status": "0 0 0"}, "label", "mi_status"),
        ({"view": "A4C A4C A4C", "echo view": "4CH 2CH 4CH"}, "view", "echo_view"),
        ({"view": "A4C A4C A4C", "plane": "4CH 2CH 4CH"}, "view", "plane"),
        ({"path": "clips/a.avi clips/b.avi clips/c.avi"}, "file", "path"),
        ({"folder": "clips clips clips"}, "file", "folder/file"),
        ({"mask": "m.npy _ _", "mask file": "n.npy _ _"}, "mask", "mask_file"),
        ({"seg3": "1 0 0", "basal inferoseptal": "0 0 0"}, "seg3", "basal_inferoseptal"),
        ({"cycle": "1-9 _ _", "start frame": "2 _ _"}, "cycle", "cycle_start"),
        ({"start frame": "1 1 1", "end frame": "9 9 9", "last frame": "9 9 30"}, "end", "last"),
        ({"reference frame": "1 1 1", "ED frame": "1 1 2"}, "reference_frame", "ed_frame"),
    ],
)
def test_columns_that_disagree_are_both_named(write, columns, one, other):
    with pytest.raises(InputError, match=r"rows? \d") as stop:
        table.load(write(columns))
    assert f"`{one}" in str(stop.value) and f"`{other}" in str(stop.value)


@pytest.mark.parametrize(
    "columns",
    [
        {"Patient ID": "A7 A8 A9"},
        {"Patient": "1 2 3"},
        {"patient name": "Ann Bo Bo"},
        {"patient": "_ _ _", "MRN": "1 2 3"},
        {"case": "case control control"},
        {"mi": "1 0 0", "diagnosis": "STEMI normal angina"},
        {"class": "3 1 2"},
        {"label": None, "class": "III I II", "mi": "1 0 0"},
        {"label": "MI _ no", "mi": "_ 0 0"},
        {"view": "A4C A4C A4C", "echo view": "4CH 4CH _", "view quality": "2 4 good"},
        {"notes": "A2C _ _", "views": "2 2 2"},
        {"file name": "A.AVI b c.avi", "video": "yes yes yes"},
        {"path": r"D:\raw\IM1 D:\raw\IM2 D:\raw\IM3"},
    ],
)
def test_columns_that_agree_or_say_something_else_change_nothing(write, columns):
    assert table.load(write(columns)) == table.load(write({}))


@pytest.mark.parametrize(
    ("columns", "field", "expected"),
    [
        ({"Echo View": "A4C A2C A2C"}, "view", ["a4c", "a2c", "a2c"]),
        ({"View (apical)": "4CH 2CH 2"}, "view", ["a4c", "a2c", "a2c"]),
        ({"Projection": "A4C A2C A2C"}, "view", ["a4c", "a2c", "a2c"]),
        ({"patient": "1 12 12.0"}, "patient", ["1", "12", "12"]),
        ({"patient": "1.0 1.1 1.10"}, "patient", ["1.0", "1.1", "1.10"]),
        ({"patient": "1 2 2", "case": "7 8 9"}, "patient", ["1", "2", "2"]),
        ({"group": "12 12,0 012"}, "group", ["12"] * 3),
        ({"file": "x y z", "path": "clips/a clips/b clips/c"}, "id", [*FILES[3:6]]),
        ({"cycle": "1-9 _ _", "start frame": "1.0 _ _"}, "cycle", [(0, 8), None, None]),
    ],
)
def test_the_plain_reading(write, columns, field, expected):
    assert [getattr(sample, field) for sample in table.load(write(columns))] == expected


def test_a_folder_column_leads_to_the_files(write):
    path = write({"folder": "clips clips clips"})
    for name in FILES[:3]:
        (path.parent / name).unlink()
    assert [sample.id for sample in table.load(path)] == [*FILES[3:6]]


def test_a_patient_without_zeros_shares_the_group_of_the_one_with_them(write):
    cohort = table.load(write({"patient": "007 7.0 8", "group": "x _ x"}))
    assert len(set(group_names(cohort))) == 1


def test_rounded_ids_are_refused(write):
    with pytest.raises(InputError, match=r"row 3: the patient is 1.23E\+11"):
        table.load(write({"patient": "1 1.23E+11 1.23E+11"}))


def test_own_classes_in_two_columns(write):
    own = {"label": None, "class": "MI abnormal normal"}
    assert len(table.load(write(own | {"mi": "1 0 0"}), "auto").classes) == 3
    assert table.load(write({"label": "MR normal MR", "mi": "0 1 0"}), "auto").classes[0] == "mr"
    with pytest.raises(InputError, match="`class` is 'abnormal', but `mi` is '1'"):
        table.load(write(own | {"mi": "1 1 0"}), "auto")
    with pytest.raises(InputError, match=r"`diagnosis` is 'AR' in both, but `class`"):
        table.load(write(own | {"diagnosis": "AR AR MR"}), "auto")


@pytest.mark.parametrize(
    "files",
    [
        "/data/p77/a.avi clips/b.avi clips/c.avi",
        "/data/p77/a.avi /data/clips/b.avi /data/clips/c.avi",
        "/data/p77/echo/a.avi /data/p78/echo/b.avi /data/p79/echo/c.avi",
        "/data/p77/clips/a.avi /data/p78/clips/a.avi c.avi",
        "{here}/a.avi {here}/b.avi {here}/c.avi",
    ],
)
def test_a_missing_file_is_not_taken_for_another_of_its_name(write, tmp_path, files):
    (tmp_path / "p77").mkdir()
    path = write({"file": files.format(here=tmp_path / "p77")})
    with pytest.raises(InputError, match=r"row 2: .*p77.*a\.avi is missing, and .*moved.*a\.avi"):
        table.load(path)
    assert not table.load_inputs(path).samples[0].path.exists()


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (r"D:\Study\a.avi D:\Study\b.avi D:\Study\clips\c.avi", "a.avi b.avi clips/c.avi"),
        (r"/home/me/Moved/a.avi b.avi E:\moved\c.avi", "a.avi b.avi c.avi"),
        (r"/mnt/x/clips/a.avi D:\y\clips\b.avi c.avi", "clips/a.avi clips/b.avi c.avi"),
    ],
)
def test_a_table_that_moved_with_its_files(write, files, found):
    assert [sample.id for sample in table.load(write({"file": files}))] == found.split()


@pytest.mark.parametrize("name", ["table", "doppler", "ecg_sheets"])
@pytest.mark.parametrize("labels", ["55 35 60", "0.55 0.35 0.6", "55% <20% unknown", "5,5 3 1"])
def test_a_measurement_is_not_made_into_classes(write, tmp_path, name, labels):
    spec = {"_target_": target(name), "root": write({"label": labels})}
    with pytest.raises(InputError, match="each would become a class"):
        load_cohort(spec | ({"classes": "auto"} if name == "table" else {}), tmp_path)


@pytest.mark.parametrize("name", ["folders", "doppler", "ecg_sheets"])
def test_nor_are_folders_named_by_one(tmp_path, name):
    for folder in ("35", "55"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.png").write_text(folder)
    with pytest.raises(InputError, match="numbers such as 35"):
        load_cohort({"_target_": target(name), "root": tmp_path}, tmp_path)


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        ("1 2 4", "auto", "1 2 4"),
        ("1+ 2+ 3+", "auto", "1+ 2+ 3+"),
        ("2 2.0 3.0", "auto", "2 2 3"),
        ("1.0 0.0 0.0", "auto", "mi non_mi non_mi"),
        ("410 414 414", [410, 414], "410 414 414"),
    ],
)
def test_grades_and_listed_numbers_are_classes(write, labels, classes, expected):
    cohort = table.load(write({"label": labels}), classes)
    assert [sample.label for sample in cohort] == expected.split()
    assert set(cohort.classes) == set(expected.split())
