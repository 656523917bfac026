"""How an IMU has turned, by its gyroscope alone."""

from typing import Any

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.sensors.history import PoseHistory
from cbir_nav.sources.sensors.sensor_messages import vector_of

_LONGEST_STEP_S, _FASTEST_RAD_S = 0.1, 100.0


class Gyroscope:
    """`history` holds the IMU's attitude in a frame that slowly drifts, and is empty if unknown."""

    def __init__(self) -> None:
        self.history = PoseHistory(1000)

    def add(self, message: Any, stamp: float) -> None:
        rate, last = vector_of(message.angular_velocity), self.history.newest()
        # A real gyroscope never reads exactly zero, but a driver that has none leaves it so.
        is_given = message.angular_velocity_covariance[0] != -1
        if not (is_given and 0 < np.abs(rate).max() < _FASTEST_RAD_S):
            self.history.clear()
        elif last is None or abs(stamp - last[0]) > _LONGEST_STEP_S:
            self.history.clear()
            self.history.add(stamp, last[1] if last else Pose())
        else:
            self.history.add(stamp, last[1] @ Pose.from_rotation_vector(rate * (stamp - last[0])))
