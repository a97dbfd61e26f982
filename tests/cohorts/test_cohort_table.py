import unicodedata

import openpyxl
import pytest

from cardio_dl.cohorts import table
from cardio_dl.cohorts.groups import group_names
from cardio_dl.errors import InputError

CLEAN = """patient,view,file,label,cycle_start,cycle_end
007,a4c,clips/a.avi,mi,1,20
007,a2c,clips/b.avi,mi,2,21
José,a4c,clips/é [1].avi,non_mi,,
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("a.avi", "b.avi", "é [1].avi", "._a.avi", "a_mask.npy"):
        (tmp_path / "clips" / name).write_text(name)

    def read(text, load=table.load, **options):
        (tmp_path / "cohort.csv").write_bytes(text.encode())
        return load(tmp_path / "cohort.csv", **options)

    return read


def test_a_clean_table(read, tmp_path):
    assert [(s.patient, s.view, s.path, s.label, s.cycle) for s in read(CLEAN)] == [
        ("007", "a4c", tmp_path / "clips/a.avi", "mi", (0, 19)),
        ("007", "a2c", tmp_path / "clips/b.avi", "mi", (1, 20)),
        ("José", "a4c", tmp_path / "clips/é [1].avi", "non_mi", None),
    ]


@pytest.mark.parametrize(
    "changes",
    [
        {",": ";", "\n": "\r\n", "patient": "\ufeffpatient"},
        {"patient": "Study of 2024\n\nPatient ID", "\nJosé": "\n,,,\nJosé"},
        {",": " , ", "file": "File name", "label": "DIAGNOSIS"},
        {"clips/": ".\\Clips\\", ".avi": ".AVI"},
        {"clips/": "D:\\Study\\clips\\"},
        {"clips/": "\\\\server\\share\\clips\\"},
        {"clips/": "/Users/someone/clips/"},
        {".avi": ""},
        {"clips/é": unicodedata.normalize("NFD", "clips/é")},
        {"non_mi": "0", ",mi": ",1"},
        {"non_mi": "0.0", ",mi": ",1.0"},
        {"non_mi": "No", ",mi": ",YES"},
        {"non_mi": "Non\N{EN DASH}MI", ",mi": ",M.I."},
        {"a4c": "4CH", "a2c": "Apical two-chamber"},
        {"cycle_start,cycle_end": "Reference,Cycle", "1,20": ",1-20", "2,21": ",2 to 21"},
        {"non_mi,,\n": "non_mi,NA,NA\n* read by two people\n"},
    ],
)
def test_a_table_as_people_save_it(read, changes):
    text = CLEAN
    for old, new in changes.items():
        text = text.replace(old, new)
    assert read(text) == read(CLEAN)


def test_excel_keeps_leading_zeros(read, tmp_path):
    book = openpyxl.Workbook()
    for line in CLEAN.splitlines():
        book.active.append([int(cell) if cell.isdigit() else cell for cell in line.split(",")])
    book.active["A2"].number_format = book.active["A3"].number_format = "000"
    book.save(tmp_path / "cohort.xlsx")
    assert table.load(tmp_path / "cohort.xlsx") == read(CLEAN)


def test_spellings_of_a_patient_never_part(read):
    cohort = read("patient,file\nP07,clips/a.avi\np07 ,clips/b.avi\nP7,clips/é [1].avi")
    assert [sample.patient for sample in cohort] == ["P07", "P07", "P7"]
    assert len(set(group_names(cohort))) == 1


def test_segments_give_each_view_its_label(read):
    a4c, a2c = read(
        "patient,file,mask,reference frame,end of cycle,SEG3,Mid inferoseptal,"
        "seg4,seg10,seg15,seg13,seg7,segment 1\n"
        "p,clips/a.avi,clips/a_mask.npy,3,9,0,MI\n"
        "p,clips/b.avi,,,,,,0,0,0,0,0,0\n"
    )
    assert (a4c.view, a4c.label, a2c.view, a2c.label) == ("a4c", "mi", "a2c", "non_mi")
    assert a4c.segments == {"basal_inferoseptal": False, "mid_inferoseptal": True}
    assert (a4c.cycle, a4c.extras, a4c.mask.name) == ((2, 8), {"reference_frame": 2}, "a_mask.npy")


def test_the_users_own_classes(read):
    text = "patient,file,label\n1,clips/a.avi,Normal\n2,clips/b.avi,Heart block\n"
    for classes in ("auto", ["Heart Block", "normal"]):
        cohort = read(text, classes=classes)
        assert cohort.classes == ("heart_block", "normal")
        assert [sample.label for sample in cohort] == ["normal", "heart_block"]
    odd = read(text.replace("Heart block", "Block (2x3=6)"), classes="auto")
    assert odd.samples[1].label == "block_2x3_6"
    with pytest.raises(InputError, match="row 2: the label 'Normal' is unknown"):
        read(text, classes=["heart block", "flutter"])
    with pytest.raises(InputError, match="must list different names"):
        read(text, classes=["a", "A"])


def test_inputs_need_no_labels_and_may_be_missing(read, tmp_path):
    cohort = read("file,label\nclips/A.avi,whatever\ngone.avi,\n", table.load_inputs)
    assert [(s.path, s.label, s.view) for s in cohort] == [
        (tmp_path / "clips/a.avi", None, None),
        (tmp_path / "gone.avi", None, None),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("non_mi", "maybe", "row 4: the label 'maybe' is unknown"),
        ("non_mi", "-1", "row 4: the label '-1' is unknown"),
        ("mi,2", "no,2", "row 3: patient 007 has conflicting labels: non_mi here, and mi in row 2"),
        ("a2c", "plax", "row 3: the view 'plax' is unknown"),
        ("a2c", "", "row 3: the view is not given"),
        ("b.avi", "c.avi", r"row 3: the file clips/c\.avi is missing"),
        ("b.avi", "A.avi", r"row 3: clips/a\.avi is also in row 2"),
        ("José", "", "row 4: the patient is empty"),
        ("1,20", "0,20", "row 2: the cycle's first frame is '0'.* counting from 1"),
        ("1,20", "1,", "row 2: the cycle's last frame is empty"),
        ("patient", "who", "no column `patient`"),
        ("file", "where", "no column `file`"),
    ],
)
def test_a_bad_row_is_named(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN.replace(old, new))


def test_segments_that_contradict(read):
    header = "patient,file,label,seg3\n"
    with pytest.raises(InputError, match="row 2: the label is 'no', but a segment is MI"):
        read(header + "p,clips/a.avi,no,1")
    with pytest.raises(InputError, match=r"row 3: .*basal_inferoseptal segment, here and in row 2"):
        read(header + "p,clips/a.avi,mi,1\np,clips/b.avi,mi,0")
