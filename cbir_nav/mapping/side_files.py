"""The files that a build is given beside its pictures. They are read before any long work."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cbir_nav.geometry.geodesy import GeoPoint, LocalFrame
from cbir_nav.mapping.heights import Heights
from cbir_nav.mapping.imported import ColmapModel
from cbir_nav.mapping.placing.control import read_marks, spots_in
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.sources.pictures.finding import Picture
from cbir_nav.sources.positions.gps import GpsLog, read_gps
from cbir_nav.sources.settings import InputSettings


class SideFiles:
    """Control points' marks, a COLMAP model and a GPS log, each if it was given."""

    def __init__(self, settings: MapSettings, input_settings: InputSettings) -> None:
        self.marks = read_marks(Path(settings.control)) if settings.control else []
        self.colmap = ColmapModel(Path(settings.colmap)) if settings.colmap else None
        self._geoid_m, self.has_log = settings.geoid_height, bool(input_settings.gps)
        self._log = read_gps(Path(input_settings.gps_log)) if input_settings.gps_log else None

    def check(self, pictures: Sequence[Picture]) -> None:
        """Raise if they do not go with these pictures."""
        spots_in(self.marks, pictures)
        if self.colmap:
            self.colmap.views_of(pictures)

    def timed_log(self, pictures: Sequence[Picture]) -> GpsLog | None:
        """The GPS log, unless its rows name the pictures, which leaves no clock to be wrong."""
        names = [(picture.name, picture.path) for picture in pictures]
        return None if self._log is None or any(self._log.named(names)) else self._log

    def frame_for(self, pictures: Sequence[Picture]) -> LocalFrame | None:
        """A frame whose origin is the middle one of all positions, so never a stray fix.

        Its heights are of the kind that most poses have, or else control points, or else fixes.
        """
        posed = [(p.pose.place, p.pose.sea_level) for p in pictures if p.pose]
        fixed = [(p.gps.point, p.gps.sea_level) for p in pictures if p.gps and not p.pose]
        marked = [(spot.point, spot.sea_level) for spot in spots_in(self.marks, pictures)]
        if not (known := posed + fixed or marked):
            return None
        kinds = (
            [sea_level for point, sea_level in group if np.isfinite(point.altitude)]
            for group in (posed, marked, fixed)
        )
        stated = next(filter(None, kinds), None)
        sea_level = stated is None or (self._geoid_m is None and statistics.mode(stated))
        heights = Heights(sea_level, self._geoid_m)
        points = [heights.point(*each) for each in known]
        local = LocalFrame(points[0]).to_local(points)
        middle = points[np.argmin(np.linalg.norm(local - np.median(local, axis=0), axis=1))]
        altitudes = _altitudes(points) or _altitudes([heights.point(*each) for each in marked])
        origin = middle._replace(altitude=float(np.median(altitudes or [0.0])))
        return LocalFrame(origin, sea_level=sea_level)


def point_of(picture: Picture) -> GeoPoint | None:
    return picture.pose.place if picture.pose else picture.gps.point if picture.gps else None


def rough_positions(pictures: Sequence[Picture], frame: LocalFrame | None) -> np.ndarray | None:
    """(n, 3), or None unless most are known. One with no fix is near those before and after it."""
    points = np.array([point_of(picture) or (np.nan,) * 3 for picture in pictures])
    known = np.flatnonzero(np.isfinite(points[:, 0]))
    if frame is None or len(known) < len(pictures) / 2:
        return None
    everyone = np.arange(len(pictures))
    return np.column_stack([np.interp(everyone, known, x) for x in frame.to_local(points[known]).T])


def _altitudes(points: Sequence[GeoPoint]) -> list[float]:
    return [point.altitude for point in points if np.isfinite(point.altitude)]
