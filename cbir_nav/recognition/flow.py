"""Optical flow from one frame to the next, and the boxes that it carries."""

import itertools
import math
from functools import cached_property

import cv2
import numpy as np

from cbir_nav.networks.boxes import centres, sizes
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.pictures.resizing import resized

_PIXELS = 120_000
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
_LEAST_POINTS = 4

# Near the middle, since the sides of a person's box are background.
_GRID = np.array([(x, y) for y in (-0.3, -0.12, 0.06, 0.24) for x in (-0.18, 0, 0.18)])
_PAIRS = [np.nonzero(axis[:, None] - axis > 0.3) for axis in _GRID.T]
"""The points that are far enough apart along x, and along y, to show a change of size."""

# As shares of the picture: sparse over all of it, and dense where the ground ahead usually is.
_BACKGROUND = np.array(
    [(x, y) for x in np.linspace(0.08, 0.92, 9) for y in np.linspace(0.1, 0.6, 5)]
    + [(x, y) for x in np.linspace(0.3, 0.7, 9) for y in np.linspace(0.66, 0.92, 5)]
)


class DownscaledFrame:
    """A frame made small and grey. Its methods take and give the pixels of the whole frame."""

    def __init__(self, frame: Frame) -> None:
        shrink = max(math.sqrt(math.prod(frame.size) / _PIXELS), 1)
        width, height = (max(round(side / shrink), 1) for side in frame.size)
        self.size, self._frame, self._small = frame.size, frame, (width, height)
        self.step = np.divide(frame.size, self._small)

    @cached_property
    def image(self) -> np.ndarray:
        return resized(self._frame.grey, self._small)

    def follow(
        self, after: "DownscaledFrame", points: np.ndarray, guesses: np.ndarray
    ) -> np.ndarray:
        """Where points (..., 2) are in a later frame; NaN for those that are NaN or get lost."""
        moved = np.full(points.shape, np.nan)
        usable = ((points >= 0) & (points < self.size) & np.isfinite(guesses)).all(-1)
        if usable.any():
            start, guess = (
                (p[usable] / self.step - 0.5).astype(np.float32) for p in (points, guesses)
            )
            found, kept, error = cv2.calcOpticalFlowPyrLK(
                self.image,
                after.image,
                start,
                guess,
                winSize=(8, 8),
                maxLevel=3,
                criteria=_STOP,
                flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            )
            good = (kept.reshape(-1, 1) == 1) & (error.reshape(-1, 1) < 25)
            moved[usable] = np.where(good, (found.reshape(-1, 2) + 0.5) * self.step, np.nan)
        return moved

    def pan(self, after: "DownscaledFrame", boxes: np.ndarray) -> np.ndarray:
        """The median flow (2,), in pixels, of what is outside the boxes (n, 4)."""
        points = _BACKGROUND * self.size
        points[inside(points, boxes).any(1)] = np.nan
        return np.nan_to_num(median((self.follow(after, points, points) - points).T))


def flow_points(boxes: np.ndarray) -> np.ndarray:
    """The points (n, 12, 2) by which to follow boxes; NaN where a nearer box hides one."""
    points = centres(boxes)[:, None] + _GRID * sizes(boxes)[:, None]
    # Nearer things stand lower. A box much larger than this one may be what it is part of, or on.
    heights = sizes(boxes)[:, 1]
    in_front = (boxes[:, 3] > boxes[:, None, 3]) & (heights < 2.5 * heights[:, None])
    points[(inside(points, boxes) & in_front[:, None]).any(2)] = np.nan
    return points


def inside(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Whether (..., n) each point (..., 2) is in each box."""
    x, y = points[..., :1], points[..., 1:]
    return (x >= boxes[:, 0]) & (y >= boxes[:, 1]) & (x <= boxes[:, 2]) & (y <= boxes[:, 3])


def propagate(
    boxes: np.ndarray, before: np.ndarray, after: np.ndarray, growths: np.ndarray
) -> np.ndarray:
    """Boxes moved as most of their points were; NaN where too few were followed.

    `growths` gives the factor by which each one grows, or NaN where the points are to tell.
    """
    scales = np.ones((len(boxes), 2))
    # Apart, since a car that is being passed grows much faster in width than in height.
    for axis, (first, second) in enumerate(_PAIRS):
        old, new = (p[:, first, axis] - p[:, second, axis] for p in (before, after))
        scales[:, axis] = np.nan_to_num(median(new / np.maximum(old, 1e-6)), nan=1)
    scales[:, 1] = scales[:, 1].clip(0.8, 1.25)
    scales[:, 0] = scales[:, 0].clip(scales[:, 1] - 0.03, scales[:, 1] + 0.06)
    scales = np.where(np.isnan(growths[:, None]), scales, growths[:, None])
    shifts = after - scales[:, None] * before
    shifts[np.isfinite(after[..., 0]).sum(1) < _LEAST_POINTS] = np.nan
    return boxes * np.tile(scales, 2) + np.tile(median(shifts.transpose(0, 2, 1)), 2)


def propagate_through(boxes: np.ndarray, frames: list[DownscaledFrame]) -> np.ndarray:
    """Boxes of the first frame as they are in the last. What cannot be followed stays put."""
    for before, after in itertools.pairwise(frames):
        points = flow_points(boxes)
        moved = propagate(boxes, points, before.follow(after, points, points), np.ones(len(boxes)))
        boxes = np.where(np.isnan(moved), boxes, moved)
    return boxes


def median(values: np.ndarray) -> np.ndarray:
    """Along the last axis, ignoring NaN. `np.nanmedian` takes longer than the flow itself."""
    middle = np.isfinite(values).sum(-1, keepdims=True) // 2
    return np.take_along_axis(np.sort(values), middle, -1)[..., 0]
