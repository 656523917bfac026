"""Crosswalks as straight strips from kerb to kerb, and the permission to use one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose, facing
from cbir_nav.geometry.surface import Surface, SurfaceGrid, grown

_STRIPE_GAP_M = 0.6
_KERB_REACH_M = 1.0  # A gutter may lie between the last stripe and the footway.
_LEAST_WIDTH_M, _LEAST_LENGTH_M = 1.2, 2.0
_LANDING_M, _EDGE_M = 0.5, 0.5
_SET_OUT_M = 0.1


@dataclass(frozen=True, eq=False)
class Crosswalk:
    """`ends` (2, 2) are the middles of its two kerbs."""

    ends: np.ndarray
    width_m: float

    @cached_property
    def length_m(self) -> float:
        return math.dist(*self.ends)

    @cached_property
    def pose(self) -> Pose:
        """At the first kerb, facing across."""
        return facing(self.ends[0], self.ends[1])

    @property
    def direction(self) -> np.ndarray:
        return self.pose.rotation[:2, 0]

    def leading(self, way: np.ndarray) -> Crosswalk:
        """The same strip, facing more or less along `way`."""
        return self if self.direction @ way >= 0 else Crosswalk(self.ends[::-1], self.width_m)

    def is_at(self, other: Crosswalk) -> bool:
        """Whether the two are one crosswalk, found at different times."""
        return self.gap_m(other.ends.mean(0)) < _KERB_REACH_M

    def local(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 2 or 3) as metres across from the first kerb, and to the left."""
        return (points[..., :2] - self.ends[0]) @ self.pose.rotation[:2, :2]

    def gap_m(self, point: np.ndarray) -> float:
        """From a point to the strip; zero on it."""
        half = np.array([self.length_m, self.width_m]) / 2
        return math.hypot(*(np.abs(self.local(point) - (half[0], 0)) - half).clip(0))

    def mask(self, grid: SurfaceGrid, landing_m: float = _LANDING_M) -> np.ndarray:
        """Its cells, with a landing at each end."""
        first, last, side = -landing_m, self.length_m + landing_m, self.width_m / 2
        outline = [[first, -side, 0], [last, -side, 0], [last, side, 0], [first, side, 0]]
        corners = np.rint(grid.indices(self.pose.apply(outline))).astype(np.int32)
        return cv2.fillConvexPoly(np.zeros_like(grid.cells), corners, 1).view(bool)

    def stretched(self, grid: SurfaceGrid) -> Crosswalk:
        """Out to the footways where they now lie, since a kerb's place firms up as it nears."""
        middle, half_m = self.pose @ Pose.planar(self.length_m / 2, 0, 0), self.length_m / 2
        reach_m = [
            way * _to_footway(grid, middle, way * (half_m + _KERB_REACH_M), self.width_m)
            for way in (-1, 1)
        ]
        back_m, on_m = np.fmax(reach_m, half_m)
        if back_m + on_m < self.length_m + 2 * grid.cell_m:
            return self
        return Crosswalk(middle.apply([[-back_m, 0, 0], [on_m, 0, 0]])[:, :2], self.width_m)

    def clear_lines(
        self, grid: SurfaceGrid, from_m: float, radius_m: float, for_m: float = math.inf
    ) -> np.ndarray:
        """How far to the left of the middle a robot can drive straight on past all that stands."""
        room = max(int((self.width_m / 2 - radius_m - _EDGE_M) / grid.cell_m), 0)
        body = math.ceil(radius_m / grid.cell_m) + 2
        lefts = np.arange(-room - body, room + body + 1) * grid.cell_m
        last_m = min(from_m + for_m, self.length_m - _LANDING_M)
        x, y = np.meshgrid(np.arange(max(from_m, 0), last_m, grid.cell_m), lefts)
        taken = (grid.at(self.pose.apply(np.dstack([x, y, 0 * x]))) >= Surface.OBSTACLE).any(1)
        return lefts[body:-body][np.convolve(taken, np.ones(2 * body + 1), "valid") == 0]


def find_crosswalks(grid: SurfaceGrid) -> list[Crosswalk]:
    """Those that are known to reach a footway at both ends."""
    gap = _STRIPE_GAP_M / grid.cell_m
    striped = ~grown(~grown(grid.cells == Surface.CROSSWALK, gap), gap)
    striped = grown(~grown(~striped, gap / 2), gap / 2)  # Lane markings are no crosswalks.
    outlines, _ = cv2.findContours(striped.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    found = []
    for outline in outlines:
        centre, sides, degrees = cv2.minAreaRect(outline)
        sides_m = np.multiply(sides, grid.cell_m)
        for turn, (length_m, width_m) in (0, sides_m), (90, sides_m[::-1]):
            if length_m < _LEAST_LENGTH_M or width_m < _LEAST_WIDTH_M:
                continue
            x, y = grid.centres(np.array(centre))
            middle = Pose.planar(x, y, math.radians(degrees + turn))
            reach_m = [_to_footway(grid, middle, way * length_m / 2, width_m) for way in (-1, 1)]
            if np.isfinite(reach_m).all():
                ends = middle.apply([[along, 0, 0] for along in reach_m])[:, :2]
                found.append(Crosswalk(ends, float(width_m)))
                break
    return found


def _to_footway(grid: SurfaceGrid, middle: Pose, end_m: float, width_m: float) -> float:
    """Where, near `end_m` along the strip, footway first spans much of it; NaN if nowhere."""
    along = end_m + np.sign(end_m) * np.arange(-_KERB_REACH_M, _KERB_REACH_M, grid.cell_m)
    x, y = np.meshgrid(along, np.linspace(-0.3, 0.3, 7) * width_m)
    paved = (grid.at(middle.apply(np.dstack([x, y, 0 * x]))) == Surface.FOOTWAY).mean(0) > 0.5
    return float(along[paved.argmax()]) if paved.any() else math.nan


@dataclass(eq=False)
class Permit:
    """Leave to use one crosswalk, once. It never ends under a robot that is in the road."""

    crosswalk: Crosswalk
    until: float
    first_gap_m: float
    """From the robot to the strip, when leave was given."""
    entered: bool = False

    def holds(self, position: np.ndarray, radius_m: float, stamp: float) -> bool:
        """Call it as the robot moves."""
        gap_m = self.crosswalk.gap_m(position)
        self.entered |= gap_m <= min(max(self.first_gap_m - _SET_OUT_M, 0), radius_m)
        return gap_m < radius_m + _LANDING_M if self.entered else stamp < self.until
