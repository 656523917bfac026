"""What a camera's, a GPS receiver's and an IMU's drivers publish."""

import numpy as np

from cbir_nav.geometry.ground import Mount
from cbir_nav.messages import fields
from cbir_nav.messages.fields import Fields, Message
from cbir_nav.sources.frame import GpsFix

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
