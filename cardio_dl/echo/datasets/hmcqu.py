"""HMC-QU in its published layout: a workbook for each view, videos, and A4C wall masks."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cardio_dl.cohorts.cells import SEGMENT_COLUMNS, at_row, plain, read_cycle, read_infarcted
from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import SEGMENTS, View
from cardio_dl.core.folders import list_files
from cardio_dl.errors import InputError
from cardio_dl.io.tables import column_name, read_grid

CREDIT = (
    "HMC-QU (Degerli, Kiranyaz et al.), labelled by cardiologists of Hamad Medical Corporation. "
    "CC BY-NC-SA 3.0 IGO."
)
MASK_FOLDER = "LV Ground-truth Segmentation Masks"
# Patients whose masks are the same, wholly or in part.
_PAIRS = (("ES00072", "ES000196"), ("ES00080", "ES000178"))
# The workbook's tick is a `ü` in the Wingdings font.
_TICKS = {"ü", "✓", "✔", "1", "yes", "true", "available"}

log = logging.getLogger(__name__)


def load(root: Path, masks: bool = True) -> Cohort:
    """A sample for each recording, labelled MI if any segment of its view is."""
    workbooks = _workbooks(root)
    files = [
        path
        for folder in sorted(root.iterdir())
        if plain(folder.name).startswith(("hmc", "a4c", "a2c", "lvground"))
        for path in list_files(folder, (".avi", ".mp4", ".mat"))
    ]
    found = {plain(path.name): path for path in files}
    samples = [s for view, book in workbooks.items() for s in _recordings(book, view, found, masks)]
    if not samples:
        raise InputError(
            f"{root} has HMC-QU's labels but no videos. The Kaggle download leaves them out: ask "
            f"the dataset's authors for them, and put them in {root / 'HMC-QU' / 'A4C'} and A2C."
        )
    for view in workbooks.keys() - {sample.view for sample in samples}:
        log.warning("%s has no %s videos, so that view is left out.", root, view.name)
    return Cohort("hmcqu", tuple(samples), credit=CREDIT)


def _workbooks(root: Path) -> dict[View, Path]:
    if not root.is_dir():
        raise InputError(f"{root} is a file. Set data.root to the unpacked folder with A4C.xlsx.")
    names = {plain(path.name): path for path in root.iterdir()}
    books = {v: names[n] for v in View for n in (f"{v}.csv", f"{v}.xlsx") if n in names}
    if books:
        return books
    remedy = "Set data.root to HMC-QU's folder; docs/datasets.md says where to get it."
    for nearby in (root.absolute().parent / "A4C.xlsx", *root.glob("*/A4C.xlsx")):
        if nearby.exists():
            remedy = f"Set data.root to {nearby.parent}, which has one."
    for archive in root.glob("*.zip"):
        remedy = f"Unpack {archive.name} first."
    raise InputError(f"{root} has no A4C.xlsx or A2C.xlsx. {remedy}")


def _rows(workbook: Path, view: View) -> Iterator[tuple[int, dict[str, str]]]:
    """Each recording's cells by column name. The header takes one row or two."""
    needed = ["echo", *(segment.key for segment in SEGMENTS[view])]
    needed += ["reference_frame", "end_of_cycle"]
    columns: dict[str, int] = {}
    for number, cells in read_grid(workbook, [*needed, *SEGMENT_COLUMNS]):
        names = [column_name(cell) for cell in cells]
        if "echo" in names or SEGMENT_COLUMNS.keys() & names or not columns.keys() >= {*needed}:
            for place, name in enumerate(names):
                key = SEGMENT_COLUMNS[name].key if name in SEGMENT_COLUMNS else name
                columns["mask" if re.search("mask|available", key) else key] = place
            continue
        row = {name: cells[place] if place < len(cells) else "" for name, place in columns.items()}
        is_note = sum(map(bool, cells)) == 1 and not re.search(r"(?i)[24]ch|ch[24]", row["echo"])
        if not is_note:
            yield number, row
    for name in needed:
        if name not in columns:
            shown = f"SEG{SEGMENT_COLUMNS[name].value}" if name in SEGMENT_COLUMNS else name
            raise InputError(f"{workbook} has no column {shown}. Restore its published header.")


def _recordings(
    workbook: Path, view: View, found: dict[str, Path], masks: bool
) -> Iterator[Sample]:
    """The samples of one view: none if it has no videos at all."""

    def video(row: dict[str, str]) -> Path | None:
        name = plain(row["echo"]).rstrip("*")
        return found.get(f"{name}.avi") or found.get(f"{name}.mp4")

    rows = list(_rows(workbook, view))
    # A star marks the HMC-QU-TAU extension, which is supplied apart and may be absent as a whole.
    supplied = {row["echo"].endswith("*") for _, row in rows if video(row)}
    seen: dict[Path, int] = {}
    for number, row in rows:
        if not supplied or (row["echo"].endswith("*") and True not in supplied):
            continue
        with at_row(workbook, number):
            if (path := video(row)) is None:
                expected = workbook.parent / "HMC-QU" / view.name / f"{row['echo'].rstrip('*')}.avi"
                raise InputError(f"{expected} is missing. Put it there, or delete the row.")
            if seen.setdefault(path, number) != number:
                raise InputError(f"{path.stem} is also in row {seen[path]}. Delete one of them.")
            sample = _sample(path, view, row)
            if masks and (mask := found.get(plain(f"Mask_{path.stem}.mat"))):
                sample = replace(sample, mask=mask)
            elif masks and plain(row.get("mask", "")) in _TICKS:
                raise InputError(
                    f"{workbook.parent / MASK_FOLDER / f'Mask_{path.stem}.mat'} is missing. "
                    "Download it again, or do without masks by data.masks=false."
                )
        yield sample


def _sample(path: Path, view: View, row: dict[str, str]) -> Sample:
    segments = {
        segment.key: read_infarcted(row[segment.key], segment) for segment in SEGMENTS[view]
    }
    patient = re.split(r"(?i)(?:[\s_]+n)?[\s_]+(?:[24]ch|ch[24])", path.stem)[0].upper()
    return Sample(
        id=path.stem,
        patient=patient,
        path=path,
        label="mi" if any(segments.values()) else "non_mi",
        view=view.value,
        segments=segments,
        cycle=read_cycle(row["reference_frame"], row["end_of_cycle"]),
        group=next((pair[0] for pair in _PAIRS if patient in pair), None),
    )
