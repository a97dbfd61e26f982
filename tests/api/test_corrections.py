"""Masks go out to a viewer, and come back corrected."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

import cardio_dl
from cardio_dl.cohorts import table
from cardio_dl.core.storage import digest
from cardio_dl.echo.anatomy.masks import drawn_masks, read_masks, read_structures
from cardio_dl.errors import InputError
from cardio_dl.io.clips import read_clip
from cardio_dl.io.tables import read_csv, write_csv
from tests.api.test_predict import Brightness, model_of
from tests.io.test_clips import GREY, write_dicom, write_gif
from tests.io.test_exports import TURNS, upright_nifti

LABELS = (GREY // 64).astype(np.uint8)


@pytest.fixture
def segment(tmp_path, monkeypatch):
    """With a model whose label is a pixel's brightness over 64."""

    def outline(_self, path):
        labels = read_clip(path).frames // 64
        values = {"cavity": 1, "myocardium": 2, "atrium": 3, "wall": 2}
        return {"view": "a4c"} | {n: (labels == v).view(np.uint8) for n, v in values.items()}

    monkeypatch.setattr(Brightness, "segment", outline)
    monkeypatch.chdir(tmp_path)
    return lambda path, kind: cardio_dl.segment(path, "out", model=model_of(), format=kind)


def returned(frames):
    (row,) = read_csv(Path("out/corrections.csv"))
    write_csv(Path("out/corrections.csv"), [row | {"corrected_frames": frames}])
    return table.load(Path("out/corrections.csv")).samples[0]


@pytest.mark.parametrize("turn", TURNS[::3] + TURNS[5:6], ids=str)
@pytest.mark.parametrize("kind", ["nifti", "png", "npz"])
def test_a_mask_lies_on_its_niftis_voxels_and_comes_back_upright(segment, turn, kind):
    image = upright_nifti().as_reoriented(np.array(turn))
    image.header["descrip"] = b"Zebedee"
    nibabel.save(image, "a.nii")
    output, stored = segment("a.nii", kind)[0]["output"], image.get_fdata() // 64
    if kind == "nifti":
        mask = nibabel.load(output)
        np.testing.assert_allclose(mask.affine, image.affine, atol=1e-5)
        assert (mask.get_fdata() == stored).all() and mask.header["descrip"] == b""
    elif kind == "png":
        assert (np.asarray(Image.open(f"{output}/0003.png")) == stored[..., 2].T).all()
    else:
        assert (np.load(output)["cavity"] == (stored == 1).T).all()
        Path("out/corrections.csv").write_text("patient,file,mask\n1,../a.nii,a.nii.npz")
    assert (read_masks(returned("all")) == (LABELS == 2)).all()


def test_a_dicoms_mask_has_its_geometry_and_its_pictures_beside_it(segment):
    segment(
        write_dicom(Path("a"), PixelSpacing=[0.3, 0.6], ImagePositionPatient=[5, 6, 7]), "nifti"
    )
    expected = nibabel.affines.from_matvec(np.diag([-0.6, -0.3, 1]), [-5, -6, 7])
    for name, values in {"mask": LABELS, "image": GREY}.items():
        np.testing.assert_allclose((image := nibabel.load(f"out/a.{name}.nii.gz")).affine, expected)
        assert (image.get_fdata() == values.T).all()


@pytest.mark.parametrize("typed", ["3 9", "3, 9", "3 and 9"])
def test_only_corrected_frames_come_back(segment, typed):
    nibabel.save(upright_nifti(), "a.nii")
    path, labels = segment("a.nii", "nifti")[0]["output"], LABELS.copy()
    with pytest.raises(InputError, match="no `corrected_frames`"):
        table.load(Path("out/corrections.csv"))
    labels[2, :4, :4] = 3
    # A viewer may save it on other axes.
    nibabel.save(upright_nifti(labels).as_reoriented(np.array([[1, -1], [0, 1], [2, -1]])), path)
    sample = returned(typed)
    assert drawn_masks(sample)[0].tolist() == [2, 8]
    atrium = read_structures(sample)["atrium"]
    assert (atrium[[2, 8]] == (labels[[2, 8]] == 3)).all() and not atrium[3:8].any()
    for wrong, message in [("13", "nothing drawn in frame 13"), ("0", "from 1"), ("3.1", "whole")]:
        with pytest.raises(InputError, match=message):
            read_masks(returned(wrong))


def test_corrected_pngs_outlast_another_run_and_results_are_no_inputs(segment):
    segment(write_gif(Path("a.gif")), "png")
    before = digest(returned("3"))
    Image.fromarray(LABELS[0]).save("out/a.gif.mask/0003.png")
    (row,) = segment(".", "png")
    assert len([*Path(row["output"]).iterdir()]) == 12 and row["output"] == "out/a.gif (2).mask"
    frames, masks = drawn_masks(sample := returned("3"))
    assert frames.tolist() == [2] and (masks[0] == (LABELS[0] == 2)).all()
    assert len(read_masks(sample)) == 12 and digest(sample) != before
