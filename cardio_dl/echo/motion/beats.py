"""One beat of a recording, found without a trained model."""

from dataclasses import replace

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.echo.anatomy.recordings import cycle_frames
from cardio_dl.echo.motion.anchors import find_anchors, follow_anchors
from cardio_dl.echo.motion.cycle import find_beats
from cardio_dl.echo.motion.kinematics import long_axis
from cardio_dl.echo.motion.plausibility import check_moving
from cardio_dl.ultrasound.sector import Scan

# Time enough for a whole beat at any phase, and too little for much drift.
_SEARCHED_SECONDS = 3


def one_beat(
    sample: Sample, scan: Scan, anchors: np.ndarray | None = None
) -> tuple[Sample, np.ndarray]:
    """`sample` with its own cycle or its first whole beat, and the anchors at that cycle's start.

    Given `anchors` belong to the first frame of the sample's cycle, or of a clip without one.
    """
    check_moving(scan.frames[cycle_frames(sample, scan)])
    if sample.cycle is None:
        start = find_anchors(scan.frames[:1]) if anchors is None else anchors
        searched = scan.frames[: round(_SEARCHED_SECONDS * (scan.fps or 30)) + 1]
        path = follow_anchors(searched, start)
        length = np.linalg.norm(long_axis(path), axis=-1)
        beat = find_beats(length)[0]
        # A beat that runs to the end of the clip may take in the start of the next.
        last = beat.end_systole + int(length[beat.end_systole : beat.last + 1].argmax())
        sample = replace(sample, cycle=(beat.end_diastole, last))
        anchors = None if anchors is None else path[beat.end_diastole]
    frames = scan.frames[cycle_frames(sample, scan)]
    return sample, find_anchors(frames) if anchors is None else anchors
