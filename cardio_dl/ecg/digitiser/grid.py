"""Find the millimetre grid of a printout, and cut it out level and at a known scale."""

import cv2
import numpy as np

from cardio_dl.errors import Rejected

PX_PER_MM = 8
MIN_WIDTH_PX = 700
MAX_TILT_DEGREES = 10

_SURVEY_WIDTH = 1100
_STRIPS = 64
_DARKEST_PAPER = 110
_FAINT = 48  # darkness is capped here, so that the grid outweighs the ink
_SQUARES_ACROSS = (26, 104)
_HARMONICS = np.arange(1, 6)  # the fifth is the 1 mm lines
_MIN_PROMINENCE = 1.6
_NO_GRID = "No ECG grid was found. Give a flat scan or an export of a 12-lead printout."


def crop_grid(picture: np.ndarray) -> np.ndarray:
    """Cut the grid out of a grey (height, width) uint8 picture: level, at `PX_PER_MM`."""
    height, width = picture.shape
    paper = float(np.percentile(picture[::15, ::15], 80))
    if paper < _DARKEST_PAPER:
        raise Rejected(
            "This picture is dark, so it is no ECG on paper. For echo, use `--model echo-mi`."
        )
    if max(height, width) < MIN_WIDTH_PX or min(height, width) < MIN_WIDTH_PX // 5:
        raise Rejected(
            f"This picture is {width} x {height} pixels, too small to be a readable ECG sheet. "
            f"A sheet needs {MIN_WIDTH_PX} pixels or more across."
        )
    shrink = max(1, round(width / _SURVEY_WIDTH))
    survey = _shrink(picture, shrink)
    faint = cv2.subtract(np.full_like(survey, paper), survey).clip(max=_FAINT)

    size = faint.shape[::-1]
    level = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), -_tilt_degrees(faint), 1)
    darkness = cv2.warpAffine(faint, level, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    darkness = darkness.astype(np.float32)
    across, down = darkness.mean(axis=0), darkness.mean(axis=1)
    square = _square_px(across, down)
    top, bottom = _extent(darkness @ _comb(across, square), square)
    left, right = _extent(_comb(down, square) @ darkness, square)
    if min(bottom - top, right - left) < 6 * square:
        raise Rejected(_NO_GRID)

    step = square / 5 / PX_PER_MM
    to_survey = level @ np.array([[step, 0, left], [0, step, top], [0, 0, 1]])
    coarsen = max(1, int(step * shrink + 0.25))
    return cv2.warpAffine(
        _shrink(picture, coarsen),
        _enlarged(to_survey, shrink / coarsen),
        (int((right - left) / step), int((bottom - top) / step)),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=paper,
    )


def _shrink(picture: np.ndarray, factor: int) -> np.ndarray:
    height, width = picture.shape[0] // factor, picture.shape[1] // factor
    whole = picture[: height * factor, : width * factor]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


def _enlarged(transform: np.ndarray, factor: float) -> np.ndarray:
    """The same affine map into a picture `factor` times the size, between pixel centres."""
    return transform * factor + np.array([0, 0, (factor - 1) / 2])


def _tilt_degrees(faint: np.ndarray) -> float:
    """The slope along which rows add up most sharply: the strongest ray of the 2-D spectrum."""
    height, width = faint.shape
    strip = max(1, width // _STRIPS)
    strips = faint[:, : width // strip * strip].reshape(height, -1, strip)
    length = cv2.getOptimalDFTSize(height)
    spectrum = np.fft.rfft(strips.astype(np.float32) @ np.ones(strip, np.float32), length, axis=0)
    cycles = np.arange(length // 40, length // 4)
    bins = 8 * _STRIPS
    power = np.abs(np.fft.fft(spectrum[cycles], bins, axis=1))
    degrees = np.linspace(-MAX_TILT_DEGREES, MAX_TILT_DEGREES, 40 * MAX_TILT_DEGREES + 1)
    ray = np.outer(cycles / length * strip * bins, -np.tan(np.radians(degrees)))
    score = (np.take_along_axis(power, np.rint(ray).astype(int) % bins, axis=1) ** 2).sum(axis=0)
    best = int(score.argmax())
    near = slice(max(best - 2, 0), best + 3)
    return float(np.average(degrees[near], weights=score[near] - score[near].min() + 1e-9))


def _square_px(across: np.ndarray, down: np.ndarray) -> float:
    """Side of a 5 mm square: the period whose first harmonics stand out in both profiles."""
    length = 32768
    fewest, most = (round(count * length / len(across)) for count in _SQUARES_ACROSS)
    harmonics = np.outer(_HARMONICS, np.arange(fewest, most)).clip(max=length // 2)
    slopes = [np.diff(profile.clip(*np.percentile(profile, [1, 99]))) for profile in (across, down)]
    spectra = np.abs([np.fft.rfft(slope, length) for slope in slopes])
    strength = np.sqrt(spectra[:, harmonics]).sum(axis=1)
    prominence = strength / (np.median(strength, axis=1, keepdims=True) + 1e-6)
    best = int(prominence.sum(axis=0).argmax())
    if prominence[:, best].min() < _MIN_PROMINENCE:
        raise Rejected(_NO_GRID)
    return length / (fewest + best)


def _comb(profile: np.ndarray, square: float) -> np.ndarray:
    """Zero-mean weights that are positive on the heavy lines of `profile`."""
    waves = np.exp(2j * np.pi * np.outer(_HARMONICS, np.arange(len(profile))) / square)
    return ((waves.conj() @ (profile - profile.mean())) @ waves).real.astype(np.float32)


def _extent(response: np.ndarray, square: float) -> tuple[int, int]:
    """The longest stretch over which the lines that cross it are present."""
    window = np.ones(int(square * 0.6) | 1)
    smooth = np.convolve(response, window / len(window), "same")
    usual = np.percentile(smooth, 70)
    start, stop = longest_stretch(smooth > 0.5 * usual, bridge=int(6 * square))
    # A crudely shrunk grid fades in bands, so a faint one that goes on for a square counts too.
    first, last = longest_stretch(smooth > 0.15 * usual, bridge=int(1.5 * square))
    start, stop = first if first < start - square else start, last if last > stop + square else stop
    if (np.r_[smooth[:start], smooth[stop:]] > 0.5 * usual).sum() > (stop - start) / 2 > 6 * square:
        raise Rejected("This picture holds more than one grid. Give one ECG sheet to a file.")
    return start, stop


def longest_stretch(present: np.ndarray, bridge: int) -> tuple[int, int]:
    """Start and stop of the longest run of True, passing over gaps of up to `bridge`."""
    where = np.flatnonzero(present)
    if not len(where):
        return 0, 0
    breaks = np.flatnonzero(np.diff(where) > bridge + 1)
    starts, stops = where[np.r_[0, breaks + 1]], where[np.r_[breaks, -1]] + 1
    best = (stops - starts).argmax()
    return int(starts[best]), int(stops[best])
