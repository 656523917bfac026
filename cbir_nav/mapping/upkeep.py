"""What a new walk shows of the earlier pictures, which keeps a growing map fresh and bounded.

A *look* of a place is what one walk saw of it. Another is kept if it is unlike those that are
there, or while there are few. Points that later walks in the same light never find are dropped.
"""

from __future__ import annotations

import math
import zlib
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from cbir_nav.features.matching import match_near
from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.extraction import PictureFeatures
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import FOUND_AGAIN, MapPicture, Sightings
from cbir_nav.store.map_writer import MapWriter

ENOUGH_LOOKS, MOST_LOOKS = 3, 6
MOST_MISSES = 3

_SAME_VIEW_M, _SAME_VIEW_COSINE = 3.0, 0.9
_WITHIN_RAD = 0.012
_SAME_LIGHT, _FEWEST_IN_VIEW = 0.25, 40
"""The share of a picture's points in view that must be found, for the others to count as missed."""
_FEWEST_KEPT = 150


@dataclass(eq=False)
class _Revisit:
    """Masks over an earlier picture's points."""

    sought: np.ndarray
    found: np.ndarray
    walk: int
    witness: int


@dataclass(eq=False)
class Upkeep:
    """Show it each new picture of a `submap` of the `earlier` map, and then `finish`."""

    earlier: Map
    submap: int
    _revisits: dict[int, list[_Revisit]] = field(default_factory=lambda: defaultdict(list))
    _replaced: set[int] = field(default_factory=set)

    def place_for(self, picture: MapPicture, features: PictureFeatures) -> int | None:
        """The id of the picture that this is to replace; 0 to add it; None if it adds nothing."""
        pose = picture.map_from_camera
        alike = self._with_the_view_of(pose)
        is_known = [self._revisit(other, picture, features) for other in alike]
        looks = len({other.walk for other in alike})
        if any(is_known) and looks >= ENOUGH_LOOKS:
            return None
        if looks < MOST_LOOKS:
            return 0
        stalest = min(alike, key=lambda other: self.earlier.sightings(other.id).last_walk)
        self._replaced.add(stalest.id)
        return stalest.id

    def finish(self, writer: MapWriter) -> int:
        """Store what was found and missed. Gives the number of points that were dropped."""
        dropped = 0
        for number in self._revisits.keys() - self._replaced:
            revisits, before = self._revisits[number], self.earlier.sightings(number)
            if any(revisit.witness == before.witness for revisit in revisits):
                continue
            misses = before.misses.copy()
            misses[np.any([r.found for r in revisits], 0)] = FOUND_AGAIN
            misses[np.any([r.sought for r in revisits], 0) & (misses < MOST_MISSES)] += 1
            kept = misses != MOST_MISSES
            kept[np.flatnonzero(~kept)[: max(_FEWEST_KEPT - kept.sum(), 0)]] = True
            dropped += int((~kept).sum())
            sightings = Sightings(max(r.walk for r in revisits), revisits[0].witness, misses[kept])
            points = self.earlier.points(number)[kept]
            writer.set_sightings(self.earlier.picture(number), points, sightings)
        return dropped

    def _with_the_view_of(self, pose: Pose) -> list[MapPicture]:
        """Nearest first."""
        near = map(self.earlier.picture, self.earlier.ids_near(pose.translation, _SAME_VIEW_M))
        return [
            other
            for other in near
            if other.submap == self.submap
            and other.id not in self._replaced
            and math.dist(other.map_from_camera.translation, pose.translation) < _SAME_VIEW_M
            and other.map_from_camera.rotation[:, 2] @ pose.rotation[:, 2] > _SAME_VIEW_COSINE
        ]

    def _revisit(self, other: MapPicture, picture: MapPicture, features: PictureFeatures) -> bool:
        """Look for an earlier picture's points in a new one. Whether it is in the same light."""
        points, camera = self.earlier.points(other.id), features.camera
        pixels = camera.project(picture.map_from_camera.inverse().apply(points.positions))
        sought, found = camera.contains(pixels), np.zeros(len(points), bool)
        rows, keypoints = np.flatnonzero(sought), features.keypoints
        if len(rows) < _FEWEST_IN_VIEW:
            return False
        radii = np.full(len(rows), _WITHIN_RAD * camera.focal, np.float32)
        matches = match_near(
            keypoints.descriptors, keypoints.pixels, points.descriptors[rows], pixels[rows], radii
        )
        found[rows[matches.train]] = True
        if is_same := bool(found.sum() >= _SAME_LIGHT * len(rows)):
            witness = zlib.crc32(keypoints.descriptors.tobytes())
            self._revisits[other.id].append(_Revisit(sought, found, picture.walk, witness))
        return is_same
