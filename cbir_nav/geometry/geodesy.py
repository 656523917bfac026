"""Positions on the Earth, and flat east-north-up frames that touch it."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyproj
from numpy.typing import ArrayLike

from cbir_nav.geometry.pose import Pose

_ELLIPSOID = pyproj.Geod(ellps="WGS84")
_INVERSE = pyproj.enums.TransformDirection.INVERSE


class GeoPoint(NamedTuple):
    """WGS 84 degrees, and metres above the ellipsoid (NaN if unknown)."""

    latitude: float
    longitude: float
    altitude: float = math.nan


@dataclass(frozen=True, eq=False)
class GeoPose:
    """A camera on the Earth: `rotation` takes its optical frame to east-north-up at `point`."""

    point: GeoPoint
    rotation: np.ndarray
    elevation: float = math.nan
    """Metres above sea level, or above something unstated, where `point` has no altitude."""

    @classmethod
    def at(cls, place: GeoPoint, rotation: np.ndarray, sea_level: bool) -> GeoPose:
        """From a point whose height is of either kind."""
        if sea_level:
            return cls(place._replace(altitude=math.nan), rotation, place.altitude)
        return cls(place, rotation)

    @property
    def sea_level(self) -> bool:
        return math.isfinite(self.elevation)

    @property
    def place(self) -> GeoPoint:
        """`point`, with whichever height is known."""
        return self.point._replace(altitude=self.elevation) if self.sea_level else self.point


class LocalFrame:
    """East, north and up in metres from an origin. A map's frame is one of these.

    With `sea_level`, the heights of `origin` and of arrays are above sea level, or above something
    unstated. The points and poses that it gives out then have an altitude of NaN.
    """

    def __init__(self, origin: GeoPoint, *, sea_level: bool = False) -> None:
        self.sea_level = sea_level
        altitude = origin.altitude if math.isfinite(origin.altitude) else 0.0
        self.origin = origin._replace(altitude=altitude)
        self._earth_from_local = Pose(_enu_axes(origin), _to_earth(np.array(self.origin)))
        self._local_from_earth = self._earth_from_local.inverse()

    @property
    def datum(self) -> GeoPoint:
        """The origin as it may be published."""
        return self._published(self.origin)

    def to_local(self, points: ArrayLike) -> np.ndarray:
        """From (..., 3) latitude, longitude, altitude. An unknown altitude is the origin's."""
        geodetic = np.array(points, float)
        geodetic[..., 2][np.isnan(geodetic[..., 2])] = self.origin.altitude
        return self._local_from_earth.apply(_to_earth(geodetic))

    def to_geodetic(self, points: ArrayLike) -> np.ndarray:
        """From (..., 3) local points to latitude, longitude, altitude."""
        earth = self._earth_from_local.apply(points).T
        longitude, latitude, altitude = _geocentric().transform(
            earth[0], earth[1], earth[2], direction=_INVERSE
        )
        return np.array([latitude, longitude, altitude]).T

    def to_geo(self, point: ArrayLike) -> GeoPoint:
        return self._published(GeoPoint(*self.to_geodetic(point).tolist()))

    def to_local_pose(self, pose: GeoPose) -> Pose:
        return Pose(self._local_from_enu(pose.point) @ pose.rotation, self.to_local(pose.place))

    def to_geo_pose(self, local_from_camera: Pose) -> GeoPose:
        place = GeoPoint(*self.to_geodetic(local_from_camera.translation).tolist())
        rotation = self._local_from_enu(place).T @ local_from_camera.rotation
        return GeoPose.at(place, rotation, self.sea_level)

    def _published(self, point: GeoPoint) -> GeoPoint:
        return point._replace(altitude=math.nan) if self.sea_level else point

    def _local_from_enu(self, point: GeoPoint) -> np.ndarray:
        return self._local_from_earth.rotation @ _enu_axes(point)


def from_earth_centred(x: float, y: float, z: float) -> GeoPoint:
    """From ECEF metres."""
    longitude, latitude, altitude = _geocentric().transform(x, y, z, direction=_INVERSE)
    return GeoPoint(latitude, longitude, altitude)


def is_position(latitude: float, longitude: float) -> bool:
    """False for NaN, for what is out of range, and for the 0, 0 that receivers give for no fix."""
    return abs(latitude) <= 90 and abs(longitude) <= 180 and bool(latitude or longitude)


def distance_m(a: GeoPoint, b: GeoPoint) -> float:
    """The distance over the ellipsoid, however far."""
    return float(_ELLIPSOID.inv(a.longitude, a.latitude, b.longitude, b.latitude)[2])


def distances_m(start: GeoPoint, latitudes: np.ndarray, longitudes: np.ndarray) -> np.ndarray:
    """`distance_m` from one point to each of many."""
    starts = np.full_like(longitudes, start.longitude), np.full_like(latitudes, start.latitude)
    return _ELLIPSOID.inv(*starts, longitudes, latitudes)[2]


@functools.cache
def _geocentric() -> pyproj.Transformer:
    return pyproj.Transformer.from_pipeline("+proj=cart +ellps=WGS84")


def _to_earth(geodetic: np.ndarray) -> np.ndarray:
    latitude, longitude, altitude = geodetic.T
    return np.array(_geocentric().transform(longitude, latitude, altitude)).T


def _enu_axes(point: GeoPoint) -> np.ndarray:
    """Columns east, north and up, in Earth-centred coordinates."""
    latitude, longitude = math.radians(point.latitude), math.radians(point.longitude)
    sin_lat, cos_lat = math.sin(latitude), math.cos(latitude)
    sin_lon, cos_lon = math.sin(longitude), math.cos(longitude)
    return np.array(
        [
            [-sin_lon, -sin_lat * cos_lon, cos_lat * cos_lon],
            [cos_lon, -sin_lat * sin_lon, cos_lat * sin_lon],
            [0.0, cos_lat, sin_lat],
        ]
    )
