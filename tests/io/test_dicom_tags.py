"""What DICOM's tags say of a picture's scale and content."""

import pytest
from pydicom import Dataset, examples

from cardio_dl.io import dicom_tags


def tagged(**tags):
    dataset = Dataset()
    dataset.update({"Modality": "US", "Rows": 400, "Columns": 600} | tags)
    return dataset


def regions(*each):
    """From (spatial format, data type, left, right)."""
    names = ["RegionSpatialFormat", "RegionDataType", "RegionLocationMinX0", "RegionLocationMaxX1"]
    scale = {"PhysicalUnitsXDirection": 3, "PhysicalDeltaX": 0.04, "PhysicalDeltaY": 0.05}
    return {"SequenceOfUltrasoundRegions": [tagged(**dict(zip(names, r)), **scale) for r in each]}


@pytest.mark.parametrize(
    ("tags", "shown"),
    [
        ({}, None),
        (regions((1, 1, 0, 599), (4, 10, 0, 599)), None),
        (regions((1, 1, 0, 599), (1, 2, 200, 400)), "colour"),
        (regions((1, 1, 200, 400), (2, 1, 0, 599)), "m_mode"),
        (regions((1, 1, 200, 400), (3, 3, 0, 599)), "spectral"),
        (regions((1, 1, 0, 299), (1, 1, 300, 599)), "split"),
        (regions((1, 1, 0, 599), (1, 1, 0, 599)), None),
        ({"UltrasoundColorDataPresent": 1}, "colour"),
        ({"UltrasoundColorDataPresent": 1} | regions((1, 1, 0, 599)), None),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "TTE", "0011"]}, "colour"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "TTE", "0001"]}, None),
        ({"ViewCodeSequence": [tagged(CodeMeaning="Apical four chamber")]}, "a4c"),
        ({"ViewCodeSequence": [tagged(CodeMeaning="Apical two chamber")]}, "a2c"),
        ({"ViewName": "Subcostal four chamber"}, "other"),
        ({"ViewName": "PLAX"}, "other"),
        ({"ViewName": "View 1"}, None),
    ],
)
def test_modes_and_views(tags, shown):
    assert dicom_tags.shown(tagged(**tags)) == shown


def test_a_pixel_has_a_size_only_if_its_calibration_fits_the_picture():
    assert dicom_tags.pixel_shape(tagged(**regions((1, 1, 0, 599)))) == pytest.approx((1.25, 0.4))
    assert dicom_tags.pixel_shape(tagged(PixelSpacing=[0.3, 0.6])) == (0.5, 0.6)
    assert dicom_tags.pixel_shape(tagged(PixelAspectRatio=[4, 2])) == (2, None)
    # This file was shrunk after it was calibrated.
    assert dicom_tags.pixel_shape(examples.ybr_color) == (1, None)
