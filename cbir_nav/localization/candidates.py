"""Which database pictures to match a frame against: by GPS, by likeness, or by a known pose."""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.features.keypoints import Keypoints, density
from cbir_nav.features.matching import likeness
from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.frame import Frame
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPoints

VIEW_RANGE_M = 20.0
"""How far from a database picture its view can still be recognised."""

_NEAREST, _RANKED = 24, 40
_TWIN_LIKENESS, _TWIN_M = 0.4, 5.0
_BEST, _PROBED = 500, 280  # Of a picture's points, which are stored best first.
_EXPECTED = 3  # Pictures.


@dataclass(frozen=True, eq=False)
class Area:
    """A circle in the map's frame that should hold the camera."""

    centre: np.ndarray
    radius_m: float

    def pictures(self, map_: Map) -> list[int]:
        return map_.ids_near(self.centre, self.radius_m + VIEW_RANGE_M)

    def reaches(self, position: np.ndarray) -> bool:
        """Whether a map position (3,) is within viewing range of the circle."""
        return self.holds(position, VIEW_RANGE_M)

    def holds(self, position: np.ndarray, slack_m: float) -> bool:
        return math.dist(position[:2], self.centre[:2]) <= self.radius_m + slack_m

    def distance_from(self, map_: Map) -> float:
        """How far the centre is outside the box round the map's pictures, through the Earth."""
        (x, y, z), ((west, south), (east, north)) = self.centre.tolist(), map_.bounds.tolist()
        below = z if abs(z) > 10_000 else 0.0
        return math.hypot(max(west - x, 0, x - east), max(south - y, 0, y - north), below)


def gps_area(frame: Frame, map_: Map, max_speed: float) -> Area | None:
    """A circle of three sigmas round the frame's GPS fix, widened by its age times `max_speed`."""
    if frame.gps is None or map_.frame is None:
        return None
    stamps = frame.stamp, frame.gps.stamp
    age_s = abs(stamps[0] - stamps[1]) if stamps[0] is not None and stamps[1] is not None else 0.0
    centre = map_.frame.to_local((*frame.gps.point[:2], map_.frame.origin.altitude))
    sigma_m = float(np.hypot(frame.gps.sigma_m, map_.earth_sigma_m))
    return Area(centre, 3 * sigma_m + max_speed * age_s)


def expected_points(map_: Map, picture_ids: Sequence[int], seen: MapPoints) -> MapPoints:
    """The points of `seen` that a frame should show: the best of the first few pictures.

    Each counts for no more points than a map of the usual size holds.
    """
    best = [_best_points(map_, i) for i in picture_ids[:_EXPECTED]]
    is_all = sum(map(len, best)) == sum(len(map_.points(i)) for i in picture_ids)
    return seen if is_all else MapPoints.join(best).distinct()


def _best_points(map_: Map, picture_id: int) -> MapPoints:
    points, count = map_.points(picture_id), _BEST * density(map_.picture(picture_id).camera)
    return points if len(points) <= count else points[:count]


def _probed(map_: Map, picture_id: int) -> np.ndarray:
    return map_.points(picture_id).descriptors[: _PROBED * density(map_.picture(picture_id).camera)]


def likenesses(map_: Map, picture_ids: Sequence[int], probes: Keypoints) -> dict[int, int]:
    scores = likeness(probes.descriptors, (_probed(map_, i) for i in picture_ids))
    return dict(zip(picture_ids, scores, strict=True))


def most_alike(map_: Map, scores: dict[int, int], count: int) -> list[int]:
    """Ids of the `count` pictures in one submap with the best match scores, best first.

    If a picture of another spot comes close, it is added, so that a twin gets its hearing.
    """
    ranked = [map_.picture(i) for i in heapq.nlargest(_RANKED, scores, scores.__getitem__)]
    ranked = [picture for picture in ranked if picture.submap == ranked[0].submap]
    best, spot = ranked[:count], ranked[0].map_from_camera.translation
    twins = [
        picture
        for picture in ranked[count:]
        if scores[picture.id] > _TWIN_LIKENESS * scores[ranked[0].id]
        and math.dist(picture.map_from_camera.translation, spot) > _TWIN_M
    ]
    return [picture.id for picture in best + twins[:1]]


def seeing_the_same(map_: Map, map_from_camera: Pose, submap: int, count: int) -> list[int]:
    """The pictures of a submap that were taken nearest to a pose, looking the same way."""
    position, forward = map_from_camera.translation, map_from_camera.rotation[:, 2]
    pictures = [map_.picture(i) for i in map_.ids_near(position, 3 * VIEW_RANGE_M, _NEAREST)]
    pictures = [picture for picture in pictures if picture.submap == submap]
    if not pictures:
        return []
    offsets = np.array([p.map_from_camera.translation for p in pictures]) - position
    facing = np.array([p.map_from_camera.rotation[:, 2] for p in pictures]) @ forward
    facing[[p.camera.lens == "equirectangular" for p in pictures]] = 1
    costs = np.linalg.norm(offsets, axis=1) + 2 * VIEW_RANGE_M * (1 - facing)
    return [pictures[i].id for i in np.argsort(costs)[:count]]
