"""A robot's place on the map's plane, from visual fixes and the odometry between them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose, skew
from cbir_nav.localization.result import Fix, level_error_m
from cbir_nav.settings import Settings, setting
from cbir_nav.sources.sensors.history import JUMP_S, PoseHistory

PLANAR_AXES = [0, 1, 5]
"""Where x, y and yaw are among the six axes of a covariance."""

_GATE = 16.3  # Chi-squared with three degrees of freedom, at 99.9%.
_MOUNT_ERROR = np.diag([0.02, 0.02, 0.005]) ** 2  # Of mount and timing: no resection sees it.
_YAW_DRIFT_PER_M = 0.2  # Radians for a relative drift of 1.
_SLIP_PER_S = np.array([0.01, 0.01, 0.002])  # A robot can be pushed while its wheels stand still.
_JUMP_RAD = math.radians(15)
_LONGEST_GAP_S = 1.0
_FASTEST = np.array([40.0, 10.0])  # Metres and radians a second.
_JITTER = 0.3


@dataclass(frozen=True)
class FusionSettings(Settings):
    """How far odometry is trusted, and when the robot is lost."""

    odometry_drift: float = setting(
        0.05, "Error of odometry, as a share of the way driven or turned", low=0.001, high=1
    )
    halt_after_s: float = setting(
        5.0, "Longest time on odometry alone before the robot is lost", unit="s", low=0.1
    )
    halt_sigma_m: float = setting(
        0.5, "Largest error of position before the robot is lost", unit="m", low=0.05
    )
    jump_m: float = setting(
        0.5, "Largest correction that one fix may make on its own word", unit="m", low=0.01
    )
    confirming_fixes: int = setting(
        3, "Separate fixes that must agree before the robot starts or jumps", low=1, high=100
    )


@dataclass(frozen=True, eq=False)
class Estimate:
    """A level pose at z = 0, with the 3x3 covariance of x, y and yaw."""

    map_from_base: Pose
    covariance: np.ndarray

    @classmethod
    def of(cls, fix: Fix, base_from_camera: Pose | None = None) -> Estimate:
        """Where a fix puts the base. With no mount, that is the ground under the camera."""
        camera = fix.map_from_camera
        base = level(camera @ base_from_camera.inverse()) if base_from_camera else footing(camera)
        lever = np.eye(6)
        if base_from_camera:
            lever[:3, 3:] = skew(camera.rotation @ -base_from_camera.inverse().translation)
        planar = lever[PLANAR_AXES]
        return cls(base, planar @ fix.covariance @ planar.T)

    @property
    def sigma_m(self) -> float:
        return level_error_m(self.covariance)

    @property
    def state(self) -> np.ndarray:
        return np.append(self.map_from_base.translation[:2], self.map_from_base.yaw)

    def offset_to(self, other: Estimate) -> np.ndarray:
        x, y, yaw = other.state - self.state
        return np.array([x, y, math.remainder(yaw, math.tau)])


def level(pose: Pose) -> Pose:
    """A body's pose with its height, roll and pitch left out."""
    return Pose.planar(pose.translation[0], pose.translation[1], pose.yaw)


def footing(camera: Pose) -> Pose:
    """The level pose at z = 0 under a camera, facing the way that it looks."""
    east, north, _ = camera.rotation[:, 2]
    return Pose.planar(camera.translation[0], camera.translation[1], math.atan2(north, east))


@dataclass(frozen=True, eq=False)
class _Anchor:
    """An estimate, and what odometry read at its time."""

    estimate: Estimate
    stamp: float
    odom_from_base: Pose
    odometer: np.ndarray
    votes: int = 0


class OdometryFusion:
    """Give it odometry with `move` and fixes with `observe`. It is not safe across threads."""

    def __init__(self, settings: FusionSettings | None = None) -> None:
        self.settings = settings or FusionSettings()
        self.reset()

    def reset(self) -> None:
        self._odometry = PoseHistory(1000)
        self._odometer = np.zeros(2)  # Metres driven and radians turned, whichever way.
        self._anchor: _Anchor | None = None
        self._challenger: _Anchor | None = None

    @property
    def confirming(self) -> bool:
        """Whether the last fix awaits support. Only a fix made afresh gives any, no tracked one."""
        return self._challenger is not None

    def covers(self, stamp: float) -> bool:
        """Whether there is odometry for that time."""
        return self._odometry.at(stamp) is not None

    def move(self, stamp: float, odom_from_base: Pose) -> None:
        """Add a reading. If odometry has broken off or leapt, forget the pose and raise."""
        pose, newest = level(odom_from_base), self._odometry.newest()
        if newest and newest[0] - JUMP_S <= stamp <= newest[0]:
            return
        if newest:
            step, gap_s = _way(newest[1], pose), stamp - newest[0]
            self._odometer = self._odometer + step
            if not 0 < gap_s <= _LONGEST_GAP_S or (step > _JITTER + _FASTEST * gap_s).any():
                self.reset()
                self._odometry.add(stamp, pose)
                raise CbirNavError(
                    f"odometry leapt by {step[0]:.1f} m and {gap_s:.1f} s: finding the pose afresh"
                )
        self._odometry.add(stamp, pose)

    def observe(self, stamp: float, seen: Estimate, *, independent: bool = True) -> None:
        """Weigh a fix against odometry at its stamp. With no odometry then, it is left out."""
        odom_from_base, newest = self._odometry.at(stamp), self._odometry.newest()
        if odom_from_base is None or newest is None:
            return
        seen = replace(seen, covariance=seen.covariance + _MOUNT_ERROR)
        odometer = self._odometer - _way(odom_from_base, newest[1])
        fix = _Anchor(seen, stamp, odom_from_base, odometer, int(independent))
        if self._anchor and (merged := self._merged(self._anchor, fix)):
            self._anchor, self._challenger = merged, None
            return
        self._challenger = (self._challenger and self._merged(self._challenger, fix)) or fix
        if self._challenger.votes >= self.settings.confirming_fixes:
            self._anchor, self._challenger = self._challenger, None

    def estimate(self, stamp: float) -> Estimate | str:
        """The base's pose at a time, or the reason that the robot is lost."""
        odom_from_base = self._odometry.at(stamp)
        if odom_from_base is None:
            return "there is no odometry for this time"
        if self._anchor is None:
            return "no fix has been confirmed yet"
        if (age_s := stamp - self._anchor.stamp) > self.settings.halt_after_s:
            return f"the last confirmed fix is {age_s:.0f} s old"
        carried = self._carried(self._anchor, stamp, odom_from_base, self._odometer)
        if carried.sigma_m > self.settings.halt_sigma_m:
            return f"the position may be {carried.sigma_m:.1f} m off"
        return carried

    def correction(self) -> tuple[float, Pose] | str:
        """The newest odometry's stamp with `map_from_odom`, or why the robot is lost."""
        newest = self._odometry.newest()
        if newest is None:
            return "there is no odometry"
        stamp, odom_from_base = newest
        found = self.estimate(stamp)
        if isinstance(found, str):
            return found
        return stamp, found.map_from_base @ odom_from_base.inverse()

    def _carried(
        self, anchor: _Anchor, stamp: float, odom_from_base: Pose, odometer: np.ndarray
    ) -> Estimate:
        """Odometry's errors are mostly systematic, so they grow with the way, not with its root."""
        start = anchor.estimate
        end = start.map_from_base @ anchor.odom_from_base.inverse() @ odom_from_base
        east, north, _ = end.translation - start.map_from_base.translation
        swing = np.array([-north, east, 1.0])  # What an error of yaw at the start does by the end.
        spread = np.column_stack([np.eye(3)[:, :2], swing])
        slid_m, turned = self.settings.odometry_drift * np.abs(odometer - anchor.odometer)
        veer = (turned + _YAW_DRIFT_PER_M * slid_m) * swing * (0.5, 0.5, 1)
        slip = np.array([slid_m, slid_m, 0]) + _SLIP_PER_S * abs(stamp - anchor.stamp)
        drift = np.outer(veer, veer) + np.diag(slip**2)
        return Estimate(end, spread @ start.covariance @ spread.T + drift)

    def _merged(self, anchor: _Anchor, fix: _Anchor) -> _Anchor | None:
        """The two as one, or None if they disagree."""
        expected = self._carried(anchor, fix.stamp, fix.odom_from_base, fix.odometer)
        offset = expected.offset_to(fix.estimate)
        weight = np.linalg.inv(expected.covariance + fix.estimate.covariance)
        far = math.hypot(*offset[:2]) > self.settings.jump_m or abs(offset[2]) > _JUMP_RAD
        if far or offset @ weight @ offset > _GATE:
            return None
        gain = expected.covariance @ weight
        # Covariance intersection: twice Kalman's. Fixes in a row rest on the same map points, so
        # their errors do not average out.
        covariance = gain @ fix.estimate.covariance
        merged = Estimate(Pose.planar(*(expected.state + gain @ offset)), covariance + covariance.T)
        return replace(fix, estimate=merged, votes=anchor.votes + fix.votes)


def _way(start: Pose, end: Pose) -> np.ndarray:
    """The distance and the angle between two level poses."""
    step = start.inverse() @ end
    return np.array([math.hypot(*step.translation[:2]), abs(step.yaw)])
