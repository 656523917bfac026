"""The query image, and its matching to map points: unguided, or guided by a pose."""

from __future__ import annotations

import copy
import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from cbir_nav.features.keypoints import Detection, Keypoints, density, working_side
from cbir_nav.features.matching import match, match_near
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.vectors import lengths
from cbir_nav.jit import compiled
from cbir_nav.localization.correspondences import first_alike
from cbir_nav.localization.flow import Pyramid, pyramid_of
from cbir_nav.localization.intrinsics import Intrinsics
from cbir_nav.localization.lens_belief import LensBelief
from cbir_nav.localization.resection import Correspondences, Resection
from cbir_nav.sources.images import shrink
from cbir_nav.store.map_records import MapPoints

_NEAR_PX, _FARTHEST_PX = 2.5, 20.0
_LEAST_SHIFT_M = 0.1
_USUAL_SMEAR = 1.7


class QueryImage:
    """A frame at the working size. Keypoints are found only if they are asked for."""

    def __init__(
        self, grey: np.ndarray, camera: Camera, features: str, belief: LensBelief | None = None
    ) -> None:
        self.grey = shrink(grey, working_side(camera)).copy()  # A driver may use its array again.
        self.belief = belief or LensBelief.prior(camera)
        """The lens's prior before this frame."""
        self.lens = Intrinsics(camera.resized(*self.grey.shape[::-1]), self.belief.best)
        self._features = features
        self._shrink = np.divide(self.grey.shape[::-1], camera.size)

    @property
    def camera(self) -> Camera:
        return self.lens.camera

    @cached_property
    def detection(self) -> Detection:
        return Detection(self.grey, self._features)

    @cached_property
    def pyramid(self) -> Pyramid:
        return pyramid_of(self.grey)

    @cached_property
    def smear(self) -> float:
        """The factor on a pose's sigma for motion blur, which shifts all matches the same way.

        It is by the ratio of the strongest to the weakest gradient direction.
        """
        xx, xy, yy = _structure(self.grey)
        mean, half_gap = (xx + yy) / 2 + 1, math.hypot((xx - yy) / 2, xy)
        return max(1.0, math.sqrt((mean + half_gap) / (mean - half_gap)) / _USUAL_SMEAR)

    def mirrored(self) -> QueryImage:
        """The frame as a mirror would show it."""
        other, camera = copy.copy(self), self.camera
        other.detection = self.detection.mirrored()
        other.lens = Intrinsics(replace(camera, cx=camera.width - 1 - camera.cx))
        other.belief = LensBelief.prior(camera)
        return other

    def to_frame(self, pixels: np.ndarray) -> np.ndarray:
        """Convert pixels (n, 2) from the working size to the frame's own."""
        return (pixels + 0.5) / self._shrink - 0.5

    def keypoints(self, count: int, roll_deg: float = 0.0) -> Keypoints:
        """The best `count` for an ordinary picture, or as many more as a panorama needs."""
        return self.detection.describe(slice(count * density(self.camera)), roll_deg)


@compiled
def _structure(grey: np.ndarray) -> tuple[int, int, int]:
    """The summed products of the gradients across and down, at every fifth pixel each way."""
    xx = xy = yy = 0
    for y in range(0, grey.shape[0] - 1, 5):
        for x in range(0, grey.shape[1] - 1, 5):
            here = np.int64(grey[y, x])
            across, down = grey[y, x + 1] - here, grey[y + 1, x] - here
            xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
    return xx, xy, yy


def match_unguided(keypoints: Keypoints, pictures: list[MapPoints]) -> Correspondences:
    """Match against each picture's points with no pose prior, most confident first."""
    found = [match(keypoints.descriptors, points.descriptors, 0.85) for points in pictures]
    points = MapPoints.join([seen[m.train] for seen, m in zip(pictures, found, strict=True)])
    query = np.concatenate([m.query for m in found])
    order = np.argsort(np.concatenate([m.cost for m in found]), kind="stable")
    # A keypoint keeps every point that it matches: if they differ, the place may have a twin.
    pairs = points.keys[order] ^ query[order].astype(np.uint64)
    order = order[first_alike(pairs) == np.arange(len(pairs))]
    return Correspondences(
        keypoints.pixels[query[order]], keypoints.sigmas[query[order]], points[order]
    )


def match_guided(
    view: QueryImage, points: MapPoints, known: Resection, count: int, roll_deg: float
) -> tuple[Correspondences, np.ndarray]:
    """Guided matching: match each point near its projection, among the best `count` keypoints.

    Also gives how far from its prediction each match was allowed to be. That is furthest for
    near points, or else a pose that is a little off would find only the far ones that suit it.
    """
    camera, seen = known.camera, known.map_from_camera.inverse().apply(points.positions)
    predicted = known.lens.project(seen)
    visible = camera.contains(predicted).nonzero()[0]
    predicted, ranges_m = predicted.take(visible, 0), lengths(seen)[visible]
    shifts_px = camera.focal * max(_LEAST_SHIFT_M, 3 * known.sigma_m) / ranges_m
    radii_px = np.minimum(np.maximum(shifts_px, _NEAR_PX), _FARTHEST_PX)
    count, wide = count * density(view.camera), radii_px > 1.5 * _NEAR_PX
    close = view.detection.near(predicted, np.full(len(predicted), _NEAR_PX), count)
    near = (close | view.detection.near(predicted[wide], radii_px[wide], count // 2)).nonzero()[0]
    keypoints, radii_px = view.detection.describe(near, roll_deg), radii_px + _NEAR_PX
    descriptors = points.descriptors.take(visible, 0)
    found = match_near(keypoints.descriptors, keypoints.pixels, descriptors, predicted, radii_px)
    pixels, sigmas = keypoints.pixels[found.query], keypoints.sigmas[found.query]
    return Correspondences(pixels, sigmas, points[visible[found.train]]), radii_px[found.train]
