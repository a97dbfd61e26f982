"""Recorded signals: WFDB records, DICOM waveforms, and tables with a column for each lead."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cardio_dl.errors import InputError, decoding
from cardio_dl.io.clips import file_format
from cardio_dl.io.tables import TABLE_SUFFIXES, column_name, read_grid

# Of a longer recording, only the start is read.
MOST_SECONDS = 60
_CHEST = [f"v{number}" for number in range(1, 7)]
_CLOCKS = {"seconds": 1, "time": 1, "time_s": 1, "ms": 1e-3, "time_ms": 1e-3}
_MILLIVOLTS = {"v": 1e3, "mv": 1, "uv": 1e-3, "\u00b5v": 1e-3, "\u03bcv": 1e-3, "nv": 1e-6}
_REMEDY = "Copy or export it again."


@dataclass(frozen=True)
class Waveform:
    """Each channel's samples in mV, by its `channel_name`. A missing sample is NaN."""

    channels: dict[str, np.ndarray]
    rate_hz: float


def channel_name(text: str) -> str:
    """`Lead I (Einthoven)`, `ECG I` and `I (mV)` are all `i`."""
    return re.sub(r"^((ecg|lead)_?)+|_(einthoven|mv)$", "", column_name(text))


def is_waveform(path: Path) -> bool:
    """A file that cannot be read is left to the reader that its name suggests."""
    suffix = path.suffix.lower()
    if suffix == ".hea" or (suffix in (".dat", ".mat") and path.with_suffix(".hea").is_file()):
        return True
    try:
        if suffix in TABLE_SUFFIXES:
            return _header(read_grid(path, _CHEST)) is not None
        return file_format(path) == "dicom" and "WaveformSequence" in _dicom(path)
    except InputError:
        return False


def read_waveform(path: Path) -> Waveform:
    if path.suffix.lower() in TABLE_SUFFIXES:
        return _read_table(path)
    with decoding(path, "a WFDB record or a DICOM waveform", _REMEDY):
        is_wfdb = path.suffix.lower() in (".hea", ".dat", ".mat")
        waveform = _read_wfdb(path) if is_wfdb else _read_dicom(path)
    if not waveform.rate_hz > 0:
        raise InputError(f"{path} gives no sampling rate. {_REMEDY}")
    return waveform


def _in_millivolts(path: Path, names: list[str], units: list[str], values: np.ndarray) -> dict:
    """Channels that are no voltage, such as a pressure, are left out."""
    found = {
        channel_name(name): own * _MILLIVOLTS[unit.lower()]
        for name, unit, own in zip(names, units, values.T)
        if unit.lower() in _MILLIVOLTS
    }
    if not found:
        raise InputError(f"{path} has no channel in volts, mV or uV. {_REMEDY}")
    return found


def _read_wfdb(path: Path) -> Waveform:
    import wfdb

    name = str(path.absolute().with_suffix(""))
    header = wfdb.read_header(name)
    for file in {signal.file_name for signal in getattr(header, "signals", ())}:
        if not path.with_name(file).is_file():
            raise InputError(f"{path} needs its signal file, {file}, beside it. Copy that too.")
    stop = min(header.n_frames or 0, int(MOST_SECONDS * header.fs)) or None
    record = wfdb.read_record(name, layout="uniform", stop=stop)
    names, units = zip(*((one.name or "", one.units) for one in record.metadata.signals))
    return Waveform(_in_millivolts(path, names, units, record.signals.values), header.fs)


def _dicom(path: Path):  # type: ignore[no-untyped-def]
    import pydicom

    with decoding(path, "a DICOM file", _REMEDY):
        return pydicom.dcmread(path, defer_size="64 KB", force=True)


def _read_dicom(path: Path) -> Waveform:
    """The group with most samples is the rhythm. Another often holds the machine's median beats."""
    dataset = _dicom(path)
    place, group = max(
        enumerate(dataset.WaveformSequence),
        key=lambda pair: pair[1].NumberOfWaveformChannels * pair[1].NumberOfWaveformSamples,
    )
    channels, rate = group.ChannelDefinitionSequence, float(group.SamplingFrequency)
    names = [one.ChannelSourceSequence[0].CodeMeaning for one in channels]
    units = [one.get("ChannelSensitivityUnitsSequence") for one in channels]
    values = dataset.waveform_array(place)[: int(MOST_SECONDS * rate)]
    stated = [unit[0].CodeValue if unit else "" for unit in units]
    return Waveform(_in_millivolts(path, names, stated, values), rate)


def _header(lines: list[tuple[int, list[str]]]) -> int | None:
    named = (set(_CHEST) <= set(map(channel_name, cells)) for _, cells in lines[:50])
    return next((place for place, found in enumerate(named) if found), None)


def _read_table(path: Path) -> Waveform:
    lines = read_grid(path, _CHEST)
    (_, header), *rows = lines[_header(lines) :]
    names = [channel_name(cell) for cell in header]
    if not (clock := next((name for name in _CLOCKS if name in names), None)):
        raise InputError(
            f"{path} does not say when its samples were taken. Add a column `seconds`."
        )
    values = np.full((len(rows), len(names)), np.nan)
    for target, (number, cells) in zip(values, rows):
        for place, (name, cell) in enumerate(zip(names, cells)):
            try:
                target[place] = (
                    cell.replace(",", ".") if name and cell not in ("", "NA") else np.nan
                )
            except ValueError:
                raise InputError(
                    f"{path}, row {number}: {cell!r} under {header[place]} is no number. Fix it."
                ) from None
    seconds = values[:, names.index(clock)] * _CLOCKS[clock]
    if len(rows) < 2 or not (np.diff(seconds) > 0).all():
        raise InputError(
            f"{path} needs a time in each row, later than the last. Correct `{clock}`."
        )
    # Rows that were left out are gaps. Times that were rounded are not.
    steps = np.diff(seconds)
    step = steps[steps < 1.9 * np.median(steps)].mean()
    places = np.rint((seconds - seconds[0]) / step)
    kept = (places * step < MOST_SECONDS) & (places < 4 * len(rows))
    filled = np.full((int(places[kept][-1]) + 1, len(names)), np.nan)
    filled[places[kept].astype(int)] = values[kept]
    return Waveform(dict(zip(names, filled.T)), 1 / step)
