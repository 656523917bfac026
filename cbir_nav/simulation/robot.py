"""A differential-drive robot on the street's ground: its true motion, and its wheels' account."""

import math

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.simulation.street import ground_height

RADIUS_M = 0.3
MOUNT = Mount(1.0, 15.0)
"""The camera is above the middle of the axle."""
WHEELS = 0.25 * np.array([[1.0, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
"""Where they touch the ground: a caster in front and one behind, and the left and right wheels."""
WATCHDOG_S = 0.5

# Each is for the speed in metres, and for the turn in radians.
_FASTEST, _SPEEDING_UP, _BRAKING = np.array([1.5, 2.0]), (1.0, 3.2), (2.5, 4.0)
_DRIFT, _VEER_RAD_PER_M = 0.02, 0.002


def standing_on_ground(level: Pose) -> Pose:
    """A level pose, lowered and tilted until its wheels rest on the ground."""
    x, y, _ = level.apply(WHEELS).T
    front, back, left, right = heights = ground_height(x, y)
    span_m = 2 * WHEELS[0, 0]
    tilt = math.atan2(left - right, span_m), math.atan2(back - front, span_m), 0
    return level @ Pose.from_rotation_vector(tilt, (0, 0, heights.mean()))


class Robot:
    """Its odometry is level, errs by 2% in distance and in turning, and veers a little."""

    def __init__(self, street_from_base: Pose, odom_from_base: Pose, seed: int = 0) -> None:
        self.street_from_base, self.odom_from_base = street_from_base, odom_from_base
        """Both are level."""
        self.velocity, self.commanded = np.zeros(2), np.zeros(2)
        """Metres and radians a second."""
        rng = np.random.default_rng(seed)
        self._scales = 1 + _DRIFT * rng.choice([-1, 1], 2)
        self._veer = rng.normal(0, _VEER_RAD_PER_M)
        self._command_age_s = 0.0

    @property
    def street_from_camera(self) -> Pose:
        return standing_on_ground(self.street_from_base) @ MOUNT.ground_from_camera

    @property
    def measured_velocity(self) -> np.ndarray:
        return self.velocity * self._scales + (0, self._veer * self.velocity[0])

    def command(self, speed_m_s: float, turn_rad_s: float) -> None:
        """It holds for `WATCHDOG_S`. One that is no number stops the robot, and raises."""
        self.commanded, self._command_age_s = np.zeros(2), 0.0
        if not math.isfinite(speed_m_s + turn_rad_s):
            raise CbirNavError(f"a velocity must be finite, not {speed_m_s}, {turn_rad_s}")
        self.commanded = np.clip((speed_m_s, turn_rad_s), -_FASTEST, _FASTEST)

    def advance(self, step_s: float) -> None:
        if self._command_age_s >= WATCHDOG_S - 1e-9:
            self.commanded = np.zeros(2)
        self._command_age_s += step_s
        wanted = self.commanded - self.velocity
        most = step_s * np.where(wanted * self.velocity < 0, _BRAKING, _SPEEDING_UP)
        before, measured_before = self.velocity, self.measured_velocity
        self.velocity = before + np.clip(wanted, -most, most)
        if before.any() or self.velocity.any():
            self.street_from_base @= _arc(*(before + self.velocity) * step_s / 2)
            self.odom_from_base @= _arc(*(measured_before + self.measured_velocity) * step_s / 2)


def _arc(length_m: float, turn: float) -> Pose:
    return Pose.planar(length_m * math.cos(turn / 2), length_m * math.sin(turn / 2), turn)
