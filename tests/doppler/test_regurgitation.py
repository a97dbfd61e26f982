import shutil
from dataclasses import replace

import cv2
import numpy as np
import pydicom
import pytest

import cardio_dl
from cardio_dl.cli import evaluate, train
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.core.storage import read_json
from cardio_dl.doppler.datasets import doppler, doppler_phantom
from cardio_dl.doppler.datasets.simulate import simulate_doppler
from cardio_dl.doppler.reading import choose_key_frames, read_doppler
from cardio_dl.doppler.regurgitation_texture import RegurgitationTexture
from cardio_dl.errors import InputError, Rejected
from cardio_dl.io.tables import read_csv
from cardio_dl.io.video_writer import write_video


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("regurgitation")


def run(output, experiment, *settings, folds="0"):
    """The folders of the runs that this sweep adds."""
    before = set(output.rglob("metrics.json"))
    experiment = f"experiment=regurgitation_{experiment}"
    train.main(["-m", experiment, f"fold={folds}", f"output={output}", *settings])
    return sorted(path.parent for path in set(output.rglob("metrics.json")) - before)


def accuracy(folders):
    rows = [row for folder in folders for row in read_csv(folder / "predictions.csv")]
    return np.mean([row["label"] == row["truth"] for row in rows])


@pytest.fixture(scope="module")
def jet_model(output):
    (folder,) = run(output, "jet", "data.patients=18", "data.clips=1", folds="all")
    return folder / "model"


@pytest.fixture(scope="module")
def phantom(output):
    return doppler_phantom.load(output, patients=6, clips=2, seed=2)


def test_the_jet_model_is_accurate_on_unseen_patients(jet_model, tmp_path):
    unseen = ["data=doppler_phantom", "data.seed=1", "data.patients=24", "data.clips=1"]
    evaluate.main([f"model={jet_model}", *unseen, f"output={tmp_path}", "figures=[]"])
    metrics = read_json(tmp_path / "metrics.json")
    assert metrics["patients"] == 24
    assert metrics["accuracy"] >= 0.95


def test_a_split_by_frame_learns_shuffled_labels_and_a_split_by_patient_does_not(output):
    shuffled = ["data.shuffled=true", "data.patients=24", "data.clips=1", "data.each_frame=true"]
    settings = [*shuffled, "split.folds=3", "head.grid=null", "+head.inner_folds=2"]
    by_frame = accuracy(run(output, "texture", *settings, "split.by=sample", folds="0,1,2"))
    by_patient = accuracy(run(output, "texture", *settings, folds="0,1,2"))
    assert by_frame > 0.85
    assert by_patient < 0.5  # chance is 1/3, give or take 0.1 for 24 patients


def test_predict_outlines_the_jet_and_rejects_a_clip_without_flow(jet_model, phantom, tmp_path):
    sample = phantom.samples[2]
    rows = cardio_dl.predict(
        [sample.path, pydicom.examples.get_path("ybr_color")], tmp_path, model=jet_model
    )
    assert [row["status"] for row in rows] == ["ok", "rejected"]
    assert rows[0]["label"] == sample.label == "mitral"
    assert "No colour flow" in rows[1]["reason"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for shown in ("Area over time", "Turbulent jet", "Frames 1, 4, 7,", "the peak", "simulated"):
        assert shown in page


def test_own_classes_in_folders_give_frame_features_and_patient_verdicts(phantom, tmp_path, capsys):
    names = {"aortic": "Grade 1+", "mitral": "Grade 2+", "tricuspid": "Healthy"}
    for label, name in names.items():
        shutil.copytree(phantom.samples[0].path.parents[2] / label, tmp_path / "clips" / name)
    data = ["data=doppler", f"data.root={tmp_path / 'clips'}"]
    (folder,) = run(tmp_path, "texture", *data, "split.folds=2", "head=pca_svm")

    clips, frames = (read_csv(folder / name) for name in ("predictions.csv", "features.csv"))
    assert {row["truth"] for row in clips} == {"grade_1+", "grade_2+", "healthy"}
    assert (len(clips), len(frames), len(frames[0])) == (6, 6 * 7, 5 + 19)
    for clip in clips:
        votes = [row["vote"] for row in frames if row["id"] == clip["id"]]
        assert votes.count(clip["label"]) == max(map(votes.count, votes))
    assert "patient_accuracy" in read_json(folder / "metrics.json")

    paths = [phantom.samples[0].path, pydicom.examples.get_path("ybr_color")]
    coloured, grey = cardio_dl.predict(paths, model=folder)
    assert coloured["flow_area_peak"] > grey["flow_area_peak"] == 0
    assert capsys.readouterr().err.count("No colour flow was found in") == 1

    with pytest.raises(SystemExit, match=r"8 are needed.*there are 6 \(2 grade_1\+"):
        run(tmp_path, "texture", *data, "split.folds=8")


def test_a_table_names_its_classes_and_references(phantom, tmp_path):
    first, second, third = (sample.path for sample in phantom.samples[:6:2])
    cv2.imwrite(str(tmp_path / "still.png"), read_doppler(second).frames[8, ..., ::-1])
    table = tmp_path / "cohort.csv"
    table.write_text(
        "Patient,File,Label,Reference frame\n"
        f"1,{first},AR,5\n2,{second},MR,still.png\n3,{third},TR,"
    )
    cohort = doppler.load(table)
    assert cohort.classes == ("ar", "mr", "tr")
    chosen = [choose_key_frames(s, read_doppler(s.path), 1).tolist() for s in cohort]
    assert chosen == [[4], [8], list(range(0, 20, 3))]

    beyond = replace(cohort.samples[0], extras={"reference_frame": 20})
    with pytest.raises(InputError, match="has 20 frames, so its reference cannot be frame 21"):
        choose_key_frames(beyond, read_doppler(first), 1)
    (tmp_path / "still.png").unlink()
    with pytest.raises(InputError, match=r"row 3.*still\.png is missing"):
        doppler.load(table)


def test_yes_and_no_are_about_regurgitation_in_any_view(tmp_path):
    for name in ("yes/a.avi", "no/b.avi"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(name)
    (tmp_path / "t.csv").write_text("patient,file,view,label\n2,no/b,PLAX,0\n1,yes/a,A5C,1\n")
    for cohort in map(doppler.load, (tmp_path, tmp_path / "t.csv")):
        assert cohort.classes == ("regurgitation", "no_regurgitation")
        assert [sample.label for sample in cohort] == ["no_regurgitation", "regurgitation"]


def test_a_picture_beside_a_clip_is_its_reference(tmp_path):
    for name in ("ar/ann/a.avi", "ar/ann/a.PNG", "mr/bob/b.avi", "mr/bob/other.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    found = {sample.path.name: sample.extras for sample in doppler.load(tmp_path)}
    reference = {"reference_image": tmp_path / "ar/ann/a.PNG"}
    assert found == {"a.avi": reference, "b.avi": {}, "other.jpg": {}}


def test_black_frames_are_skipped_and_an_empty_segmentation_falls_back(phantom):
    sample = phantom.samples[0]
    clip = read_doppler(sample.path)
    frames = clip.frames[:7].copy()
    frames[0], frames[3] = 0, 90
    clip = replace(clip, frames=frames, sector=np.ones_like(clip.sector))
    keys, segmented = RegurgitationTexture(head={}, segmentation=True).measure(sample, clip)
    _, whole = RegurgitationTexture(head={}).measure(sample, clip)
    assert keys.tolist() == [3, 6]
    assert np.isfinite([list(row.values()) for row in segmented]).all()
    assert segmented[0] == whole[0]
    assert segmented[1]["sum_average"] > whole[1]["sum_average"]


@pytest.mark.parametrize("level", [0, 128])
def test_a_flat_clip_is_rejected(tmp_path, level):
    write_video(tmp_path / "flat.avi", np.full((6, 64, 64, 3), level, np.uint8), 12)
    with pytest.raises(Rejected, match="blank"):
        RegurgitationTexture(head={}).examine(Sample.of(tmp_path / "flat.avi"))


def test_training_the_jet_model_on_grey_clips_says_why_it_cannot(tmp_path):
    for patient, name in enumerate(["ar", "mr"]):
        (tmp_path / "clips" / name).mkdir(parents=True)
        grey = simulate_doppler(None, patient, frames=5).frames[..., 1]
        write_video(tmp_path / "clips" / name / "a.avi", grey, 12)
    with pytest.raises(SystemExit, match="0 of 2 labelled training samples"):
        run(tmp_path, "jet", "data=doppler", f"data.root={tmp_path / 'clips'}", folds="all")


@pytest.mark.parametrize("setting", [{"key_frames": "all"}, {"nearest": 0}, {"segmentation": "on"}])
def test_wrong_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        RegurgitationTexture(head={}, **setting)
