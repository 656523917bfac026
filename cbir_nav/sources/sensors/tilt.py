"""Which way is up, from an IMU (REP 145)."""

import math
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose, skew
from cbir_nav.sources.sensors.history import History
from cbir_nav.sources.sensors.sensor_messages import vector_of

_GRAVITY = 9.81
_SETTLING_S = 2.0  # Longer than a stride, so that walking does not tilt the estimate.
_MAX_STEP_S = 0.5


class Tilt:
    """The up direction in the IMU's own frame, over the last few seconds."""

    def __init__(self) -> None:
        self.history: History[np.ndarray] = History(1000)
        self._averaged_s = 0.0

    def add(self, message: Any, stamp: float) -> None:
        """Take the IMU's own orientation, or work one out if it gives none."""
        quaternion = np.array([*vector_of(message.orientation), message.orientation.w])
        # A driver with no orientation should flag it, but many leave the field as it was made.
        is_given = message.orientation_covariance[0] != -1 and quaternion[:3].any()
        force = vector_of(message.linear_acceleration)
        if is_given or (not force.any() and message.orientation_covariance[0] != -1):
            up = Pose.from_quaternion(quaternion).rotation[2]
        else:
            up = self._filtered(force, vector_of(message.angular_velocity), stamp)
        self.history.add(stamp, up)

    def _filtered(self, force: np.ndarray, turn_rate: np.ndarray, stamp: float) -> np.ndarray:
        """The gyroscope carries the estimate, and the accelerometer slowly pulls it to gravity."""
        if not (0 < np.abs(force).max() < 50 * _GRAVITY and np.abs(turn_rate).max() < 100):
            raise CbirNavError("the IMU gives neither an orientation nor a usable acceleration")
        last = self.history.newest()
        step_s = stamp - last[0] if last else math.inf
        if last is None or abs(step_s) > _MAX_STEP_S:
            self._averaged_s, up = 0.0, force
        else:
            step_s = max(step_s, 1e-6)
            self._averaged_s = min(self._averaged_s + step_s, _SETTLING_S)
            carried = last[1] - step_s * skew(turn_rate) @ last[1]
            up = carried + (force / _GRAVITY - carried) * step_s / (self._averaged_s + step_s)
        return up / np.linalg.norm(up)
