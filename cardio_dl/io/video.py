"""Video and GIF, through PyAV."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from cardio_dl.core.parallel import cores
from cardio_dl.errors import InputError
from cardio_dl.io.frames import (
    MAX_FRAME_PIXELS,
    Clip,
    allocate,
    as_asked,
    check_size,
    mean_interval,
    spread,
)

# Containers that hold their own pictures. A playlist could name other files, or a server.
_OPTIONS = {
    "format_whitelist": "avi,mov,gif,matroska,asf,mpeg,mpegts,mpegvideo,h264,hevc,flv,ogg",
    "protocol_whitelist": "file",
    "max_pixels": str(MAX_FRAME_PIXELS),
}
# Formats whose first plane is 8-bit luma, which needs no colour conversion.
_PLANAR = {f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (411, 420, 422, 440, 444)}


def read(path: Path, color: bool, content: bytes | None = None, previews: int = 0) -> Clip:
    """Decode the file, or `content` that was taken out of it."""
    with _opened(path, content) as (container, stream):
        packets = _packets(path, container, stream)
        fps = _rate(
            stream, [p.dts if p.pts is None else p.pts for p in packets if not p.is_discard]
        )
        wanted, kept = spread(sum(not p.is_discard for p in packets), previews), []
        codec = stream.codec_context
        frames = allocate(len(packets), codec.height, codec.width, color)
        # Where frames are stored out of order, threads lose the mark on a damaged one at random.
        codec.thread_count, codec.thread_type = 1 if codec.has_b_frames else cores(), "FRAME"
        reformatter, in_colour, matrix = VideoReformatter(), VideoReformatter(), None
        count = 0
        for frame in _decoded(stream, packets):
            if frame.is_corrupt:
                raise ValueError(f"frame {count + 1} is corrupt")
            if not count:
                matrix = frame.side_data.get("DISPLAYMATRIX")
            if (frame.height, frame.width) != frames.shape[1:3]:
                raise ValueError("its frames change size")
            frames[count] = _pixels(frame, color, reformatter)
            if count in wanted:
                kept.append(_pixels(frame, True, in_colour))
            count += 1
        if not count:
            raise ValueError("no frame could be decoded")
        aspect = float(1 / (stream.sample_aspect_ratio or 1))
        clip = Clip(frames[:count], fps, aspect, previews=np.stack(kept) if kept else None)
    return clip if matrix is None else _upright(clip, np.frombuffer(bytes(matrix), np.int32))


@contextmanager
def _opened(path: Path, content: bytes | None) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    source = BytesIO(content) if content else str(path.absolute())
    with av.open(source, "r", options=_OPTIONS) as container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream):
            raise InputError(f"{path} holds no pictures. Export the clip as video or DICOM.")
        if not stream.codec_context:
            raise InputError(f"{path} uses an unknown codec. Export the clip as H.264 or DICOM.")
        if not stream.codec_context.width:
            raise InputError(
                f"{path} is damaged, or its frames are past the limit of {MAX_FRAME_PIXELS:,} "
                "pixels. Export it again, smaller if need be."
            )
        yield container, stream


def _decoded(stream: av.VideoStream, packets: deque[av.Packet]) -> Iterator[av.VideoFrame]:
    """Each packet is let go once it is decoded."""
    while packets:
        yield from stream.decode(packets.popleft())
    yield from stream.decode(None)


def _packets(path: Path, container: InputContainer, stream: av.VideoStream) -> deque[av.Packet]:
    """The stored frames. A long or truncated clip is refused here, before any is decoded."""
    packets: deque[av.Packet] = deque()
    height, width = stream.codec_context.height, stream.codec_context.width
    played = 0
    # Where the last packet of any stream ends, in seconds.
    end = 0.0
    for packet in container.demux():
        if packet.size and packet.time_base:
            ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
            end = max(end, ticks * float(packet.time_base))
        if packet.size and packet.stream is stream:
            packets.append(packet)
            played += 0 if packet.is_discard else packet.duration or 0
            if packet.is_corrupt:
                raise ValueError(f"it breaks off in frame {len(packets)}")
            check_size(path, len(packets), height, width)
    interval = float(1 / (stream.guessed_rate or 1))
    match container.format.name.split(",")[0]:
        case "avi":
            # Its header counts ticks of the clock, and a repeated frame has no packet.
            whole = end + 1.5 * interval >= stream.frames * (stream.time_base or 0)
        case "matroska":
            whole = end + 1.5 * interval >= (container.duration or 0) / av.time_base
        case "gif":
            whole = b"\0;" in path.read_bytes()[-64:]
        case _:
            # A player that trims a movie marks what to play, and leaves every frame in the header.
            missing = ((stream.duration or 0) - played) * (stream.time_base or 0)
            whole = len(packets) >= stream.frames or missing < 1.5 * interval
    if not whole:
        raise ValueError(f"it breaks off after frame {len(packets)}")
    return packets


def _pixels(frame: av.VideoFrame, color: bool, reformatter: VideoReformatter) -> np.ndarray:
    if color or frame.format.name not in _PLANAR:
        return as_asked(reformatter.reformat(frame, format="rgb24").to_ndarray(), color)
    # Whatever matrix the file names, its luma is only brought to the full range.
    luma = reformatter.reformat(frame, format="gray", src_colorspace="ITU601", threads=1)
    return luma.to_ndarray()


def _rate(stream: av.VideoStream, times: list[int | None]) -> float | None:
    """The declared rate where the timestamps bear it out, or else their mean rate."""
    if len(times) < 2:
        return None
    declared = float(stream.guessed_rate or 0)
    known = [time for time in times if time is not None]
    if len(set(known)) < len(times) or not stream.time_base:
        return declared or None
    measured = 1 / (mean_interval(np.diff(sorted(known))) * stream.time_base)
    return declared if abs(declared / measured - 1) < 0.02 else measured


def _upright(clip: Clip, matrix: np.ndarray) -> Clip:
    """Turn and mirror as a player does: x' = a x + c y, y' = b x + d y."""
    a, b, _, c, d = matrix[:5].tolist()
    if sideways := abs(b) > abs(a):
        a, d = c, b

    def turned(frames: np.ndarray) -> np.ndarray:
        frames = frames.swapaxes(1, 2) if sideways else frames
        return np.ascontiguousarray(frames[:, :: -1 if d < 0 else 1, :: -1 if a < 0 else 1])

    return replace(
        clip,
        frames=turned(clip.frames),
        aspect=1 / clip.aspect if sideways else clip.aspect,
        previews=None if clip.previews is None else turned(clip.previews),
    )
