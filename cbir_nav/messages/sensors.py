"""What a camera's, a GPS receiver's, an IMU's and a robot's drivers publish."""

import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.fields import Fields, Header, Message
from cbir_nav.sources.frame import GpsFix

ODOMETRY = "nav_msgs/msg/Odometry"

_DIAGONAL_KNOWN = 2


def jpeg_message(header: Fields, jpeg: bytes) -> Message:
    picture = {"header": header, "format": "jpeg", "data": np.frombuffer(jpeg, np.uint8)}
    return Message("sensor_msgs/msg/CompressedImage", picture)


def fix_message(header: Fields, fix: GpsFix) -> Message:
    return Message(
        "sensor_msgs/msg/NavSatFix",
        {
            "header": header,
            "status": {"status": 0, "service": 1},
            **fix.point._asdict(),
            "position_covariance": np.diag([1, 1, 4]) * fix.sigma_m**2,
            "position_covariance_type": _DIAGONAL_KNOWN,
        },
    )


def tilt_message(header: Fields, up: np.ndarray) -> Message:
    """An IMU in a camera's optical frame, in which `up` (3,) is up. Its heading means nothing."""
    orientation = fields.pose(Mount.from_up(1.0, up).ground_from_camera)["orientation"]
    return Message("sensor_msgs/msg/Imu", {"header": header, "orientation": orientation})


def odometry_message(
    header: Header,
    odom_from_base: Pose,
    velocity: ArrayLike = (0.0, 0.0, 0.0),
    odom_frame: str = "odom",
    base_frame: str = "base_link",
) -> Message:
    """`velocity` is in metres a second ahead and to the left, and radians a second."""
    x, y, turn = np.asarray(velocity, float).tolist()
    return Message(
        ODOMETRY,
        {
            "header": header.within(odom_frame),
            "child_frame_id": base_frame,
            "pose": {"pose": fields.pose(odom_from_base)},
            "twist": {"twist": {"linear": {"x": x, "y": y}, "angular": {"z": turn}}},
        },
    )
