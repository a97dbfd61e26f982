"""From an apical clip to its measurements: sample it by phase, find the beats, and track each."""

from dataclasses import replace
from typing import Any

import numpy as np

from cardio_dl.cohorts.segments import View
from cardio_dl.echo.anatomy import framing
from cardio_dl.echo.anatomy.apical import Recording
from cardio_dl.echo.anatomy.contour import Wall
from cardio_dl.echo.anatomy.segmenter import Segmenter
from cardio_dl.echo.motion import kinematics, measures, plausibility
from cardio_dl.echo.motion.cycle import Beat, find_beats, r_wave
from cardio_dl.echo.motion.flow import Tracker
from cardio_dl.errors import Rejected
from cardio_dl.io.frames import spread
from cardio_dl.ultrasound import timing
from cardio_dl.ultrasound.sector import Scan

# A beat is sampled at about this many phases, whatever the scanner's rate and the heart's.
_PHASES = 12
# A clip that does not repeat itself is first searched for beats in up to this many frames.
_SEARCHED = 48


def measure_clip(
    segmenter: Segmenter, recording: Recording, view: View
) -> tuple[dict[str, Any], kinematics.WallMotion]:
    """The measurements, as scalars and (6,) arrays, and the curves of a report."""
    pictures, times = recording.pictures()
    scan, near = recording.scan(pictures)
    plausibility.check_moving(scan.frames)
    new = timing.new_frames(scan.frames)
    scan, times = replace(scan, frames=scan.frames[new]), times[new]
    plausibility.check_moving(scan.frames)

    walls = segmenter.walls(scan.frames[spread(len(new), 3)], segmenter.locate(scan, near))
    wall, near = plausibility.found_wall(walls), walls.around()
    box, followed = segmenter.locate(scan, near), near + near[2] * np.array([-0.02, 0, 0.06])
    repetition = timing.period(framing.crop(scan.frames, followed, 80))
    period = repetition or _first_beats(segmenter, scan, followed, wall, box)
    stride = max(round(period / _PHASES), 1)
    tracker = Tracker(scan.frames[::stride], followed)
    size, beats = _beats(segmenter, tracker, wall, box, repetition and repetition / stride)
    fps = scan.fps and scan.fps / timing.frame_interval(times)
    if not repetition and len(beats) == 1:
        plausibility.check_whole(
            beats[0], framing.crop(tracker.frames, followed, 64), fps and fps / stride
        )
    tracks = _tracks(segmenter, tracker, beats, box, scan.spacing)

    found = measures.over_beats(tracks) | {"outline_confidence": walls.confidence}
    # A beat that was pieced together from both ends of the clip has no sure length.
    lengths = [len(t.beat.steps) for t in tracks if t.beat.rejoin == t.beat.end_diastole]
    period = repetition or stride * float(np.median(lengths or np.nan))
    found["heart_rate"] = measures.heart_rate(fps, period)
    # Counted from 1 in the file's own frames, as cohort tables count them.
    found["end_diastole"] = times[stride * r_wave(size, tracks[0].beat)] // 1 + 1
    found["end_systole"] = times[stride * tracks[0].beat.end_systole] // 1 + 1
    curves = measures.curves(tracks, len(tracker.frames))
    shown_fps = fps / stride if fps and np.isfinite(found["heart_rate"]) else None
    return found, kinematics.WallMotion(view, tracker.frames, shown_fps, *curves)


def _first_beats(
    segmenter: Segmenter, scan: Scan, followed: np.ndarray, wall: Wall, box: np.ndarray
) -> float:
    """The frames in a beat, for a clip that does not repeat itself."""
    if len(scan.frames) < 1.5 * _PHASES:
        return len(scan.frames)
    stride = -(-len(scan.frames) // _SEARCHED)
    _, beats = _beats(segmenter, Tracker(scan.frames[::stride], followed), wall, box, None)
    return stride * float(np.median([len(beat.steps) for beat in beats]))


def _beats(
    segmenter: Segmenter, tracker: Tracker, wall: Wall, box: np.ndarray, period: float | None
) -> tuple[np.ndarray, list[Beat]]:
    """The cavity's size in each frame, and the beats that it shows."""
    size = tracker.size(wall)
    try:
        return size, find_beats(size, tracker.likeness, period)
    except Rejected:
        # Flow can miss a very quick filling. Outlines cost more, but they do not drift.
        borders = kinematics.inner_borders(segmenter.walls(tracker.frames, box).muscle)
        size = np.log(kinematics.cavity_volume(borders))
        return size, find_beats(size, tracker.likeness, period)


def _tracks(
    segmenter: Segmenter,
    tracker: Tracker,
    beats: list[Beat],
    box: np.ndarray,
    spacing: float | None,
) -> list[measures.Track]:
    """The beats that can be followed, if they are at least half."""
    tracks, reasons = [], []
    for beat in beats:
        try:
            full = segmenter.walls(tracker.frames[[beat.end_diastole]], box)
            points, drift = tracker.follow(start := plausibility.found_wall(full), beat)
            systole = beat.steps[measures.end_systole(points) % len(beat.steps)]
            empty = segmenter.walls(tracker.frames[[systole]], box)
            values = measures.measure_beat(points, start, plausibility.found_wall(empty))
        except Rejected as reason:
            reasons.append(reason)
            continue
        values |= measures.clinical(points, np.array([full.volume(), empty.volume()]), spacing)
        values["drift"] = np.array(100 * drift)
        tracks.append(measures.Track(replace(beat, end_systole=int(systole)), points, values))
    if len(reasons) > len(tracks):
        raise reasons[0]
    return tracks
