"""DICOM and NIfTI as hospitals and viewers save them."""

import pickle

import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, generate_frames

from cardio_dl.api.inputs import gather
from cardio_dl.cohorts import table
from cardio_dl.core.storage import digest
from cardio_dl.errors import InputError
from cardio_dl.io.clips import read_clip
from tests.io.test_clips import GREY, TWELVE_BITS, assert_close, write_dicom

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")


def write_note(path, kind=uid.ComprehensiveSRStorage, **tags):
    dataset = Dataset()
    dataset.update({"SOPClassUID": kind, "SOPInstanceUID": uid.generate_uid(), **tags})
    dataset.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path


def write_frames(folder, frames=GREY, bits=8, first=1, times=None, **tags):
    """A file for each frame. IM10 sorts before IM2."""
    for k, frame in enumerate(frames):
        own = {"InstanceNumber": first + k} | ({"ContentTime": times(k)} if times else {})
        write_dicom(
            folder / f"IM{first + k}", frame, bits=bits, SeriesInstanceUID="1.2", **own, **tags
        )


@pytest.mark.parametrize(
    "syntax", [None, uid.JPEGBaseline8Bit, uid.RLELossless, uid.JPEGLSLossless]
)
def test_frames_are_counted_where_the_file_does_not_say(tmp_path, syntax):
    dataset = pydicom.dcmread(path := write_dicom(tmp_path / "a", syntax=syntax, FrameTime=40))
    if syntax:
        frames = [*generate_frames(dataset.PixelData, number_of_frames=12)]
        pieces = 1 if syntax == uid.RLELossless else 3
        dataset.PixelData = encapsulate(frames, fragments_per_frame=pieces, has_bot=False)
    del dataset.NumberOfFrames
    dataset.save_as(path)
    assert_close(read_clip(path).frames, GREY, 1)
    assert read_clip(path).fps == 25


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FrameReferenceDateTime", lambda k: f"20200101120000.{20 * k:03}"),
        ("FrameAcquisitionDateTime", lambda k: f"20200101120000.{20 * k:03}"),
        ("FrameAcquisitionDuration", lambda _: 20),
    ],
)
def test_timing_in_per_frame_groups_comes_before_the_display_rate(tmp_path, name, value):
    groups = [Dataset() for _ in GREY]
    for k, group in enumerate(groups):
        group.FrameContentSequence = [Dataset()]
        group.FrameContentSequence[0].update({name: value(k)})
    path = write_dicom(tmp_path / "a", PerFrameFunctionalGroupsSequence=groups, CineRate=7)
    assert read_clip(path).fps == pytest.approx(50)


def test_a_compression_that_is_not_read_is_named(tmp_path):
    path = write_dicom(tmp_path / "a", syntax=uid.JPEGLSLossless)
    path.write_bytes(
        path.read_bytes()
        .replace(b"1.2.4.80", b"1.2.4.110", 1)
        .replace(b"\x10\x00UI\x16\x00", b"\x10\x00UI\x17\x00", 1)
    )
    with pytest.raises(InputError, match=r"compressed as JPEG XL.*Export it uncompressed"):
        read_clip(path)


@pytest.mark.parametrize("photometric", ["MONOCHROME2", "MONOCHROME1"])
def test_a_transfer_that_left_zeros_is_an_error(tmp_path, photometric):
    content = (path := write_dicom(tmp_path / "a", photometric=photometric)).read_bytes()
    path.write_bytes(content[:-8000] + bytes(8000))
    with pytest.raises(InputError, match="ends in empty frames"):
        read_clip(path)


def test_notes_are_passed_over_and_a_cut_cine_is_not(tmp_path):
    write_note(tmp_path / "report.dcm")
    write_note(tmp_path / "0002", uid.GrayscaleSoftcopyPresentationStateStorage)
    write_note(tmp_path / "DIRFILE", uid.MediaStorageDirectoryStorage)
    write_note(tmp_path / "private", "1.3.46.670589.2.5.1.1")
    (cut := write_dicom(tmp_path / "cut")).write_bytes(cut.read_bytes()[:400])
    assert [sample.path for sample in gather([tmp_path])] == [cut]


@pytest.mark.parametrize(
    "timing",
    [{"FrameTime": 40}, {"times": lambda k: f"120000.{40 * k:03}"}],
    ids=["frame time", "times"],
)
def test_a_split_cine_is_one_clip(tmp_path, timing):
    write_frames(tmp_path, TWELVE_BITS, 12, **timing)
    (cine,) = gather([tmp_path])
    assert gather(sorted(tmp_path.iterdir())) == [cine]
    (tmp_path / "t.csv").write_text("patient,file,label\n1,IM1,mi")
    for path in (
        cine.path,
        pickle.loads(pickle.dumps(table.load(tmp_path / "t.csv"))).samples[0].path,
    ):
        assert_close(read_clip(path).frames, GREY, 0)
        assert read_clip(path).fps == pytest.approx(25)
    before = digest(cine)
    write_dicom(tmp_path / "IM7", GREY[0])
    assert digest(cine) != before


def test_stills_and_other_cines_of_a_series_are_not_joined(tmp_path):
    write_frames(tmp_path, GREY[:6], times=lambda _: "120000", FrameTime=40)
    write_frames(tmp_path, GREY[:5], first=7, times=lambda _: "120030", FrameTime=40)
    write_frames(tmp_path, GREY[:5], first=12, times=lambda k: f"12{k + 1:02}00", FrameTime=40)
    write_frames(tmp_path, GREY[:5], first=17)
    lengths = [len(read_clip(sample.path).frames) for sample in gather([tmp_path])]
    assert sorted(lengths) == [1] * 10 + [5, 6]


def upright_nifti(frames=GREY):
    return nibabel.Nifti1Image(frames.T, np.diag([-0.3, -0.6, 1, 1]))


TURNS = [[[a, x], [1 - a, y], [2, 1]] for a in (0, 1) for x in (1, -1) for y in (1, -1)]


@pytest.mark.parametrize("turn", TURNS, ids=str)
def test_nifti_is_read_upright_however_its_axes_are_stored(tmp_path, turn):
    nibabel.save(upright_nifti().as_reoriented(np.array(turn)), tmp_path / "a.nii")
    clip = read_clip(tmp_path / "a.nii")
    assert_close(clip.frames, GREY, 0)
    assert (clip.spacing, clip.aspect) == pytest.approx((0.3, 2))
