"""Keeping heights above sea level apart from those above the ellipsoid, up to 100 m away."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from cbir_nav.geometry.geodesy import GeoPoint, GeoPose
from cbir_nav.mapping.placing.control import Spot
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.pictures.finding import Picture
from cbir_nav.sources.positions.gps import GpsLog


@dataclass(frozen=True)
class Heights:
    """Brings heights to a map's own kind. With no geoid height, the other kind becomes unknown."""

    sea_level: bool | None
    """The map's kind. None for a map that does not say, which takes every height as it comes."""
    geoid_m: float | None = None

    def point(self, point: GeoPoint, sea_level: bool) -> GeoPoint:
        if self.sea_level in (None, sea_level):
            return point
        geoid_m = math.nan if self.geoid_m is None else self.geoid_m
        return point._replace(altitude=point.altitude + (geoid_m if sea_level else -geoid_m))

    def picture(self, picture: Picture) -> Picture:
        pose = picture.pose
        if pose and self.geoid_m is not None:  # Otherwise a pose is used exactly as given.
            pose = GeoPose.at(self.point(pose.place, pose.sea_level), pose.rotation, self._kind)
        return replace(picture, pose=pose, gps=picture.gps and self._fix(picture.gps))

    def log(self, log: GpsLog | None) -> GpsLog | None:
        return log and GpsLog(map(self._fix, log.fixes))

    def spot(self, spot: Spot) -> Spot:
        return replace(spot, point=self.point(spot.point, spot.sea_level), sea_level=self._kind)

    @property
    def _kind(self) -> bool:
        return bool(self.sea_level)

    def _fix(self, fix: GpsFix) -> GpsFix:
        if self.sea_level in (None, fix.sea_level):
            return fix
        return replace(fix, point=self.point(fix.point, fix.sea_level), sea_level=self._kind)
