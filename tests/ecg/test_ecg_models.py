"""ECG cohorts, the twin network and the trace classifier."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from cardio_dl import api
from cardio_dl.api.models import add_class
from cardio_dl.cli.main import main
from cardio_dl.cohorts.splits import train_test
from cardio_dl.core.model_folder import Model, load_model
from cardio_dl.ecg.datasets import ecg_phantom, ecg_sheets
from cardio_dl.ecg.datasets.simulate import CONDITIONS
from cardio_dl.ecg.digitiser.fidelity import printed
from cardio_dl.ecg.siamese.twin import Twin
from cardio_dl.errors import InputError
from cardio_dl.io.tables import read_csv
from cardio_dl.training.datamodule import resampled
from cardio_dl.training.losses import BalancedBCELoss
from cardio_dl.training.weights import export
from cardio_dl.training.workspace import Workspace
from tests.configs import pipeline

MENDELEY = {
    "mi": "ECG Images of Myocardial Infarction Patients (240x12=2880)",
    "history_of_mi": "ECG Images of Patient that have History of MI (172x12=2064)",
    "abnormal": "ECG Images of Patient that have abnormal heartbeat (233x12=2796)",
    "normal": "Normal Person ECG Images (284x12=3408)",
}
TWIN = [
    "experiment=ecg_siamese",
    "trainer.max_epochs=3",
    "datamodule.batch_size=8",
    "optimizer.lr=3e-3",
]
TWIN += ["augmentation.degrees=0", "augmentation.scale=null", "datamodule.validation=0.2"]
TWIN += [
    f"model.{s}"
    for s in [
        "width=128",
        "height=96",
        "filters=8",
        "neck=panels",
        "embedding=16",
        "class_weight=1",
    ]
]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return ecg_phantom.load(tmp_path_factory.mktemp("sheets"), sheets=24, printed=False)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def twin(cohort, workspace):
    return workspace.fitted(pipeline(*TWIN), cohort)[0]


@pytest.fixture
def download(tmp_path):
    """Two sheets a class in the Mendeley folders, with one exact copy and one re-saved."""
    root = tmp_path / "download"
    for condition, name in MENDELEY.items():
        (root / name).mkdir(parents=True)
        for number in range(2):
            leads = ecg_phantom.truth(4 * number + CONDITIONS.index(condition))[1]
            Image.fromarray(printed(leads, scale=6)).save(root / name / f"{number}.jpg", quality=90)
    normal = root / MENDELEY["normal"]
    shutil.copy(normal / "0.jpg", normal / "same.jpg")
    Image.open(normal / "1.jpg").convert("L").reduce(2).save(normal / "small.png")
    (normal / "notes.txt").write_text("not a sheet")
    return root


def test_copies_are_counted_once_and_listed(download, tmp_path):
    three = ecg_sheets.load(download, list_copies=str(tmp_path / "copies.csv"))
    assert three.classes == ("mi", "abnormal", "normal")
    assert sorted(s.label for s in three) == ["abnormal"] * 2 + ["mi"] * 4 + ["normal"] * 2
    assert "Khan" in three.credit
    listed = [(r["file"][-8:], r["copy_of"][-5:]) for r in read_csv(tmp_path / "copies.csv")]
    assert listed == [("same.jpg", "0.jpg"), ("mall.png", "1.jpg")]
    assert ecg_sheets.load(download, classes=4).classes == tuple(MENDELEY)


def test_kept_copies_never_straddle_a_split(download, tmp_path):
    kept = ecg_sheets.load(download, copies="keep")
    assert len(kept) == 10
    for seed in range(5):
        _, test, _ = train_test(kept, {"folds": 2, "seed": seed}, 0, tmp_path)
        names = {sample.path.name for sample in test if sample.label == "normal"}
        assert names in ({"0.jpg", "same.jpg"}, {"1.jpg", "small.png"})


def test_patients_who_share_a_sheet_share_a_group(download):
    normal, mi = MENDELEY["normal"], MENDELEY["mi"]
    rows = [f"A,{normal}/1.jpg,Normal", f"B,{normal}/small.png,Normal", f"B,{normal}/0.jpg,Normal"]
    (download / "t.csv").write_text("\n".join(["patient,file,label", *rows, f"C,{mi}/0.jpg,MI"]))
    table = ecg_sheets.load(download / "t.csv")
    assert [(s.patient, s.group) for s in table] == [("A", "A"), ("B", "A"), ("C", "C")]


def test_alike_and_unlike_pairs_weigh_the_same():
    alike = torch.tensor([1.0, 0, 0, 0, 0, 0])
    expected = (np.log1p(np.exp(-2)) + np.log1p(np.exp(2))) / 2
    assert BalancedBCELoss()(torch.full((6,), 2.0), alike).item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("how", "counts"),
    [("none", [9, 1]), ("halfway", [9, 3]), ("oversample", [9, 9]), ("undersample", [1, 1])],
)
def test_class_balance(how, counts):
    labels = np.array([0] * 9 + [1])
    assert np.bincount(labels[resampled(labels, how, 0)]).tolist() == counts


@pytest.mark.parametrize("neck", ["flatten", "lstm"])
def test_similarity_is_symmetric_and_greatest_for_the_same_picture(neck):
    network = Twin(3, 48, 32, layers=2, filters=4, kernel=5, pooling="average", neck=neck).eval()
    embeddings = network(torch.rand(5, 1, 32, 48))
    logits = network.pair_logits(embeddings, embeddings)
    assert torch.equal(logits, logits.T)
    assert logits.argmax(1).tolist() == list(range(5))


def test_grad_cam_agrees_with_autograd(cohort, twin):
    reading = twin.predict(cohort.samples[0]).detail
    picture = twin.picture(reading)[None, None].astype(np.float32) / 255
    maps = torch.tensor(twin.graphs["trunk"](picture), requires_grad=True)
    torch.manual_seed(1)
    neck = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(maps.numel(), 16))
    other = pipeline(*TWIN)
    vars(other).update(
        vars(twin), graphs=twin.graphs | {"neck": export(neck, maps.detach().numpy())}
    )
    other.embeddings = np.random.default_rng(0).normal(size=twin.embeddings.shape)
    logits = (torch.tensor(other.embeddings) - neck(maps)).abs().float() @ torch.tensor(twin.weight)
    scores = torch.stack([logits[twin.labels == name].mean() for name in twin.classes])
    (scores.max() - scores.mean()).backward()
    heat = (maps.grad.mean((2, 3), keepdim=True) * maps).sum((0, 1)).relu().detach().numpy()
    assert heat.max() > 0
    assert other.predict(cohort.samples[0]).detail.heat() == pytest.approx(
        heat / heat.max(), abs=0.05
    )


def test_a_class_is_added_without_training(cohort, twin, tmp_path):
    Model.of(twin, cohort, None).save(tmp_path / "twin")
    (tmp_path / "tall").mkdir()
    for number in range(3):
        rows = ecg_phantom.truth(3 + 4 * number, seed=1)[1]
        Image.fromarray(printed(2.5 * rows)).save(tmp_path / "tall" / f"{number}.jpg")
    *examples, unseen = sorted((tmp_path / "tall").iterdir())
    options = ["--name", "High voltage", "--model", str(tmp_path / "twin")]
    assert main(["add-class", *map(str, examples), *options, "--out", str(tmp_path / "more")]) == 0
    more = load_model(tmp_path / "more")
    assert more.classes == (*cohort.classes, "high_voltage")
    assert more.pipeline.graphs["trunk"].graph == twin.graphs["trunk"].graph
    assert len(more.trained_on(cohort)) == len(cohort)
    assert api.predict(unseen, tmp_path / "out", model=more)[0]["label"] == "high_voltage"
    assert "Nearest support examples" in (tmp_path / "out" / "report.html").read_text("utf-8")
    with pytest.raises(InputError, match="in use"):
        add_class(examples, tmp_path / "twin", model=tmp_path / "twin", name="x")


@pytest.mark.parametrize("use", ["head", "network"])
def test_unseen_simulated_records_are_classified(cohort, workspace, tmp_path, use):
    train, test, _ = train_test(cohort, {"folds": 4}, 0, tmp_path)
    model, score = workspace.fitted(
        pipeline("experiment=ecg_traces", f"use={use}", "head.grid=null"), train
    )
    assert [model.predict(sample).label for sample in test] == [sample.label for sample in test]
    assert score > 0.7
