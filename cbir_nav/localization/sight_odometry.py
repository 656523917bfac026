"""Odometry for a robot that has none of its own: the steps between its poses, without the jumps."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose, level
from cbir_nav.sources.sensors.odometer import Odometer, OdometryReading

_IN_A_ROW_S, _SMOOTHING_S = 0.5, 0.2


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
        self._last: _Seen | None = None
        self._odom_from_base = Pose()

    def add(self, stamp: float, map_from_base: Pose, *, is_carried: bool) -> OdometryReading | None:
        """With each level pose. Across a loss, it moves as far as the map says."""
        last, self._last = self._last, _Seen(stamp, map_from_base, is_carried)
        if last and (elapsed_s := stamp - last.stamp) > 0:
            step = last.map_from_base.inverse() @ map_from_base
            expected = Pose.planar(*(self.velocity * elapsed_s))
            jumps = math.dist(step.translation, expected.translation) > self._jump_m
            if elapsed_s > _IN_A_ROW_S:
                self.velocity = np.zeros(3)
            elif jumps or (last.is_carried and not is_carried):
                step = expected
            else:
                rates = np.append(step.translation[:2], step.yaw) / elapsed_s
                share = min(elapsed_s / _SMOOTHING_S, 1)
                self.velocity = self.velocity + share * (rates - self.velocity)
            moved = self._odom_from_base @ step
            self._odom_from_base = level(moved)
        with suppress(CbirNavError):  # A leap begins a new run, which fusion notices.
            self.odometer.add(stamp, self._odom_from_base)
        return self.odometer.newest
