"""The motion features of Degerli et al.: Active Polynomials, and displacement over the gap."""

import re
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.core.cache import cache
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.echo.anatomy.contour import APEX, trace_wall
from cardio_dl.echo.anatomy.masks import drawn_masks
from cardio_dl.echo.anatomy.recordings import check_recordings, cycle_frames
from cardio_dl.echo.anatomy.segmenter import Segmenter
from cardio_dl.echo.anatomy.walls import masks_in_scan
from cardio_dl.echo.motion import kinematics
from cardio_dl.echo.motion.anchors import follow_anchors
from cardio_dl.echo.motion.beats import one_beat
from cardio_dl.echo.motion.displacement import measure_borders, wall_borders
from cardio_dl.echo.motion.polynomials import Stages, border_distance, trace
from cardio_dl.errors import InputError, Rejected, check_choice
from cardio_dl.ultrasound.scans import read_scan
from cardio_dl.ultrasound.sector import SCAN_SIZE, Scan

_ENDS_AND_APEX = [0, APEX, -1]


@dataclass(kw_only=True)
class ActivePolynomials(Pipeline):
    """Anchors in a cohort table always hold. For other samples, `anchors` says where they are from.

    `auto` finds them in the picture. `wall` takes them from the segmenter `wall`. `mask` takes them
    from the first drawn mask, in place of a person's three clicks, and is `auto` without one.
    """

    anchors: str = "auto"
    wall: Segmenter | None = None

    def __post_init__(self) -> None:
        check_choice("anchors", self.anchors, ("auto", "mask", "wall"))
        if self.anchors != "wall":
            self.wall = None

    def check(self, cohort: Cohort) -> None:
        check_recordings(cohort)
        for sample in cohort.where(lambda sample: sample.extras.get("anchors")):
            _typed_anchors(sample, read_scan(sample.path))

    def _given(self, sample: Sample, scan: Scan) -> np.ndarray | None:
        if sample.extras.get("anchors"):
            return _typed_anchors(sample, scan)
        if self.wall:
            return wall_borders(self.wall, sample)[0, _ENDS_AND_APEX]
        if self.anchors == "mask" and sample.mask:
            if not (reference := _reference(sample, scan)):
                raise Rejected(
                    f"No mask in {sample.mask.name} shows a wall around a cavity, with the apex "
                    "on top, so it gives no anchors."
                )
            drawn, start = min(reference), cycle_frames(sample, scan)[0]
            backwards = scan.frames[start : drawn + 1][::-1]
            return follow_anchors(backwards, reference[drawn][_ENDS_AND_APEX])[-1]
        return None

    @cache
    def stages(self, sample: Sample) -> tuple[tuple[int, int] | None, Stages]:
        """The cycle that was traced, and each stage's lines in that cycle."""
        scan = read_scan(sample.path)
        beat, anchors = one_beat(sample, scan, self._given(sample, scan))
        return beat.cycle, trace(scan.frames[cycle_frames(beat, scan)], anchors)

    def predict(self, sample: Sample) -> Prediction:
        scan, (cycle, stages) = read_scan(sample.path), self.stages(sample)
        return measure_borders(replace(sample, cycle=cycle), scan, stages.borders, "peak_over_gap")

    def _compared(self, sample: Sample) -> tuple[np.ndarray, Stages, dict[int, np.ndarray]]:
        """The traced frames' indices, their stages, and reference borders by place among them."""
        scan, (cycle, stages) = read_scan(sample.path), self.stages(sample)
        frames = cycle_frames(replace(sample, cycle=cycle), scan)
        drawn = _reference(sample, scan) if sample.mask else {}
        return frames, stages, {at: drawn[n] for at, n in enumerate(frames) if n in drawn}

    def score(self, sample: Sample, prediction: Prediction) -> dict[str, float]:
        """`border_error`: the mean distance to the reference endocardium, in ventricle lengths."""
        _, stages, reference = self._compared(sample)
        if not reference:
            return {}
        ours, theirs = stages.borders[[*reference]], np.stack([*reference.values()])
        length = np.linalg.norm(kinematics.long_axis(theirs[0]))
        return {"border_error": float(border_distance(ours, theirs) / length)}

    def overlay(self, sample: Sample, prediction: Prediction) -> np.ndarray:
        """Diastole and systole: border orange, ridges green, anchors red, reference blue."""
        frames, stages, reference = self._compared(sample)
        scan, panels = read_scan(sample.path), []
        for phase in (0, int(kinematics.cavity_volume(stages.borders).argmin())):
            # People place a phase a frame or two from ours, and theirs has a reference to show.
            at = next((phase + n for n in (0, -1, 1, -2, 2) if phase + n in reference), phase)
            panel = cv2.cvtColor(scan.frames[frames[at]], cv2.COLOR_GRAY2RGB)
            lines = reference.get(at), stages.ridges[at], stages.borders[at]
            for line, colour in zip(lines, [(70, 170, 255), (60, 170, 90), (255, 160, 40)]):
                if line is not None:
                    fine = (16 * line).astype(np.int32)
                    cv2.polylines(panel, [fine], False, colour, 1, cv2.LINE_AA, shift=4)
            for anchor in stages.anchors[at].round().astype(int).tolist():
                cv2.circle(panel, anchor, 2, (255, 60, 60), cv2.FILLED, cv2.LINE_AA)
            panels.append(panel[:, SCAN_SIZE // 8 : -SCAN_SIZE // 16])
        return np.hstack(panels)


def _reference(sample: Sample, scan: Scan) -> dict[int, np.ndarray]:
    """The endocardium in each drawn mask that shows one, by the index of its frame."""
    drawn, masks = drawn_masks(sample)
    walls = map(trace_wall, masks_in_scan(masks, scan) / 255)
    frames = cycle_frames(sample, scan)[drawn].tolist()
    return {frame: wall.inner for frame, wall in zip(frames, walls) if wall}


def _typed_anchors(sample: Sample, scan: Scan) -> np.ndarray:
    """A table's `anchors` cell, in the scan's pixels. The three points may come in any order."""
    text = str(sample.extras["anchors"])
    numbers = np.array(re.findall(r"-?\d+(?:\.\d+)?", text), float)
    height, width = scan.source_shape
    if len(numbers) == 6:
        points = numbers.reshape(3, 2)
        apex, *hinges = points[points[:, 1].argsort()]
        left, right = sorted(hinges, key=lambda hinge: hinge[0])
        to_scan = np.linalg.inv(scan.to_grid(scan.source_shape))[:2]
        anchors = cv2.transform(np.array([[left, apex, right]]), to_scan)[0]
        inside = ((points >= 0) & (points < (width, height))).all()
        spans = anchors[2, 0] - anchors[0, 0], anchors[::2, 1].min() - anchors[1, 1]
        if inside and min(spans) > 0.05 * SCAN_SIZE:
            return anchors
    raise InputError(
        f"The anchors {text!r} of {sample.path} do not mark a ventricle in its {width}x{height} "
        "frames. Give x and y in pixels for both mitral hinges and the apex above them, as in "
        "`270 290; 300 70; 390 285`."
    )
