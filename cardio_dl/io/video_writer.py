"""Phantoms are saved as compressed video, as real recordings are."""

from pathlib import Path

import av
import numpy as np


def write_video(path: Path, frames: np.ndarray, fps: int) -> None:
    """`frames` are uint8, grey (frames, height, width) or RGB (frames, height, width, 3)."""
    height, width = frames.shape[1:3]
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "mjpeg", fps, {"qmin": "3", "qmax": "3", "huffman": "default"}
        )
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt, codec.thread_count = height, width, "yuvj420p", 1
        for frame in frames:
            picture = av.VideoFrame.from_ndarray(frame, "gray" if frame.ndim == 2 else "rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
