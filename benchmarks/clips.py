"""An echo clip from file to verdict, beside a plain U-Net on every frame."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks import plain_unet
from benchmarks.harness import Timing, compare, python
from cardio_dl import api
from cardio_dl.core.model_folder import Model
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.io.clips import read_clip

BESIDE = "a plain U-Net on every frame"


def write_video(path: Path, frames: np.ndarray, fps: int, quality: int = 18) -> Path:
    """H.264 from grey or RGB frames. A larger `quality` number compresses harder."""
    height, width = (side // 2 * 2 for side in frames.shape[1:3])
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", fps, {"crf": str(quality), "preset": "veryfast"})
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = height, width, "yuv420p"
        for frame in frames[:, :height, :width]:
            layout = "gray" if frame.ndim == 2 else "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), format=layout)))
        container.mux(stream.encode())
    return path


def _resampled(beat: np.ndarray, fps: int, width: int, beats: int) -> np.ndarray:
    """A 15 fps beat repeated, at another rate and size. In-between frames are blends."""
    size = (width, round(width * beat.shape[1] / beat.shape[2]))
    beat = np.stack([cv2.resize(frame, size) for frame in beat])
    times = np.arange(round(beats * len(beat) * fps / 15)) * 15 / fps
    pairs = ((beat[int(t) % len(beat)], beat[int(t + 1) % len(beat)], t % 1) for t in times)
    return np.stack([cv2.addWeighted(a, 1 - share, b, share, 0) for a, b, share in pairs])


def _verdict(path: Path, model: Model) -> None:
    (row,) = api.predict(path, model=model)
    assert row["status"] == "ok", row


def cases(data: Path) -> Iterator[Timing]:
    model, unet = api.load_model("echo-mi"), plain_unet.network()
    sample = hmcqu.load(data / "hmcqu").samples[13]
    assert sample.cycle
    beat = read_clip(sample.path).frames[sample.cycle[0] : sample.cycle[1]]
    with tempfile.TemporaryDirectory() as scratch:
        clips = {"as published (MPEG-4, 15 fps, 636 px, 2 beats)": sample.path}
        for fps, width, beats in product((15, 50), (636, 1024), (2, 10)):
            path = Path(scratch, f"{fps}-{width}-{beats}.mp4")
            frames = _resampled(beat, fps, width, beats)
            clips[f"H.264, {fps} fps, {width} px, {beats} beats"] = write_video(path, frames, fps)
        for name, path in clips.items():
            yield compare(
                f"A clip to its verdict, warm: {name}",
                BESIDE,
                partial(_verdict, path, model),
                lambda path=path: plain_unet.segment(unet, plain_unet.read_frames(path)),
                target=20,
                repeats=3,
            )
        yield compare(
            "`cardio-dl predict` on that first clip, cold, with its report",
            f"{BESIDE}, as a script",
            partial(python, "-m", "cardio_dl", "predict", sample.path, "--out", f"{scratch}/out"),
            partial(python, "-m", "benchmarks.plain_unet", sample.path),
            target=15,
        )
