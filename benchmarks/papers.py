"""Active Polynomials, beside scikit-image."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from skimage.segmentation import chan_vese

from benchmarks.harness import Timing, compare
from cardio_dl.echo.datasets import hmcqu
from cardio_dl.echo.motion.anchors import find_anchors
from cardio_dl.echo.motion.polynomials import trace
from cardio_dl.io.clips import read_clip
from cardio_dl.ultrasound.sector import cut_scan


def active_polynomials(data: Path) -> Timing:
    """Ours does all its stages on every frame of a beat; scikit-image is timed on one of them."""
    sample = hmcqu.load(data / "hmcqu").samples[0]
    first, last = sample.cycle
    frames = read_clip(sample.path).frames[first : last + 1]

    def ours() -> None:
        scan = cut_scan(frames, None)
        trace(scan.frames, find_anchors(scan.frames))

    return compare(
        work=f"Active Polynomials on a whole beat of {len(frames)} frames, anchors included",
        beside="scikit-image Chan-Vese on ONE whole frame, 300 iterations",
        ours=ours,
        theirs=partial(chan_vese, frames[0] / 255, max_num_iter=300, tol=0),
        target=100 / len(frames),
        repeats=1,
    )


def cases(data: Path) -> Iterator[Timing]:
    yield active_polynomials(data)
