"""What a DICOM file says of its pictures: their timing, their scale and what they show."""

import re

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DT, TM

# Of the US Region Calibration module (PS3.3 C.8.5.5): a unit, spatial formats and data types.
_CENTIMETRES = 3
_TWO_DIMENSIONAL, _FORMATS = 1, {2: "m_mode", 3: "spectral"}
_TISSUE, _COLOUR_FLOW = 1, 2
# Bits of Image Type's fourth value (C.8.5.6.1.1).
_MODES = {"m_mode": 0x22, "spectral": 0x0C, "colour": 0x110}
# The first that matches a view's name holds.
_VIEWS = {
    "other": r"sternal|subcostal|subxi|(long|short).axis|p[ls]ax|\ba[35]c|(three|five|[35]).?ch",
    "a4c": r"\ba4c|(four|4).?ch",
    "a2c": r"\ba2c|(two|2).?ch",
}


def frame_rate(dataset: Dataset) -> float | None:
    """Frames per second as acquired. The rates meant for playback are a last resort."""
    # The vector holds the milliseconds since the frame before, so it starts with 0.
    vector = np.array(dataset.get("FrameTimeVector") or [], float, ndmin=1)[1:]
    nominal = float(dataset.get("FrameTime") or 0)
    if interval := vector.mean() if vector.any() else nominal or _group_interval(dataset):
        return float(1000 / interval)
    return float(dataset.get("CineRate") or dataset.get("RecommendedDisplayFrameRate") or 0) or None


def _group_interval(dataset: Dataset) -> float:
    """Milliseconds between frames by their Frame Content macros (C.7.6.16.2.2), or 0."""
    groups = dataset.get("PerFrameFunctionalGroupsSequence") or []
    frames = [frame for group in groups for frame in group.get("FrameContentSequence") or []]
    for name in ("FrameReferenceDateTime", "FrameAcquisitionDateTime"):
        # Times in whole seconds, or one time for all, say nothing of the rate.
        if len({frame.get(name) for frame in frames} - {None, ""}) == len(frames) > 1:
            span = DT(frames[-1].get(name)) - DT(frames[0].get(name))
            return 1000 * abs(span.total_seconds()) / (len(frames) - 1)
    return float(np.mean([frame.get("FrameAcquisitionDuration") or 0 for frame in frames] or 0))


def taken_at(dataset: Dataset) -> float | None:
    """A picture's time of day in seconds."""
    stamps = (dataset.get(name) or "" for name in ("ContentTime", "AcquisitionTime"))
    if not (time := next((TM(s) for s in stamps if re.fullmatch(r"\d{6}(\.\d+)?", s)), None)):
        return None
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6


def pixel_shape(dataset: Dataset) -> tuple[float, float | None]:
    """A pixel's height over its width, and its width in millimetres if that is known."""
    sizes = [
        # A region that overruns the picture was calibrated before the picture was shrunk.
        ((r.get("PhysicalDeltaY"), r.get("PhysicalDeltaX")), 10 * _fits(r, dataset))
        for r in dataset.get("SequenceOfUltrasoundRegions") or []
        if r.get("RegionSpatialFormat") == _TWO_DIMENSIONAL
        and r.get("PhysicalUnitsXDirection") == _CENTIMETRES
    ]
    sizes += [(dataset.get("PixelSpacing"), 1), (dataset.get("PixelAspectRatio"), 0)]
    for size, millimetres in sizes:
        if len(pair := np.abs(np.array(size, float, ndmin=1))) == 2 and all(pair > 0):
            return float(pair[0] / pair[1]), float(pair[1] * millimetres) or None
    return 1.0, None


def _fits(region: Dataset, dataset: Dataset) -> bool:
    right, bottom = (region.get(f"RegionLocationMax{axis}1") or 0 for axis in "XY")
    return right <= 1.02 * dataset.Columns and bottom <= 1.02 * dataset.Rows


def shown(dataset: Dataset) -> str | None:
    """`Clip.tagged`: a mode other than plain B-mode or, failing that, the view."""
    regions = [
        (r.get("RegionSpatialFormat"), r.get("RegionDataType"), r)
        for r in dataset.get("SequenceOfUltrasoundRegions") or []
    ]
    found = [_FORMATS[spatial] for spatial, _, _ in regions if spatial in _FORMATS]
    kind = np.array(dataset.get("ImageType") or [], str, ndmin=1)[3:4]
    if dataset.get("Modality") == "US" and re.fullmatch("[0-9A-F]{4}", bits := "".join(kind)):
        found += [mode for mode, mask in _MODES.items() if int(bits, 16) & mask]
    # Some scanners set the colour tag for a tint, so regions overrule it.
    if any(data == _COLOUR_FLOW for _, data, _ in regions) or (
        not regions and dataset.get("UltrasoundColorDataPresent") == 1
    ):
        found.append("colour")
    spans = [
        (r.get("RegionLocationMinX0") or 0, r.get("RegionLocationMaxX1") or 0)
        for spatial, data, r in regions
        if (spatial, data) == (_TWO_DIMENSIONAL, _TISSUE)
    ]
    if any(left < right <= other for left, right in spans for other, _ in spans):
        found.append("split")
    names = [code.get("CodeMeaning") for code in dataset.get("ViewCodeSequence") or []]
    name = " ".join(map(str, filter(None, [*names, dataset.get("ViewName")])))
    found += [view for view, pattern in _VIEWS.items() if re.search(pattern, name, re.I)]
    return next(iter(found), None)
