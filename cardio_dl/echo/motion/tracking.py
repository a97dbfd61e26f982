"""Our motion features: the tissue tracked through every whole beat of a bare clip."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cardio_dl.cohorts.cohort import Sample
from cardio_dl.cohorts.segments import SEGMENTS
from cardio_dl.cohorts.views import view_of
from cardio_dl.core.cache import cache
from cardio_dl.core.pipeline import Pipeline, Prediction
from cardio_dl.echo.anatomy.contour import Wall
from cardio_dl.echo.anatomy.segmenter import Segmenter
from cardio_dl.echo.anatomy.walls import WallMaps
from cardio_dl.echo.motion import kinematics, measures, plausibility
from cardio_dl.echo.motion.cycle import Beat, find_beats, r_wave, without_held_end
from cardio_dl.echo.motion.flow import Tracker
from cardio_dl.errors import Rejected
from cardio_dl.ultrasound.scans import read_scan
from cardio_dl.ultrasound.sector import Scan


@dataclass(kw_only=True)
class Tracking(Pipeline):
    """It finds the beats itself, and never reads a sample's cycle."""

    wall: Segmenter
    # Faster clips are thinned to about this many frames a second, so that what is measured does
    # not depend on the scanner's rate.
    rate: float = 15.0

    def predict(self, sample: Sample) -> Prediction:
        found, curves = self._tracked(sample.path)
        scan, view = read_scan(sample.path, self.rate), view_of(sample)
        measurements = {name: float(value) for name, value in found.items() if not np.ndim(value)}
        measurements |= {
            f"{name}_{segment.key}": float(value)
            for name, values in found.items()
            if np.ndim(values)
            for segment, value in zip(SEGMENTS[view], values)
        }
        motion = kinematics.WallMotion(view, scan.frames[: len(curves[0])], scan.fps, *curves)
        return Prediction({}, measurements, motion)

    @cache
    def _tracked(self, path: Path) -> tuple[dict[str, Any], tuple[np.ndarray, ...]]:
        """The measurements, and the curves of a report."""
        plausibility.check_moving((scan := read_scan(path, self.rate)).frames)
        scan = replace(scan, frames=without_held_end(scan.frames))
        plausibility.check_moving(scan.frames)
        walls = self._sampled_walls(scan)
        if walls.confidence < plausibility.FAINT:
            mirrored = replace(scan, frames=scan.frames[..., ::-1].copy())
            plausibility.check_unmirrored(walls, self._sampled_walls(mirrored))
        wall, near = plausibility.apical_wall(walls, scan.frames), walls.around()
        tracker = Tracker(scan.frames, near + near[2] * np.array([-0.02, 0, 0.06]))
        size, beats = self._beats(tracker, wall, walls.box)
        tracks = self._tracks(tracker, beats, walls.box)
        found = measures.mean_over_beats(tracks, scan.fps)
        plausibility.check_pumping(found["global_strain"], found["ejection_fraction"])
        # Counted from 1 in the file's own frames, as cohort tables count them.
        found["end_diastole"] = r_wave(size, beats[0]) * scan.step + 1
        found["end_systole"] = beats[0].end_systole * scan.step + 1
        return found, measures.curves(tracks, len(scan.frames))

    def _sampled_walls(self, scan: Scan) -> WallMaps:
        """The wall in the first, middle and last frame."""
        spread = np.linspace(0, len(scan.frames) - 1, 3).astype(int)
        return self.wall.walls(scan.frames[spread], self.wall.locate(scan))

    def _beats(
        self, tracker: Tracker, wall: Wall, box: np.ndarray
    ) -> tuple[np.ndarray, list[Beat]]:
        """The cavity's size in each frame, and the beats that it shows."""
        size = tracker.size(wall)
        try:
            return size, find_beats(size, tracker.likeness)
        except Rejected:
            # Flow can miss a very quick filling. Outlines cost more, but they do not drift.
            maps = self.wall.walls(tracker.frames, box).maps
            borders = kinematics.inner_borders(maps / np.float32(255))
            size = np.log(kinematics.cavity_volume(borders))
            return size, find_beats(size, tracker.likeness)

    def _tracks(self, tracker: Tracker, beats: list[Beat], box: np.ndarray) -> list[measures.Track]:
        """The beats that can be followed, if they are at least half."""

        def wall_in(frame: int) -> Wall:
            return plausibility.found_wall(self.wall.walls(tracker.frames[[frame]], box))

        tracks, reasons = [], []
        for beat in beats:
            try:
                full = wall_in(beat.end_diastole)
                points, drift = tracker.follow(full, beat)
                empty = wall_in(beat.steps[measures.end_systole(points) % len(beat.steps)])
            except Rejected as reason:
                reasons.append(reason)
                continue
            values = measures.measure_beat(points, full, empty) | {"drift": np.array(100 * drift)}
            tracks.append(measures.Track(beat, points, values))
        if len(reasons) > len(tracks):
            raise reasons[0]
        return tracks
