"""Stamps, poses and fixes out of messages, the same whether from rclpy or from a bag."""

import math
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, is_position
from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.frame import DEFAULT_GPS_SIGMA_M, GpsFix

_RTK_STATUSES = 2, 19  # Ground-based correction, and GPSFix's own.
# Drivers claim a decimetre for a plain differential fix, which is a metre out.
_BEST_SIGMA_M, _BEST_RTK_SIGMA_M = 1.0, 0.05


def stamp_of(message: Any) -> float | None:
    """The header's stamp in seconds. None if it was never set."""
    stamp = message.header.stamp
    return stamp.sec + stamp.nanosec * 1e-9 or None


def frame_of(message: Any) -> str:
    """The header's frame, without the slash that ROS 1 put before it."""
    return str(message.header.frame_id).lstrip("/")


def vector_of(vector: Any) -> np.ndarray:
    return np.array([vector.x, vector.y, vector.z], float)


def pose_of(position: Any, orientation: Any) -> Pose:
    """Raises for a quaternion of zeros, and for numbers that are not finite."""
    with np.errstate(over="ignore"):
        return Pose.from_quaternion([*vector_of(orientation), orientation.w], vector_of(position))


def fix_of(message: Any, stamp: float | None) -> GpsFix:
    """The fix in a NavSatFix or a GPSFix. Raises if it holds none."""
    status = message.status.status if hasattr(message, "status") else 0
    if status < 0:
        raise CbirNavError(f"the GPS has no fix (status {status})")
    latitude, longitude = float(message.latitude), float(message.longitude)
    if not is_position(latitude, longitude):
        raise CbirNavError(f"the GPS gives {latitude:g}, {longitude:g}, which is no position")
    altitude = float(message.altitude) if math.isfinite(message.altitude) else math.nan
    sea_level = not hasattr(getattr(message, "status", None), "service")  # As a GPSFix has it.
    is_known = getattr(message, "position_covariance_type", 0)
    east, north = (float(message.position_covariance[k]) if is_known else 0 for k in (0, 4))
    sigma_m = DEFAULT_GPS_SIGMA_M
    if 0 < east < math.inf and 0 < north < math.inf:
        best_m = _BEST_RTK_SIGMA_M if status in _RTK_STATUSES else _BEST_SIGMA_M
        sigma_m = max(math.sqrt(max(east, north)), best_m)
    return GpsFix(GeoPoint(latitude, longitude, altitude), sigma_m, stamp, sea_level)
