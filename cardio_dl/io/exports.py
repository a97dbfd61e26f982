"""What DICOM headers say of an export's files: their study, and which are frames of one cine."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from cardio_dl.core.storage import digest
from cardio_dl.errors import InputError, decoding

_SHARED = ("SeriesInstanceUID", "Rows", "Columns", "AcquisitionNumber", "FrameTime")
_FEWEST_FRAMES, _LEAST_FPS = 5, 5
# Stills are taken seconds apart. Some clocks count whole seconds, so frames can seem 1 s apart.
_LONGEST_GAP = 1.0


class FrameFiles(Path):
    """The first file of a cine or mask that has a file for each frame. It stands for them all."""

    def __init__(self, files: Sequence[Path], fps: float | None = None) -> None:
        super().__init__(files[0])
        self.files, self.fps = files, fps

    def with_segments(self, *segments: object) -> Path:  # type: ignore[override]
        return Path(*map(str, segments))

    def __reduce__(self) -> tuple[type, tuple]:
        return FrameFiles, (self.files, self.fps)

    def fingerprint(self) -> str:
        return digest([[file.name, file] for file in self.files])


@dataclass(frozen=True)
class Header:
    # Digests of the study's UID and of the patient's id, or "".
    study: str = ""
    patient: str = ""
    # A structured report, a presentation state, an index: anything without a picture or a signal.
    is_note: bool = False
    # For a single frame: what the frames of one cine share, its instance number and its time.
    series: tuple[str, ...] = ()
    number: int = 0
    seconds: float | None = None
    fps: float | None = None
    # The text of the tags that were asked for, which can name the patient.
    tags: dict[str, str] = field(default_factory=dict, repr=False)


def read_header(path: Path, keywords: Sequence[str] = ()) -> Header:
    """Of a DICOM file. That of a damaged one is empty: its reader gives the error."""
    import pydicom

    from cardio_dl.io import dicom_tags

    with suppress(InputError), decoding(path, "DICOM", ""):
        tags = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        kind = tags.file_meta.get("MediaStorageSOPClassUID") or tags.get("SOPClassUID")
        content = ("Rows", "WaveformSequence", "EncapsulatedDocument")
        shown = not kind or "Image" in kind.name or any(name in tags for name in content)
        names = map(tags.get, ("StudyInstanceUID", "PatientID"))
        study, patient = (digest(name)[:10] if name else "" for name in names)
        asked = {name: str(tags[name].value) for name in keywords if tags.get(name) is not None}
        header = Header(study, patient, not shown, tags=asked)
        series, number = tuple(str(tags.get(name)) for name in _SHARED), tags.get("InstanceNumber")
        if number is None or not tags.get(_SHARED[0]) or int(tags.get("NumberOfFrames") or 1) > 1:
            return header
        seconds, fps = dicom_tags.taken_at(tags), dicom_tags.frame_rate(tags)
        return replace(header, series=series, number=int(number), seconds=seconds, fps=fps)
    return Header()


def split_cines(headers: Iterable[tuple[Path, Header]]) -> list[FrameFiles]:
    """Runs of single frames in one folder and series, with consecutive numbers and a frame rate."""
    series = defaultdict(list)
    for path, header in headers:
        if header.series:
            series[path.parent, header.series].append((header, path))
    cines = []
    for frames in series.values():
        frames.sort(key=lambda frame: frame[0].number)
        breaks = [k for k, (a, b) in enumerate(pairwise(frames), 1) if not _follows(a[0], b[0])]
        for start, end in pairwise([0, *breaks, len(frames)]):
            run, files = zip(*frames[start:end])
            span = (run[-1].seconds or 0) - (run[0].seconds or 0)
            timed = (len(run) - 1) / span if len(run) / _LEAST_FPS > span > 0 else None
            if len(run) >= _FEWEST_FRAMES and (fps := run[0].fps or timed):
                cines.append(FrameFiles(files, fps))
    return cines


def _follows(one: Header, other: Header) -> bool:
    gap = (other.seconds or 0) - (one.seconds or 0)
    return other.number == one.number + 1 and 0 <= gap <= _LONGEST_GAP
