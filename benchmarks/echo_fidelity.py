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
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.io.clips import read_clip

CUT = 3


def _scaled(frames: np.ndarray, factor: float) -> np.ndarray:
    how = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return np.stack([cv2.resize(f, None, fx=factor, fy=factor, interpolation=how) for f in frames])


def _write_dicom(path: Path, frames: np.ndarray) -> Path:
    cine = pydicom.Dataset()
    cine.SOPClassUID = pydicom.uid.UltrasoundMultiFrameImageStorage
    cine.Modality, cine.FrameTime = "US", "66.667"
    cine.set_pixel_data(frames, "MONOCHROME2", 8)
    cine.save_as(path, enforce_file_format=True)
    return path


def _video(change: Callable[[np.ndarray], np.ndarray], quality: int = 18) -> Callable[..., Path]:
    return lambda path, frames: write_video(path.with_suffix(".mp4"), change(frames), 15, quality)


CHANGES: dict[str, Callable[[Path, np.ndarray], Path]] = {
    "resized to 0.6": _video(lambda frames: _scaled(frames, 0.6)),
    "resized to 1.5": _video(lambda frames: _scaled(frames, 1.5)),
    "padded": _video(lambda frames: np.pad(frames, ((0, 0), (120, 40), (30, 260)))),
    "tinted": _video(lambda frames: (frames[..., None] * (0.55, 0.8, 1)).astype(np.uint8)),
    "recompressed (CRF 30)": _video(lambda frames: frames, 30),
    "started mid-beat": _video(lambda frames: frames[CUT:]),
    "looped three times": _video(lambda frames: np.concatenate([frames] * 3)),
    "saved as DICOM": _write_dicom,
}


def changed_rows(samples: list[Sample], change: str, model: Model) -> list[dict]:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [
            CHANGES[change](Path(scratch, str(number)), read_clip(sample.path).frames)
            for number, sample in enumerate(samples)
        ]
        return api.predict(paths, model=model)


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
