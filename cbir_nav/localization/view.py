"""One frame as the localizer sees it, and the two ways of matching it to map points."""

from functools import cached_property

import numpy as np

from cbir_nav.features.keypoints import Detection, Keypoints, density, working_side
from cbir_nav.features.matching import match, match_near
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.resection import Sightings
from cbir_nav.sources.images import shrink
from cbir_nav.store.map_records import MapPoints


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
    keypoints: Keypoints, points: MapPoints, camera: Camera, map_from_camera: Pose, radius_px: float
) -> Sightings:
    """Match each point near where a pose puts it."""
    predicted = camera.project(map_from_camera.inverse().apply(points.positions))
    visible = np.flatnonzero(camera.contains(predicted))
    found = match_near(
        keypoints.descriptors,
        keypoints.pixels,
        points.descriptors[visible],
        predicted[visible],
        radius_px,
    )
    order = np.argsort(found.cost, kind="stable")
    seen = keypoints[found.query[order]]
    return Sightings(seen.pixels, seen.sigmas, points[visible[found.train[order]]])
