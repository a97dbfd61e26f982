import numpy as np
import openpyxl
import pytest

from cardio_dl.core.folders import list_files
from cardio_dl.errors import InputError
from cardio_dl.io import tables
from cardio_dl.io.tables import read_csv, read_rows, write_csv

EXPECTED = ("file", "patient_id", "label")
CLEAN = 'file,patient_id,label\n"a, b.avi",007,MI\nété.avi,010,\n'
ROWS = [
    {"file": "a, b.avi", "patient_id": "007", "label": "MI"},
    {"file": "été.avi", "patient_id": "010", "label": ""},
]


@pytest.fixture
def table(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "cohort.csv").write_bytes(text.encode(encoding))
        return tmp_path / "cohort.csv"

    return save


@pytest.mark.parametrize("expected", [EXPECTED, ()])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "sep=;\nfile;patient_id;label\na, b.avi;007;MI\nété.avi;010;\n",
        "file\tpatient_id\tlabel\na, b.avi\t007\tMI\nété.avi\t010\n",
        "Echo study, March\n\n" + CLEAN.replace("MI\n", "MI\n\n,,\n") + ",,\n",
        ' File , Patient ID , LABEL \n "a, b.avi" , 007\xa0, MI \nété.avi,010, \n',
        ',file,patient_id,label,,\n,"a, b.avi",007,MI,,\n,été.avi,010,,,\n',
        CLEAN.replace("MI\n", "MI\nfile,patient_id,label\n"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(table, text, expected):
    assert read_rows(table(text), expected) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["€.avi", "Müller\u2019s été.avi"])
def test_the_encodings_that_excel_writes(table, encoding, name):
    assert read_rows(table(f"file\r\n{name}\r\n", encoding), EXPECTED) == [{"file": name}]


def test_rows_carry_the_number_that_a_spreadsheet_shows(table):
    rows = read_rows(table('Title\n\nfile,label\na.avi,"two\nlines"\n\nb.avi,MI\n'), EXPECTED)
    assert [row.number for row in rows] == [4, 6]


def test_one_column_under_a_title(table):
    assert read_rows(table("Clips; March\nFile\na;b.avi\n"), EXPECTED) == [{"file": "a;b.avi"}]


def test_a_workbook_reads_as_it_looks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this study", "and its", "many", "authors"])
    sheet = book.create_sheet("Cohort")
    for row in [["Title"], [], ["File", "Patient ID ", "Label"], ["a, b.avi", 7.0, " MI"]]:
        sheet.append(row)
    sheet["B4"].number_format = "000"
    sheet["A6"], sheet["B6"], sheet["A900"] = "été.avi", "010", ""
    book.save(tmp_path / "cohort.xlsx")
    rows = read_rows(tmp_path / "cohort.xlsx", EXPECTED)
    assert rows == ROWS
    assert [row.number for row in rows] == [4, 6]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "empty"),
        ("file,label,Label\na.avi,MI,no\n", "utf-8", "two columns are 'label'"),
        ("file,label\nok.avi,MI\na, b.avi,MI\n", "utf-8", "row 3: .* more cells"),
        ('file,label\nok.avi,MI\n"a.avi,MI\nb.avi,MI\n', "utf-8", "row 3: .*quote"),
    ],
)
def test_an_ambiguous_table_gets_its_cause(table, text, encoding, message):
    with pytest.raises(InputError, match=f"cohort.csv.*{message}"):
        read_rows(table(text, encoding), EXPECTED)


def test_unreadable_files_are_named(tmp_path):
    (tmp_path / "a.xlsx").write_text(CLEAN)
    (tmp_path / "a.xls").write_text(CLEAN)
    for name in ["a.xlsx", "a.xls", "missing.csv"]:
        with pytest.raises(InputError, match=name):
            read_rows(tmp_path / name)


def test_limits(table, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 100)
    assert len(read_rows(table("Title\nfile,label\n" + "a.avi,MI\n" * 98))) == 98
    for count in [100, 1000]:
        with pytest.raises(InputError, match="over 100 rows"):
            read_rows(table("file,label\n" + "a.avi,MI\n" * count))
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        read_rows(table(CLEAN))


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1.avi", "+a", "-a", "@a", "'=a", " =a", 'a,"b"\n', "é"]
    path = tmp_path / "out.csv"
    write_csv(path, [{"file": name} for name in names] + [{"strain": -1.5, "p": np.float32("nan")}])
    lines = path.read_text("utf-8-sig").splitlines()
    assert lines[:2] == ["file,strain,p", "'=1+1.avi,,"] and lines[-1] == ",-1.5,"
    assert all(line.startswith("'") for line in lines[1:7])
    assert [row["file"] for row in read_csv(path)] == [*names, ""]


def test_listing_skips_litter_and_survives_a_loop_of_links(tmp_path):
    litter = [".DS_Store", "._a.avi", "Thumbs.db", "~$b.xlsx", "__MACOSX/a.avi", ".git/a.avi"]
    for name in ["a.avi", "[1] é/B.AVI", "[1] é/IM0001", *litter]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "[1] é/up").symlink_to(tmp_path)
    assert [path.name for path in list_files(tmp_path)] == ["B.AVI", "IM0001", "a.avi"]
    assert [path.name for path in list_files(tmp_path, [".avi"])] == ["B.AVI", "a.avi"]
