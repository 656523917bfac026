"""Odometry on the plane, with the distance covered, which its error grows with."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose, level
from cbir_nav.sources.sensors.history import JUMP_S, History, PoseHistory

_LONGEST_GAP_S = 1.0
_FASTEST = np.array([40.0, 10.0])  # Metres and radians a second.
_JITTER = 0.3
_BRAKING = 0.8
"""Metres and radians in which a base comes to rest once its odometry falls silent."""
_FARTHEST_M = 1e8
_CREEP_M_PER_S = 0.02


@dataclass(frozen=True, eq=False)
class OdometryReading:
    stamp: float
    odom_from_base: Pose
    """Level, at z = 0."""
    travelled: np.ndarray
    """Metres driven and radians turned so far, in any direction."""
    run: int
    """Readings can be compared only within one run: a leap, or a gap under way, begins the next."""
    driving_s: float = 0.0
    """The time so far in which the base went somewhere, rather than stood or turned on the spot."""

    def moved_to(self, stamp: float, odom_from_base: Pose) -> OdometryReading:
        step = self.odom_from_base.inverse() @ odom_from_base
        way = np.array([math.hypot(*step.translation[:2]), abs(step.yaw)])
        elapsed_s = stamp - self.stamp
        driving_s = self.driving_s + elapsed_s * bool(way[0] > _CREEP_M_PER_S * abs(elapsed_s))
        return OdometryReading(stamp, odom_from_base, self.travelled + way, self.run, driving_s)


class Odometer:
    """The last few readings. One thread may add while another looks up."""

    def __init__(self) -> None:
        self._run = 0
        self.clear()

    def clear(self) -> None:
        self._run += 1
        self._kept: tuple[PoseHistory, History[OdometryReading]] = PoseHistory(1000), History(1000)

    @property
    def newest(self) -> OdometryReading | None:
        newest = self._kept[1].newest()
        return newest[1] if newest else None

    def add(self, stamp: float, odom_from_base: Pose) -> None:
        """If odometry has broken off or leapt, this begins a new run and raises."""
        if np.abs(odom_from_base.translation).max() > _FARTHEST_M:
            raise CbirNavError(f"odometry is over {_FARTHEST_M / 1000:.0f} km from its origin")
        pose, last = level(odom_from_base), self.newest
        if last is None:
            return self._keep(OdometryReading(stamp, pose, np.zeros(2), self._run))
        if last.stamp - JUMP_S <= stamp <= last.stamp:
            return None
        reading, gap_s = last.moved_to(stamp, pose), stamp - last.stamp
        step = reading.travelled - last.travelled
        most = _JITTER + _FASTEST * gap_s
        if gap_s > _LONGEST_GAP_S:  # A driver that was restarted begins at the origin.
            most = np.full(2, _BRAKING if pose.translation.any() else 0)
        if gap_s > 0 and (step <= most).all():
            return self._keep(reading)
        self.clear()
        self.add(stamp, pose)
        raise CbirNavError(
            f"odometry leapt by {step[0]:.1f} m and {gap_s:.1f} s: finding the pose afresh"
        )

    def at(self, stamp: float) -> OdometryReading | None:
        """None if there is no reading near that time."""
        poses, readings = self._kept
        pose, near = poses.at(stamp), readings.around(stamp)
        if pose is None or not near:
            return None
        earlier = [reading for time, reading in near if time <= stamp]
        return (earlier[-1] if earlier else near[0][1]).moved_to(stamp, pose)

    def _keep(self, reading: OdometryReading) -> None:
        poses, readings = self._kept
        readings.add(reading.stamp, reading)
        poses.add(reading.stamp, reading.odom_from_base)
