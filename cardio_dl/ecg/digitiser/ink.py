"""Separate ink from grid, and list it as vertical strokes, column by column."""

from dataclasses import dataclass

import cv2
import numpy as np

_LIGHTEST_INK = 0.62  # of the paper's brightness
_JOIN_PX = 2


@dataclass(frozen=True)
class Strokes:
    """Unbroken vertical runs of ink, sorted by column and then downwards.

    Stroke i covers rows `top[i]` to `bottom[i]` (exclusive). Column x holds the `count[x]` strokes
    from `first[x]` on.
    """

    top: np.ndarray
    bottom: np.ndarray
    first: np.ndarray
    count: np.ndarray
    height: int

    @property
    def width(self) -> int:
        return len(self.count)

    def fenced(self) -> Strokes:
        """With a line along the top and the bottom edge, for a trace that leaves the grid."""
        at = np.column_stack([self.first, self.first + self.count]).ravel()
        top = np.insert(self.top, at, np.tile([0, self.height - 1], self.width))
        bottom = np.insert(self.bottom, at, np.tile([1, self.height], self.width))
        first = self.first + 2 * np.arange(self.width)
        return Strokes(top, bottom, first, self.count + 2, self.height)

    def centres(self, columns: np.ndarray, rows: int) -> np.ndarray:
        """(columns, rows) stroke heights, in those of `columns` that hold `rows` strokes."""
        index = self.first[columns[self.count[columns] == rows], None] + np.arange(rows)
        return (self.top[index] + self.bottom[index]) / 2


def find_ink(grey: np.ndarray) -> np.ndarray:
    """A 0/1 uint8 mask of what is clearly darker than both the paper and the grid's lines."""
    smooth = cv2.GaussianBlur(grey, (3, 3), 0)
    darkest, paper = np.percentile(smooth[::7, ::7], [0.4, 70])
    lines = np.percentile(smooth[::32].mean(axis=0), 2)
    threshold = min((darkest + paper) / 2, darkest + 0.7 * (lines - darkest), _LIGHTEST_INK * paper)
    return cv2.threshold(smooth, float(threshold), 1, cv2.THRESH_BINARY_INV)[1]


def find_strokes(ink: np.ndarray) -> Strokes:
    """The strokes of a (height, width) mask. Breaks of a pixel or two are joined."""
    height, width = ink.shape
    columns = cv2.transpose(ink)
    columns[:, [0, -1]] = 0
    flat = columns.ravel()
    edges = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    starts, stops = edges[::2], edges[1::2]
    apart = (starts[1:] - stops[:-1] > _JOIN_PX) | (starts[1:] // height != stops[:-1] // height)
    if len(starts):
        starts, stops = starts[np.r_[True, apart]], stops[np.r_[apart, True]]
    count = np.bincount(starts // height, minlength=width)
    return Strokes(starts % height, stops % height, np.cumsum(count) - count, count, height)
