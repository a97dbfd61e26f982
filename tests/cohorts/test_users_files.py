"""A cohort as a clinician saves it goes through all three commands as a clean one does."""

import shutil

import pytest

from benchmarks.unattended import TINY
from cardio_dl.cli.main import main
from cardio_dl.cohorts.loading import load_cohort
from cardio_dl.io.tables import MAX_ROWS, read_csv
from tests.configs import target

MODEL = [setting for setting in TINY if not setting.startswith("data.")]
ODD = "Écho [2024], a=b (copy)"
HOSTILE = "=1+1<img src=x>"


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """A clean table, and one that says the same in an odd folder."""
    root = tmp_path_factory.mktemp("cohort")
    phantom = {
        "_target_": target("phantom"),
        "simulated": True,
        "patients": 10,
        "height": 96,
        "fps": 10,
    }
    samples = load_cohort(phantom | {"beats": 1.5}, root).where(lambda s: s.view == "a4c")
    (root / ODD / "My clips").mkdir(parents=True)
    for litter in (".DS_Store", "._1.avi", "Thumbs.db"):
        (root / ODD / "My clips" / litter).write_bytes(b"\0")
    clean = ["file,patient,label,cycle_start,cycle_end,mask"]
    typed = [
        "Infarct study;;;;;",
        "",
        " File Name ;PATIENT ID;Diagnosis;Start frame;End frame;Mask",
    ]
    for number, sample in enumerate(samples):
        clip = shutil.copy(sample.path, root / ODD / "My clips" / f"{number}.avi")
        mask = shutil.copy(sample.mask, root / ODD / f"{number}.mat")
        patient = f"00{number}" if number else HOSTILE
        first, last = (frame + 1 for frame in sample.cycle)
        clean.append(f'"{clip}",{patient},{sample.label},{first},{last},"{mask}"')
        label = (("1", "Yes", "MI ") if sample.label == "mi" else ("0", "no", "Non-MI"))[number % 3]
        typed += [
            f"my clips\\{number}.AVI; {patient} ;{label};{first};{last};{number}.mat",
            ";;;;;",
        ]
    (root / ODD / "clean.csv").write_text("\n".join(clean), encoding="utf-8")
    (root / ODD / "typed.csv").write_bytes("\r\n".join(typed).encode("utf-8-sig"))
    return root / ODD / "clean.csv", root / ODD / "typed.csv"


def train(table, *more):
    output = table.parent / "runs"
    main(["train", *MODEL, "data=table", f"data.root={table}", f"output={output}", *more])
    return output


def test_a_typed_table_gives_the_clean_tables_run_and_its_text_stays_text(tables):
    for table in tables:
        output = train(table, "split.folds=2", "fold=each", "trainer.max_epochs=15")
    (settings,) = output.glob("mi_displacement/*/")
    rows = [row for path in settings.glob("*/predictions.csv") for row in read_csv(path)]
    assert {row["patient"] for row in rows} == {HOSTILE, *(f"00{n}" for n in range(1, 10))}

    clips = output.parent / "My clips"
    shutil.copy(clips / "0.avi", clips / f"{HOSTILE}.avi")
    main(["evaluate", f"runs={output}", f"output={output / 'pooled'}", "draws=100", "figures=[]"])
    model = ["--model", str(settings / "fold0")]
    assert main(["predict", str(clips), *model, "--out", str(output / "predicted")]) == 0
    assert len(read_csv(output / "predicted" / "predictions.csv")) == 11
    for path in output.rglob("*.html"):
        assert "<img src=x>" not in path.read_text(encoding="utf-8")
    for path in output.rglob("*.csv"):
        cells = path.read_text(encoding="utf-8").replace("\n", ",").split(",")
        assert not [cell for cell in cells if cell.lstrip('"').startswith("=")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1.mat;011;perhaps", r"row 24.*perhaps"),
        ("1.mat;002;no", r"row 24.*002"),
        ("1.mat;011;MI\r\n" * MAX_ROWS, "rows, the limit"),
    ],
    ids=["unknown label", "conflicting labels", "too many rows"],
)
def test_a_bad_table_stops_before_training(tables, row, message):
    bad = tables[1].with_name("bad.csv")
    bad.write_bytes(tables[1].read_bytes() + f"\r\n{row}".encode())
    with pytest.raises(SystemExit, match=f"(?i){message}"):
        train(bad)
