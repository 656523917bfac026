"""What a map holds about a line of sight: points beside it, and pictures that look at it."""

from __future__ import annotations

import math

import numpy as np

from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPicture

_NEARBY_M, _NEARBY = 60.0, 200
_BESIDE, _BESIDE_ANGLE = 9, math.radians(4)
_FARTHEST_GUESS_M = 35.0  # The nearer views that this picks can still refute a farther range.
_CROWD, _OTHER_SURFACE = 5, 0.3
_POINT_PICTURES = 8
_COMPANY = 3
_REACH_M, _REACH_SHARES = 2.4, (0.1, 0.4)
_UPRIGHT = (1, 1, 0.4)  # Walls and posts are vertical: a point above a spot vouches for it too.
# Less parallax fixes the range poorly, and more changes the look.
_PARALLAXES_DEG = (8, 4, 14, 6, 20, 10, 3)
_GOOD_RANGE_M, _GOOD_ANGLE = 8.0, math.radians(20)


class Neighbourhood:
    """The surroundings of the line of sight through one pixel of a mapped picture."""

    def __init__(self, opened: Map, picture: MapPicture, pixel: np.ndarray) -> None:
        pose = picture.map_from_camera
        self.origin, self.ray = pose.translation, pose.rotation @ picture.camera.rays(pixel)
        near = map(opened.picture, opened.ids_near(self.origin, _NEARBY_M, _NEARBY))
        self._pictures = [p for p in near if p.submap == picture.submap and p.id != picture.id]
        offsets = opened.points(picture.id).positions - self.origin
        ranges_m = np.linalg.norm(offsets, axis=1)
        cosines = offsets @ self.ray / ranges_m
        self._close_m = ranges_m[cosines > math.cos(_BESIDE_ANGLE)]
        beside_m = ranges_m[np.argsort(-cosines)[:_BESIDE]] if len(offsets) else [_GOOD_RANGE_M]
        near_m, middle_m, far_m = np.quantile(beside_m, (0.1, 0.5, 0.9)).clip(0, _FARTHEST_GUESS_M)
        self.guess_m = float(middle_m)
        """The likely range, going by the picture's own points."""
        self.views = self._views(
            [middle_m, near_m, middle_m, far_m, middle_m, middle_m / 2, 2 * middle_m]
        )
        """Other pictures to compare with, for that range and for others."""
        holders = picture, *self._pictures[:_POINT_PICTURES], *self.views
        self._points = opened.points_of(holder.id for holder in holders).positions

    def at(self, range_m: float) -> np.ndarray:
        return self.origin + range_m * self.ray

    def gap(self, range_m: float) -> float:
        """The mean distance from that range to the three nearest map points; above 1 is too far."""
        least_m, most_m = np.multiply(_REACH_SHARES, range_m)
        distances_m = np.linalg.norm((self._points - self.at(range_m)) * _UPRIGHT, axis=1)
        nearest_m = np.sort(np.r_[distances_m, [math.inf] * _COMPANY])[:_COMPANY]
        return float(nearest_m.mean() / np.clip(_REACH_M, least_m, most_m))

    def contradicts(self, range_m: float) -> bool:
        """Whether the picture has many points right beside the pixel, and none at that range."""
        apart = np.abs(np.log(self._close_m / range_m))
        return len(apart) >= _CROWD and bool(apart.min() > _OTHER_SURFACE)

    def better_pictures(self, range_m: float) -> list[tuple[MapPicture, np.ndarray]]:
        """Other pictures of the point at that range, with its pixel (2,), best view first."""
        spot, found = self.at(range_m), []
        for other in self._pictures:
            seen = other.map_from_camera.inverse().apply(spot)
            if other.camera.contains(pixel := other.camera.project(seen), 1):
                other_m = float(np.linalg.norm(seen))
                off_axis = math.acos(seen[2] / other_m)
                cost = abs(math.log(other_m / _GOOD_RANGE_M)) + max(1 - off_axis / _GOOD_ANGLE, 0)
                found.append((cost + 2 * self._parallax(other, spot), other, pixel))
        return [(other, pixel) for _, other, pixel in sorted(found, key=lambda row: row[0])]

    def nearest_view_m(self, range_m: float) -> float:
        """How near the nearest other picture that has that spot in view was taken."""
        places = [other.map_from_camera.translation for other, _ in self.better_pictures(range_m)]
        return min((math.dist(place, self.at(range_m)) for place in places), default=math.inf)

    def _views(self, ranges_m: list[float]) -> list[MapPicture]:
        chosen: list[MapPicture] = []
        for range_m, wanted_deg in zip(ranges_m, _PARALLAXES_DEG, strict=True):
            spot, costs = self.at(range_m), {}
            for other in self._pictures:
                seen = other.map_from_camera.inverse().apply(spot)
                if other not in chosen and other.camera.contains(other.camera.project(seen)):
                    parallax_deg = max(math.degrees(self._parallax(other, spot)), 0.01)
                    costs[other] = abs(math.log(parallax_deg / wanted_deg))
                    costs[other] += 2.5 * abs(math.log(np.linalg.norm(seen) / range_m))
            if costs:
                chosen.append(min(costs, key=costs.__getitem__))
        return chosen

    def _parallax(self, other: MapPicture, spot: np.ndarray) -> float:
        sight = spot - other.map_from_camera.translation
        return math.acos(np.clip(self.ray @ sight / np.linalg.norm(sight), -1, 1))
