"""How far a model's verdicts move when a clip is saved another way, and how well it times beats.

python -m benchmarks.echo_fidelity DATA [MODEL]    DATA holds hmcqu/ and clips/
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pydicom

from benchmarks.clips import write_video
from cardio_dl import api
from cardio_dl.cohorts.cohort import Sample
from cardio_dl.core.model_folder import Model
from cardio_dl.core.parallel import parallel_map
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.io.clips import read_clip

CUT = 3


def _scaled(frames: np.ndarray, factor: float) -> np.ndarray:
    how = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return np.stack([cv2.resize(f, None, fx=factor, fy=factor, interpolation=how) for f in frames])


def write_dicom(path: Path, frames: np.ndarray) -> Path:
    cine = pydicom.Dataset()
    cine.SOPClassUID = pydicom.uid.UltrasoundMultiFrameImageStorage
    cine.Modality, cine.FrameTime = "US", "66.667"
    cine.set_pixel_data(frames.copy(), "MONOCHROME2", 8)
    cine.save_as(path, enforce_file_format=True)
    return path


def _video(
    change: Callable[[np.ndarray], np.ndarray], quality: int = 18, fps: int = 15
) -> Callable[..., Path]:
    return lambda path, frames: write_video(path.with_suffix(".mp4"), change(frames), fps, quality)


def interlaced(frames: np.ndarray) -> np.ndarray:
    """Each two frames woven into one, as its two fields."""
    woven = frames[: len(frames) // 2 * 2 : 2].copy()
    woven[:, 1::2] = frames[1::2, 1::2]
    return woven


CHANGES: dict[str, Callable[[Path, np.ndarray], Path]] = {
    "resized to 0.6": _video(lambda frames: _scaled(frames, 0.6)),
    "resized to 1.5": _video(lambda frames: _scaled(frames, 1.5)),
    "padded": _video(lambda frames: np.pad(frames, ((0, 0), (120, 40), (30, 260)))),
    "tinted": _video(lambda frames: (frames[..., None] * (0.55, 0.8, 1)).astype(np.uint8)),
    "recompressed (CRF 30)": _video(lambda frames: frames, 30),
    "started mid-beat": _video(lambda frames: frames[CUT:]),
    "looped three times": _video(lambda frames: np.concatenate([frames] * 3)),
    "saved as DICOM": write_dicom,
    "tagged 50 fps": _video(lambda frames: frames, fps=50),
    "repeated to 25 fps": _video(lambda f: f[np.arange(len(f) * 5 // 3) * 3 // 5], fps=25),
    "frozen midway": _video(lambda f: np.insert(f, [len(f) // 2] * 20, f[len(f) // 2], 0)),
    "opened on a black frame": _video(lambda frames: np.insert(frames, 0, 0, 0)),
    "interlaced": _video(interlaced, fps=8),
    "mirrored": _video(lambda frames: frames[..., ::-1]),
    "turned by 180 degrees": _video(lambda frames: frames[:, ::-1, ::-1]),
}


def changed_rows(samples: list[Sample], change: str, model: Model) -> list[dict]:
    def save(sample: Sample) -> Path:
        return CHANGES[change](Path(scratch, sample.id), read_clip(sample.path).frames)

    with tempfile.TemporaryDirectory() as scratch:
        return api.predict(list(parallel_map(save, samples)), model=model)


def timed_well(samples: list[Sample], rows: list[dict], cut: int = 0) -> float:
    """The share of clips whose first end-diastole is within a frame of an end of their cycle.

    Only a cycle that opens the clip says where its first end-diastole is, so others are left out.
    """
    return float(
        np.mean(
            [
                abs(row.get("end_diastole", np.inf) - 1 + cut - sample.cycle[bool(cut)]) <= 1
                for sample, row in zip(samples, rows)
                if sample.cycle and sample.cycle[0] < CUT
            ]
        )
    )


def main(data: Path, name: str = "echo-mi") -> None:
    model, samples = api.load_model(name), list(hmcqu.load(data / "hmcqu"))
    plain = api.predict([sample.path for sample in samples], model=model)
    print(f"verdicts: {sum(row['status'] == 'ok' for row in plain)} of {len(plain)}")
    print(f"end-diastole within a frame: {timed_well(samples, plain):.3f}")
    cycles = np.array([np.ptp(sample.cycle) for sample in samples])
    periods = np.array([60 * 15 / row.get("heart_rate", np.nan) for row in plain])
    print(f"rate within 10% of the workbook's: {np.mean(abs(cycles / periods - 1) <= 0.1):.3f}")
    print(f"period within a frame of the workbook's: {np.mean(abs(cycles - periods) <= 1):.3f}")
    samples, plain = samples[::4], plain[::4]
    for change in CHANGES:
        rows = changed_rows(samples, change, model)
        moves = [
            abs(a["p_mi"] - b["p_mi"]) for a, b in zip(plain, rows) if a["label"] and b["label"]
        ]
        print(f"{change}: {len(moves)} verdicts, mean change {np.mean(moves):.3f}")
        if change == "started mid-beat":
            print(f"  end-diastole within a frame: {timed_well(samples, rows, CUT):.3f}")
    first = next(row for row in plain if "ES0001 _4CH_1" in row["file"])
    clips = [data / "clips" / "apical", data / "clips" / "not-apical"]
    for row in (first, *api.predict(clips, model=model)):
        print(Path(row["file"]).name, row["status"], row["p_mi"] or row["reason"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
