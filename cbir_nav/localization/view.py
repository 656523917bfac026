"""One frame as the localizer sees it, and the two ways of matching it to map points."""

from functools import cached_property

import numpy as np

from cbir_nav.features.keypoints import Detection, Keypoints, density, working_side
from cbir_nav.features.matching import match, match_near
from cbir_nav.geometry.camera import Camera
from cbir_nav.localization.resection import Resection, Sightings
from cbir_nav.sources.images import shrink
from cbir_nav.store.map_records import MapPoints

NEAR_PX = 5.0
"""How far from its prediction a point is looked for."""

_DESCRIBED_PX = 2.5


class View:
    """A frame at the working size. Keypoints are found only if they are asked for."""

    def __init__(self, grey: np.ndarray, camera: Camera, features: str) -> None:
        self.grey = shrink(grey, working_side(camera))
        self.camera = camera.resized(*self.grey.shape[::-1])
        self._features = features
        self._shrink = np.divide(self.camera.size, camera.size)

    @cached_property
    def detection(self) -> Detection:
        return Detection(self.grey, self._features)

    def to_frame(self, pixels: np.ndarray) -> np.ndarray:
        """From working pixels to the frame's own."""
        return (pixels + 0.5) / self._shrink - 0.5

    def keypoints(self, count: int, roll_deg: float = 0.0) -> Keypoints:
        """The best `count` for an ordinary picture, or as many more as a panorama needs."""
        return self.detection.describe(slice(count * density(self.camera)), roll_deg)


def sight_anywhere(keypoints: Keypoints, pictures: list[MapPoints]) -> Sightings:
    """Match against each picture's points, with no pose to go by. The surest come first."""
    found = [match(keypoints.descriptors, points.descriptors, 0.85) for points in pictures]
    points = MapPoints.join([seen[m.train] for seen, m in zip(pictures, found, strict=True)])
    query = np.concatenate([m.query for m in found])
    order = np.argsort(np.concatenate([m.cost for m in found]), kind="stable")
    order = order[np.sort(np.unique(query[order], return_index=True)[1])]
    return Sightings(keypoints.pixels[query[order]], keypoints.sigmas[query[order]], points[order])


def sight_predicted(
    view: View, points: MapPoints, known: Resection, count: int, roll_deg: float
) -> Sightings:
    """Match each point among the best `count` keypoints that lie where a pose puts some point."""
    predicted = known.camera.project(known.map_from_camera.inverse().apply(points.positions))
    visible = np.flatnonzero(known.camera.contains(predicted))
    predicted, descriptors = predicted[visible], points.descriptors[visible]
    near = view.detection.near(predicted, _DESCRIBED_PX)[: count * density(view.camera)]
    keypoints = view.detection.describe(near, roll_deg)
    found = match_near(keypoints.descriptors, keypoints.pixels, descriptors, predicted, NEAR_PX)
    seen = keypoints[found.query]
    return Sightings(seen.pixels, seen.sigmas, points[visible[found.train]])
