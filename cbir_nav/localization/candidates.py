"""Which database pictures to match a frame against: by GPS, by likeness, or by a known pose."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.features.keypoints import Keypoints, density
from cbir_nav.features.matching import likeness
from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.frame import Frame
from cbir_nav.store.map import Map

VIEW_RANGE_M = 20.0
"""How far from a database picture its view can still be recognised."""

_NEAREST = 24
_PROBED = 500  # Of a picture's points, which are stored best first.


@dataclass(frozen=True, eq=False)
class Area:
    """A circle in the map's frame that should hold the camera."""

    centre: np.ndarray
    radius_m: float

    def pictures(self, map_: Map) -> list[int]:
        return map_.ids_near(self.centre, self.radius_m + VIEW_RANGE_M)

    def reaches(self, position: np.ndarray) -> bool:
        """Whether a camera within the circle could be taken for one at that position."""
        return bool(np.linalg.norm((position - self.centre)[:2]) <= self.radius_m + VIEW_RANGE_M)

    def distance_from(self, map_: Map) -> float:
        """How far the centre is outside the box round the map's pictures, through the Earth."""
        outside = self.centre[:2] - np.clip(self.centre[:2], *map_.bounds)
        below = self.centre[2] if abs(self.centre[2]) > 10_000 else 0.0
        return float(np.linalg.norm([*outside, below]))


def gps_area(frame: Frame, map_: Map, max_speed: float) -> Area | None:
    """Three sigmas round the frame's fix, and as far as the camera may have gone since."""
    if frame.gps is None:
        return None
    stamps = frame.stamp, frame.gps.stamp
    age_s = abs(stamps[0] - stamps[1]) if stamps[0] is not None and stamps[1] is not None else 0.0
    centre = map_.frame.to_local((*frame.gps.point[:2], map_.frame.origin.altitude))
    sigma_m = float(np.hypot(frame.gps.sigma_m, map_.earth_sigma_m))
    return Area(centre, 3 * sigma_m + max_speed * age_s)


def likeness_to(map_: Map, picture_id: int, probes: Keypoints) -> int:
    probed = _PROBED * density(map_.picture(picture_id).camera)
    return likeness(probes.descriptors, map_.points(picture_id).descriptors[:probed])


def most_alike(map_: Map, picture_ids: Sequence[int], probes: Keypoints, count: int) -> list[int]:
    """The pictures that look most like the frame, best first, all from one piece of the map."""
    best = heapq.nlargest(count, picture_ids, lambda i: likeness_to(map_, i, probes))
    return [i for i in best if map_.picture(i).piece == map_.picture(best[0]).piece]


def seeing_the_same(map_: Map, map_from_camera: Pose, piece: int, count: int) -> list[int]:
    """The pictures of a piece that were taken nearest to a pose, looking the same way."""
    position, forward = map_from_camera.translation, map_from_camera.rotation[:, 2]
    pictures = [map_.picture(i) for i in map_.ids_near(position, 3 * VIEW_RANGE_M, _NEAREST)]
    pictures = [picture for picture in pictures if picture.piece == piece]
    if not pictures:
        return []
    offsets = np.array([p.map_from_camera.translation for p in pictures]) - position
    facing = np.array([p.map_from_camera.rotation[:, 2] for p in pictures]) @ forward
    facing[[p.camera.lens == "equirectangular" for p in pictures]] = 1
    costs = np.linalg.norm(offsets, axis=1) + 2 * VIEW_RANGE_M * (1 - facing)
    return [pictures[i].id for i in np.argsort(costs)[:count]]
