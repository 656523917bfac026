"""Latitude and longitude as a place to drive to."""

import math

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, distance_m, is_position
from cbir_nav.geometry.pose import Pose
from cbir_nav.store.map import Map

_REACH_M = 50.0
_FLAT_M = 100_000.0  # Much further, and the far side of the Earth would project onto the map.
NOWHERE_M = -10 * _FLAT_M
"""The x and y of a refused goal, where the answer must be a point, as that of `/fromLL` must.

Nav2 refuses a point below its costmap's origin. NaN passes that check and crashes its planner.
"""


def goal_in_map(opened: Map, point: GeoPoint, start: Pose | None = None) -> Pose:
    """A level pose at the point, facing away from `start`. Raises if the map does not reach it."""
    frame = opened.earth_frame("a goal by latitude and longitude")
    place = f"{point.latitude:.6f}, {point.longitude:.6f}"
    if not is_position(point.latitude, point.longitude):
        raise CbirNavError(f"the goal {place} is no position")
    # A goal is typed with no altitude, which ROS turns into 0: the datum's serves better.
    xy = frame.to_local(point._replace(altitude=math.nan))[:2]
    away_m = distance_m(frame.origin, point)
    if away_m > _FLAT_M or not opened.ids_near(xy, _REACH_M, 1):
        raise CbirNavError(
            f"the goal {place} is outside the map: {away_m / 1000:.2f} km from its datum, "
            f"with no picture within {_REACH_M:.0f} m"
        )
    east, north = xy - start.translation[:2] if start else np.zeros(2)
    return Pose.planar(xy[0], xy[1], math.atan2(north, east))
