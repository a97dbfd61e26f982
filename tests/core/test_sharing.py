"""A model folder can be shared: it says nothing of single patients, and survives the trip."""

import re
import shutil

import numpy as np
import pytest

import cardio_dl
from cardio_dl.cli import evaluate, train
from cardio_dl.core.model_folder import SHIPPED
from cardio_dl.core.storage import file_digest
from cardio_dl.ecg.datasets import ecg_phantom
from cardio_dl.io.tables import write_csv


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    return ecg_phantom.load(tmp_path_factory.mktemp("sheets"), sheets=8, printed=False)


def table(sheets, folder, first_id=100_000, trailer=b""):
    """A cohort table. `trailer` changes each file's bytes, and not its signals."""
    folder.mkdir(exist_ok=True)
    rows = []
    for patient, sample in enumerate(sheets, first_id):
        (folder / f"{patient}.csv").write_bytes(sample.path.read_bytes() + trailer)
        rows.append({"patient": patient, "file": f"{patient}.csv", "label": sample.label})
    write_csv(folder / "cohort.csv", rows)
    return ["data=ecg_sheets", f"data.root={folder / 'cohort.csv'}"]


def trained(output, *settings):
    train.main([*settings, "fold=all", f"output={output}"])
    return next(output.glob("*/*/foldall"))


def test_other_ids_and_file_names_give_the_same_digests(sheets, tmp_path):
    def digests(first_id):
        cohort = table(sheets, tmp_path / str(first_id), first_id)
        run = trained(
            tmp_path / f"runs{first_id}", "experiment=ecg_traces", "head.grid=null", *cohort
        )
        text = (run / "model" / "model.json").read_text()
        return set(re.findall(r'^ *"([0-9a-f]{16})",?$', text, re.MULTILINE))

    assert digests(100_000) == digests(200_000) == {file_digest(sample.path) for sample in sheets}


def test_a_run_knows_its_patients_and_a_bare_model_its_files(sheets, tmp_path):
    run = trained(tmp_path / "runs", "experiment=ecg_traces", *table(sheets, tmp_path / "own"))
    bare = shutil.copytree(run / "model", tmp_path / "bare")
    same_ids = table(sheets, tmp_path / "resaved", trailer=b"\n")
    same_files = table(sheets, tmp_path / "renamed", 200_000)
    for model, cohort in ((run, same_ids), (run / "model", same_ids), (bare, same_files)):
        with pytest.raises(SystemExit, match="was trained on 8"):
            evaluate.main([f"model={model}", *cohort, f"output={tmp_path / 'scores'}"])


@pytest.mark.parametrize("experiment", ["ecg_siamese", "ecg_traces_image"])
def test_a_twin_keeps_no_picture_and_says_what_it_keeps(sheets, tmp_path, experiment):
    cohort = table(sheets, tmp_path / "own")
    run = trained(
        tmp_path, f"experiment={experiment}", "trainer.max_epochs=1", *cohort, *SMALL[experiment]
    )
    (support,) = (run / "model").rglob("*.npz")
    assert max(array.ndim for array in np.load(support).values()) == 2
    assert "keeps the embedding" in (run / "model" / "README.md").read_text()


SMALL = {
    "ecg_siamese": ["model.width=96", "model.height=64"],
    "ecg_traces_image": [
        "twin.model.width=96",
        "twin.model.height=64",
        "twin.model.pretrained=false",
    ],
}


@pytest.mark.parametrize(("head", "keeps"), [("knn", True), ("svm", True), ("lr", False)])
def test_the_card_says_when_a_head_keeps_training_rows(sheets, tmp_path, head, keeps):
    cohort = table(sheets, tmp_path / "own")
    run = trained(tmp_path, "experiment=ecg_traces", f"head={head}", "head.grid=null", *cohort)
    assert ("keeps training rows" in (run / "model" / "README.md").read_text()) == keeps


@pytest.mark.parametrize("name", ["echo-mi", "ecg-mi"])
def test_a_shipped_model_has_no_ids_and_opens_with_windows_line_ends(name, tmp_path):
    copy = shutil.copytree(SHIPPED / name, tmp_path / name)
    for path in copy.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    model = cardio_dl.load_model(copy)
    assert model.digests
    assert not model.patients
