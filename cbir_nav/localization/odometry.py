"""A robot's place on the map's plane, from visual fixes and the odometry between them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from cbir_nav.geometry.pose import Pose, footing, level, skew
from cbir_nav.localization.result import Fix, level_error_m
from cbir_nav.settings import Settings, setting
from cbir_nav.sources.sensors.odometer import OdometryReading

PLANAR_AXES = [0, 1, 5]
"""Where x, y and yaw are among the six axes of a covariance."""

_GATE = 16.3  # Chi-squared with three degrees of freedom, at 99.9%.
_MOUNT_ERROR = np.diag([0.02, 0.02, 0.005]) ** 2  # Of mount and timing: no resection sees it.
_YAW_DRIFT_PER_M = 0.2  # Radians for a relative drift of 1.
_SLIP_PER_S = np.array([0.01, 0.01, 0.002])
_JUMP_RAD = math.radians(15)


@dataclass(frozen=True)
class FusionSettings(Settings):
    """How far odometry is trusted, and when the robot is lost."""

    odometry_drift: float = setting(
        0.05, "Error of odometry, as a share of the way driven or turned", low=0.001, high=1
    )
    halt_after_s: float = setting(
        5.0, "Longest drive on odometry alone; a robot that stands is not lost", unit="s", low=0.1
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


@dataclass(frozen=True, eq=False)
class _Anchor:
    """An estimate, and what odometry read at its time."""

    estimate: Estimate
    reading: OdometryReading
    votes: int = 0


class OdometryFusion:
    """Gates fixes against odometry, and carries the pose between them.

    One thread may `observe` while another asks for an `estimate`.
    """

    def __init__(self, settings: FusionSettings | None = None) -> None:
        self.settings = settings or FusionSettings()
        self.reset()

    def reset(self) -> None:
        self._anchor: _Anchor | None = None
        self._challenger: _Anchor | None = None

    @property
    def confirming(self) -> bool:
        """Whether the last fix still needs confirming. Only fixes matched afresh confirm it."""
        return self._challenger is not None

    def observe(
        self, reading: OdometryReading, seen: Estimate, *, independent: bool = True
    ) -> None:
        """Gate a fix against the odometry at its stamp, and fuse it if they agree."""
        seen = replace(seen, covariance=seen.covariance + _MOUNT_ERROR)
        fix = _Anchor(seen, reading, int(independent))
        if merged := self._merged(self._anchor, fix):
            self._anchor, self._challenger = merged, None
            return
        self._challenger = self._merged(self._challenger, fix) or fix
        if self._challenger.votes >= self.settings.confirming_fixes:
            self._anchor, self._challenger = self._challenger, None

    def estimate(self, reading: OdometryReading) -> Estimate | str:
        """The base's pose at the time of a reading, or the reason that the robot is lost."""
        anchor = self._anchor
        if anchor is None or anchor.reading.run != reading.run:
            return "no fix has been confirmed yet"
        if (age_s := reading.driving_s - anchor.reading.driving_s) > self.settings.halt_after_s:
            return f"it has driven for {age_s:.0f} s since the last confirmed fix"
        carried = self._carried(anchor, reading)
        if carried.sigma_m > self.settings.halt_sigma_m:
            return f"the position may be {carried.sigma_m:.1f} m off"
        return carried

    def _carried(self, anchor: _Anchor, reading: OdometryReading) -> Estimate:
        """Propagate an estimate by odometry, whose sigma grows linearly with distance."""
        start, then = anchor.estimate, anchor.reading
        end = start.map_from_base @ then.odom_from_base.inverse() @ reading.odom_from_base
        east, north, _ = end.translation - start.map_from_base.translation
        swing = np.array([-north, east, 1.0])  # What an error of yaw at the start does by the end.
        spread = np.column_stack([np.eye(3)[:, :2], swing])
        slid_m, turned = self.settings.odometry_drift * np.abs(reading.travelled - then.travelled)
        veer = (turned + _YAW_DRIFT_PER_M * slid_m) * swing * (0.5, 0.5, 1)
        slip = np.array([slid_m, slid_m, 0]) + _SLIP_PER_S * abs(reading.driving_s - then.driving_s)
        drift = np.outer(veer, veer) + np.diag(slip**2)
        return Estimate(end, spread @ start.covariance @ spread.T + drift)

    def _merged(self, anchor: _Anchor | None, fix: _Anchor) -> _Anchor | None:
        """Fuse a fix into an anchor. None if they disagree or odometry does not relate them."""
        if anchor is None or anchor.reading.run != fix.reading.run:
            return None
        expected = self._carried(anchor, fix.reading)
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
