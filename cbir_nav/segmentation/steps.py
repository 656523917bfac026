"""From the height of what each line of sight meets to the first step along each bearing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.jit import compiled
from cbir_nav.scenes.scene import HAZARD_KINDS
from cbir_nav.segmentation.polar_grid import PolarGrid

UPRIGHT, PLAIN = -2, -1
"""Obstacles with no name: taller than a kerb, and of no known height."""
EDGELESS = -3
"""Where ground at another level comes into view, as a road beside the path does."""
KERB, STAIRS_UP, STAIRS_DOWN, DROP, HEAD_HEIGHT, STAIRS = range(len(HAZARD_KINDS))

_MAX_SLOPE = 0.1  # A wheelchair ramp is 1 in 12.
_MAX_TILT_ERROR = 0.035  # Two degrees.
_MAX_KERB_M = 0.22
_SAMPLES_TO_CONFIRM = 4
_MIN_BEARINGS = 3
_GAP_M = 0.6


@dataclass(frozen=True, eq=False)
class Marks:
    """Obstacles that shape, not appearance, has shown: discs on the ground."""

    points: np.ndarray
    """x, y, z (n, 3)."""
    radii_m: np.ndarray
    kinds: np.ndarray

    @classmethod
    def none(cls) -> Marks:
        return cls(np.empty((0, 3)), np.empty(0), np.empty(0, int))

    @classmethod
    def along(
        cls,
        grid: PolarGrid,
        ranges: np.ndarray,
        kinds: np.ndarray | int,
        z: np.ndarray | float = 0.0,
    ) -> Marks:
        """One mark for each bearing whose range is finite, wide enough to meet its neighbours."""
        found = np.isfinite(ranges)
        if not found.any():
            return cls.none()
        xy = grid.directions[found] * ranges[found, None]
        points = np.column_stack([xy, np.broadcast_to(z, ranges.shape)[found]])
        half_gap = (grid.bearings[1] - grid.bearings[0]) / 2
        return cls(
            points, 0.9 * half_gap * ranges[found], np.broadcast_to(kinds, len(found))[found]
        )

    @property
    def ranges_m(self) -> np.ndarray:
        return np.hypot(self.points[:, 0], self.points[:, 1])

    def moved(self, new_from_old: Pose) -> Marks:
        return Marks(new_from_old.apply(self.points), self.radii_m, self.kinds)

    def __add__(self, other: Marks) -> Marks:
        if not (len(self.kinds) and len(other.kinds)):
            return self if len(self.kinds) else other
        return Marks(
            np.vstack([self.points, other.points]),
            np.append(self.radii_m, other.radii_m),
            np.append(self.kinds, other.kinds),
        )

    def __getitem__(self, chosen: np.ndarray | slice) -> Marks:
        return Marks(self.points[chosen], self.radii_m[chosen], self.kinds[chosen])


@dataclass(frozen=True, eq=False)
class Steps:
    """The first step on each bearing, and the samples before it that are measured to be flat."""

    marks: Marks
    flat: np.ndarray
    certain: np.ndarray | bool = True
    """Of each mark. The others are believed when a second measurement finds them in their place."""


def nearest_m(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each point (n, 3), the level distance to the nearest of `others` (m, 3)."""
    if not (len(points) and len(others)):
        return np.full(len(points), np.inf)
    level = (np.ascontiguousarray(each[:, :2], np.float32) for each in (points, others))
    return cv2.batchDistance(*level, cv2.CV_32F, normType=cv2.NORM_L2, K=1)[0].ravel()


def long_edges(points: np.ndarray, shortest_m: float) -> Iterator[slice]:
    """Of points (n, 3) in order of bearing, each run of that length that has no gap."""
    gaps = np.hypot(*np.diff(points[:, :2], axis=0).T)
    # An edge that runs away from the camera is met by few bearings.
    cuts = np.flatnonzero(gaps > np.maximum(_GAP_M, 0.2 * np.hypot(*points[1:, :2].T))) + 1
    for start, stop in itertools.pairwise([0, *cuts, len(points)]):
        if stop - start >= 3 and math.hypot(*np.ptp(points[start:stop, :2], axis=0)) >= shortest_m:
            yield slice(start, stop)


def detect_steps(
    grid: PolarGrid,
    heights: np.ndarray,
    sigmas: np.ndarray,
    min_step_m: float,
    min_angle: float = 0.0,
) -> Steps:
    """`heights` over the grid are NaN where not measured. A step must last for `min_angle`."""
    angles = np.arctan2(grid.rings, grid.mount.height_m)
    shares = np.minimum(np.gradient(angles) / max(min_angle, 1e-9), 1 / _SAMPLES_TO_CONFIRM)
    ranges, kinds, flat = _first_steps(
        heights, sigmas, grid.rings, shares, grid.mount.height_m, min_step_m
    )
    return Steps(Marks.along(grid, _agreed(ranges), kinds), flat)


def _agreed(ranges: np.ndarray) -> np.ndarray:
    """Each range averaged with the like ones beside it, or infinite if it stands alone.

    Noise strikes single bearings; a 10 cm pole at 3.5 m spans three.
    """
    ranges = np.where(np.isfinite(ranges), ranges, np.nan)
    padded = np.pad(ranges, _MIN_BEARINGS - 1, constant_values=np.nan)
    around = np.lib.stride_tricks.sliding_window_view(padded, 2 * _MIN_BEARINGS - 1)
    alike = np.abs(around - ranges[:, None]) < 0.15 * ranges[:, None]
    counts = alike.sum(1)
    means = around.sum(1, where=alike) / np.maximum(counts, 1)
    return np.where(counts >= _MIN_BEARINGS, means, np.inf)


@compiled(ahead="(f8[:, ::1], f8[:, ::1], f8[::1], f8[::1], f8, f8)")
def _first_steps(
    heights: np.ndarray,
    sigmas: np.ndarray,
    rings: np.ndarray,
    shares: np.ndarray,
    camera_m: float,
    min_step_m: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Follow the ground outwards, letting it slope but not jump.

    `shares` is how much of the proof of a step a sample at each ring gives.
    """
    ranges, kinds = np.full(len(heights), np.inf), np.full(len(heights), PLAIN)
    flat = np.zeros(heights.shape, np.bool_)
    for bearing, profile in enumerate(heights):
        reaches = rings * (1 - profile / camera_m)  # How far away each measured point really is.
        level, last, edge, start, run = 0.0, -1, -1, 0, 0.0
        for ring, height in enumerate(profile):
            if np.isnan(height):
                continue
            if last < 0:
                slack, edge = _MAX_TILT_ERROR * rings[ring], ring
            else:
                advance = min(reaches[ring] - reaches[last], rings[ring] - rings[last])
                slack = _MAX_SLOPE * max(advance, 0.0)
            level += min(max(height - level, -slack), slack) if run == 0 else 0.0
            rise, noise, last = height - level, 3 * sigmas[bearing, ring], ring
            if abs(rise) <= max(min_step_m, noise):
                run = 0.0
                edge = ring if abs(rise) <= max(min_step_m, noise) / 2 else edge
                flat[bearing, ring] = noise < min_step_m and edge == ring
                continue
            if run == 0 or rise * (profile[start] - level) < 0:
                start, run = ring, 0.0
            run += shares[ring]
            if run >= 1:
                rises, beyond = profile[start:] - level, reaches[start:]
                if rise > 0:
                    # The nearest of noisy points is too near; their middle, on a kerb, too far.
                    face = reaches[start : ring + 1]
                    ranges[bearing] = (np.nanmin(face) + _median_between(face, face, 0, np.inf)) / 2
                    kinds[bearing] = _kind_of_rise(rises, beyond - ranges[bearing])
                else:
                    ranges[bearing] = rings[edge] * (1 - level / camera_m)
                    kinds[bearing] = _kind_of_drop(rises, beyond - ranges[bearing])
                break
    return ranges, kinds, flat


@compiled
def _kind_of_rise(rises: np.ndarray, beyond: np.ndarray) -> int:
    """By the height a tread's length past the foot, and a little further."""
    face = _median_between(rises, beyond, -0.15, 0.1)
    near = _median_between(rises, beyond, 0.15, 0.5)
    far = _median_between(rises, beyond, 0.55, 1.1)
    if face > _MAX_KERB_M:
        return UPRIGHT
    if 0 < near < _MAX_KERB_M and 0 < far < _MAX_KERB_M:
        return KERB
    return STAIRS_UP if 0.1 < near < 0.5 and 0.12 < far - near < 0.6 else PLAIN


@compiled
def _kind_of_drop(rises: np.ndarray, beyond: np.ndarray) -> int:
    near, far = _median_between(rises, beyond, 0.1, 0.9), _median_between(rises, beyond, 0.9, 2.0)
    if near > -_MAX_KERB_M and not far < -_MAX_KERB_M - 0.05:
        return KERB
    # The top treads hide behind the edge until it is near, and until then stairs are a drop.
    return STAIRS_DOWN if near > -0.6 and far < near - 0.15 else DROP


@compiled
def _median_between(values: np.ndarray, places: np.ndarray, low: float, high: float) -> float:
    """By insertion: NumPy's median would take seconds to compile, at a node's first start."""
    chosen, count = np.empty(len(values)), 0
    for index in range(len(values)):
        if low <= places[index] < high:
            slot, count = count, count + 1
            while slot and chosen[slot - 1] > values[index]:
                chosen[slot], slot = chosen[slot - 1], slot - 1
            chosen[slot] = values[index]
    return (chosen[(count - 1) // 2] + chosen[count // 2]) / 2 if count else np.nan
