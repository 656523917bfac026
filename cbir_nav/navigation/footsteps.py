"""People near the robot, followed from frame to frame by their feet in the segmenter's ground.

The detector can take a second to notice that someone has set off. The segmenter sees every frame.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface, SurfaceGrid

_SIGHT_M = 6.0
_APART_RAD = 0.08
_STRIDE_M = 0.5
_TOES_M = 0.25
_SAME_M, _SAME_RAD = 0.7, 0.3
_PACE_S, _LEAST_PACE_S = 0.7, 0.25
_LOST_S = 0.5
STILL_M_PER_S = 0.35


@dataclass(eq=False)
class Walker:
    """In odometry's frame."""

    stamp: float
    position: np.ndarray
    velocity: np.ndarray | None = None
    """None until they have been followed for a moment."""
    steps: list[tuple[float, np.ndarray]] = field(default_factory=list)

    def step(self, stamp: float, position: np.ndarray) -> None:
        kept = [step for step in self.steps[:-2] if stamp - step[0] < _PACE_S] + self.steps[-2:]
        self.stamp, self.position, self.steps = stamp, position, [*kept, (stamp, position)]
        times = np.array([time - stamp for time, _ in self.steps])
        if -times[0] > _LEAST_PACE_S:
            velocity = np.polyfit(times, [place for _, place in self.steps], 1)[0]
            self.velocity = velocity * (np.hypot(*velocity) > STILL_M_PER_S)

    def expected(self, stamp: float) -> np.ndarray:
        moved = 0 if self.velocity is None else self.velocity * (stamp - self.stamp)
        return self.position + moved


class Footsteps:
    """For one camera."""

    def __init__(self) -> None:
        self.walkers: list[Walker] = []
        self.too_near = False
        """Whether someone's feet are below the picture, who was not seen to stand still there."""

    def see(self, surfaces: SurfaceGrid, odom_from_ground: Pose, stamp: float) -> None:
        unmatched = [walker for walker in self.walkers if stamp - walker.stamp < _LOST_S]
        self.walkers, self.too_near = unmatched.copy(), False
        for feet in _feet(surfaces):
            position = odom_from_ground.apply([*feet, 0])[:2]
            if _are_below_the_picture(feet, surfaces):
                self._see_from_the_knees_up(position, odom_from_ground.translation[:2], stamp)
                continue
            gaps = [math.dist(walker.expected(stamp), position) for walker in unmatched]
            if gaps and min(gaps) < _SAME_M:
                walker = unmatched.pop(int(np.argmin(gaps)))
            else:
                self.walkers.append(walker := Walker(stamp, position))
            walker.step(stamp, position)

    def _see_from_the_knees_up(self, position: np.ndarray, eye: np.ndarray, stamp: float) -> None:
        """Only the bearing is known."""
        sight = complex(*(position - eye))
        for walker in self.walkers:
            to_walker = complex(*(walker.position - eye))
            there = abs(np.angle(to_walker / sight)) < _SAME_RAD
            near = abs(to_walker) < abs(sight) + _SAME_M
            if there and near and walker.velocity is not None and not walker.velocity.any():
                walker.stamp = stamp
                return
        self.too_near = True


def _are_below_the_picture(feet: np.ndarray, surfaces: SurfaceGrid) -> bool:
    """Whether no ground is seen before them. That just at their toes is often in doubt."""
    before = surfaces.at(np.linspace(0, feet * (1 - _TOES_M / np.hypot(*feet)), 30))
    is_ground = (before != Surface.UNSEEN) & (before < Surface.OBSTACLE)
    return before[-1] == Surface.UNSEEN and not is_ground.any()


def _feet(surfaces: SurfaceGrid) -> Iterator[np.ndarray]:
    """The nearest part of each figure. Its arms, taken for feet, fall on the ground behind it."""
    points = surfaces.centres(np.argwhere(surfaces.cells == Surface.MOVER)[:, ::-1])
    points = points[np.linalg.norm(points, axis=1) < _SIGHT_M]
    bearings = np.arctan2(points[:, 1], points[:, 0])
    order = np.argsort(bearings)
    for figure in np.split(
        points[order], np.flatnonzero(np.diff(bearings[order]) > _APART_RAD) + 1
    ):
        if len(figure) > 1:
            ranges = np.linalg.norm(figure, axis=1)
            middle = figure[ranges < ranges.min() + _STRIDE_M].mean(0)
            yield middle * ranges.min() / np.hypot(*middle)
