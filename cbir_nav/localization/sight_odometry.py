"""Odometry for a robot that has none of its own: the steps between its poses, without the jumps."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose, level
from cbir_nav.sources.sensors.odometer import Odometer, OdometryReading

_IN_A_ROW_S, _SMOOTHING_S, _MOST_ACCELERATION = 0.5, 0.2, 2.0


class _Seen(NamedTuple):
    stamp: float
    map_from_base: Pose
    is_carried: bool


class SightOdometry:
    """A step of over `jump_m` from the expected one is a correction of the pose, and no motion."""

    def __init__(self, jump_m: float) -> None:
        self.odometer, self._jump_m = Odometer(), jump_m
        self.clear()

    def clear(self) -> None:
        self.odometer.clear()
        self.velocity = np.zeros(3)
        """Metres a second ahead and to the left, and radians a second."""
        self._rates: np.ndarray | None = None
        """The same, of the last step as the map gave it."""
        self._last: _Seen | None = None
        self._odom_from_base = Pose()

    def add(self, stamp: float, map_from_base: Pose, *, is_carried: bool) -> OdometryReading | None:
        """With each level pose. Across a loss, it moves as far as the map says."""
        last, self._last = self._last, _Seen(stamp, map_from_base, is_carried)
        if last and (elapsed_s := stamp - last.stamp) > 0:
            step = last.map_from_base.inverse() @ map_from_base
            step = self._as_motion(
                step, elapsed_s, ends_carrying=last.is_carried and not is_carried
            )
            moved = self._odom_from_base @ step
            self._odom_from_base = level(moved)
        with suppress(CbirNavError):  # A leap begins a new run, which fusion notices.
            self.odometer.add(stamp, self._odom_from_base)
        return self.odometer.newest

    def _as_motion(self, step: Pose, elapsed_s: float, *, ends_carrying: bool) -> Pose:
        """The step itself, or the expected one. Two steps in a row that agree are always motion."""
        before, self._rates = self._rates, np.append(step.translation[:2], step.yaw) / elapsed_s
        allowed_m = self._jump_m + _MOST_ACCELERATION * elapsed_s**2 / 2
        known = () if before is None else (self.velocity, before)
        change = min((math.dist(self._rates[:2], rates[:2]) for rates in known), default=0.0)
        if change * elapsed_s > allowed_m or (ends_carrying and elapsed_s < _IN_A_ROW_S):
            return Pose.planar(*(self.velocity * elapsed_s))
        share = min(elapsed_s / _SMOOTHING_S, 1) if known else 1
        self.velocity = self.velocity + share * (self._rates - self.velocity)
        return step
