"""Our motion features: the tissue tracked through every whole beat of a bare clip."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardio_dl.data.cohort import Sample
from cardio_dl.data.memo import remember
from cardio_dl.data.scans import read_scan
from cardio_dl.data.views import view_of
from cardio_dl.echo import motion, plausibility
from cardio_dl.echo.contour import POINTS, Wall
from cardio_dl.echo.cycle import find_beats, r_wave
from cardio_dl.echo.measures import end_systole, measure_beat
from cardio_dl.echo.sector import Scan
from cardio_dl.echo.segments import SEGMENTS
from cardio_dl.echo.tracking import Tracker
from cardio_dl.echo.walls import WallMaps
from cardio_dl.errors import Rejected
from cardio_dl.pipelines.base import Prediction
from cardio_dl.pipelines.wall_features import WallFeatures

_CURVES = ("points", "beats", "displacement", "strain")


@dataclass(kw_only=True)
class Tracking(WallFeatures):
    """It finds the beats itself, and never reads a sample's cycle."""

    # Faster clips are thinned to about this many frames a second, so that what is measured does
    # not depend on the scanner's rate.
    rate: float = 15.0

    def predict(self, sample: Sample) -> Prediction:
        scan, view = read_scan(sample.path), view_of(sample)
        step = max(round((scan.fps or 0) / self.rate), 1)
        key = ["tracks", self.revision, self.wall.identity, step, sample.path]
        found = remember(key, lambda: self._tracked(scan, step))
        curves = [found.pop(f"curve_{name}") for name in _CURVES]
        measurements = {name: float(value) for name, value in found.items() if not value.ndim}
        for name, values in found.items():
            if values.ndim:
                measurements |= {
                    f"{name}_{s.key}": float(v) for s, v in zip(SEGMENTS[view], values)
                }
        fps = scan.fps and scan.fps / step
        return Prediction(
            {}, measurements, motion.WallMotion(view, scan.frames[::step], fps, *curves)
        )

    def _glance(self, scan: Scan) -> WallMaps:
        """The wall in the first, middle and last frame."""
        spread = np.linspace(0, len(scan.frames) - 1, 3).astype(int)
        return self.wall.walls(scan.frames[spread], self.wall.locate(scan))

    def _tracked(self, scan: Scan, step: int) -> dict[str, Any]:
        frames = scan.frames[::step]
        plausibility.check_moving(frames)
        glance = self._glance(replace(scan, frames=frames))
        if glance.sureness < plausibility.FAINT:
            mirrored = self._glance(replace(scan, frames=frames[..., ::-1].copy()))
            plausibility.check_unmirrored(glance, mirrored)
        box, near = glance.box, glance.around()
        tracker = Tracker(frames, near + near[2] * np.array([-0.02, 0, 0.06]))
        size = tracker.size(plausibility.apical_wall(glance, frames))
        try:
            beats = find_beats(size, tracker.likeness)
        except Rejected:
            # Flow can miss a very quick filling. Outlines cost more, but they do not drift.
            borders = motion.inner_borders(self.wall.walls(frames, box).maps / np.float32(255))
            size = np.log(motion.cavity_volume(borders))
            beats = find_beats(size, tracker.likeness)

        def wall_in(frame: int) -> Wall:
            return plausibility.found_wall(self.wall.walls(frames[[frame]], box))

        points = np.full((len(frames), POINTS, 2), np.nan)
        displacement, strain = np.full((2, len(frames), 6), np.nan)
        measured, marks, periods, reasons = [], [], [], []
        for beat in beats:
            try:
                full = wall_in(beat.end_diastole)
                track, drift = tracker.follow(full, beat)
                shortest = beat.steps[end_systole(track) % len(beat.steps)]
                values = measure_beat(track, full, wall_in(shortest))
            except Rejected as reason:
                reasons.append(reason)
                continue
            measured.append(values | {"drift": np.array(100 * drift)})
            marks.append((beat.end_diastole, beat.end_systole, beat.last))
            periods.append(len(beat.steps))
            own = slice(beat.end_diastole, beat.last + 1)
            track = track[: beat.last + 1 - beat.end_diastole]
            points[own], strain[own] = track, motion.strain(track)
            displacement[own] = motion.relative_displacement(track)
        if len(reasons) > len(measured):
            raise reasons[0]

        found: dict[str, Any] = {n: np.mean([m[n] for m in measured], 0) for n in measured[0]}
        plausibility.check_pumping(found["global_strain"], found["ejection_fraction"])
        found["beats"] = len(marks)
        rate = 60 * (scan.fps or np.nan) / step / np.median(periods)
        # A slow-motion export states a frame rate that is not the scanner's.
        found["heart_rate"] = rate if 25 <= rate <= 250 else np.nan
        # Counted from 1 in the file's own frames, as cohort tables count them.
        found["end_diastole"] = r_wave(size, beats[0]) * step + 1
        found["end_systole"] = beats[0].end_systole * step + 1
        curves = (points, np.array(marks), displacement, strain)
        return found | {f"curve_{name}": curve for name, curve in zip(_CURVES, curves)}
