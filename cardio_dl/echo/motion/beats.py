"""One beat of a recording, found without a trained model."""

from dataclasses import replace

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.echo.anatomy.plausibility import check_moving
from cardio_dl.echo.anatomy.recordings import cycle_frames
from cardio_dl.echo.motion.anchors import find_anchors, first_beat
from cardio_dl.ultrasound.sector import Scan


def one_beat(
    sample: Sample, scan: Scan, anchors: np.ndarray | None = None
) -> tuple[Sample, np.ndarray]:
    """`sample` with its cycle filled in, and the anchors in that cycle's first frame.

    Given `anchors` belong to the first frame of the sample's cycle, or of a clip without one.
    """
    check_moving(scan.frames[cycle_frames(sample, scan)])
    if sample.cycle is None:
        start = find_anchors(scan.frames[:1]) if anchors is None else anchors
        first, last, carried = first_beat(scan.frames, scan.fps, start)
        sample, anchors = replace(sample, cycle=(first, last)), None if anchors is None else carried
    frames = scan.frames[cycle_frames(sample, scan)]
    return sample, find_anchors(frames) if anchors is None else anchors
