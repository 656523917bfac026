"""The last word on motion: a scan of all that the robot must not touch, for a collision monitor."""

import enum
import math
from typing import NamedTuple

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.scenes.scene import Scan

_BEARINGS = 180
_RANGE_MIN_M, _RANGE_MAX_M = 0.01, 6.0
_SKIN_M = 0.02


class Stop(enum.IntEnum):
    NOTHING = 0
    DRIVING = 1
    """The robot may still turn on the spot, to look about."""
    ALL = 2


class Hold(NamedTuple):
    """What the robot must not do just now, and why."""

    stop: Stop = Stop.NOTHING
    cause: str = ""


def guard_scan(points: np.ndarray, odom_from_base: Pose, radius_m: float, stop: Stop) -> Scan:
    """The nearest of `points` (n, 2) on each bearing from the base, all the way round.

    Nothing is put inside the robot, where it would also keep it from turning or leaving, unless
    all motion is to stop.
    """
    step, skin_m = math.tau / _BEARINGS, radius_m + _SKIN_M
    x, y = ((points - odom_from_base.translation[:2]) @ odom_from_base.rotation[:2, :2]).T
    ranges = np.full(_BEARINGS, np.inf, np.float32)
    bearings = np.rint((np.arctan2(y, x) + math.pi) / step).astype(int) % _BEARINGS
    np.minimum.at(ranges, bearings, np.maximum(np.hypot(x, y), skin_m))
    ranges[ranges >= _RANGE_MAX_M] = np.inf
    if stop:
        ranges[:] = skin_m if stop == Stop.DRIVING else radius_m / 2
    return Scan(-math.pi, step, _RANGE_MIN_M, _RANGE_MAX_M, ranges)
