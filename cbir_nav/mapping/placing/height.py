"""Scale from the camera's height: what lies under the path that was walked is the ground."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.mapping.placing.lengths import LengthPrior, Stretches
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.sfm.incremental import Model

_STRETCH, _STRETCH_OF_RANGE = 10, 0.5  # In pictures, and in ranges of a typical point.
_AHEAD = 4  # Stretches.
_VAGUEST = 0.08
_CORRIDOR = 1.0  # To each side of the path, in camera heights.
_BAND, _BURIED = 0.06, math.log(5)
_FEWEST_POINTS, _LEAST_SHARE = 6, 0.35
_HEIGHT_SIGMA = 0.05
HAND_HEIGHT_M, _HAND_SIGMA = 1.5, 0.2


def find_ground(bundle: Bundle, model: Model) -> Stretches:
    """Measure the camera's height along an upright model, wherever there are points to do so."""
    parts = (part.pictures for part in model.split(model.hinges) if len(part) > 1)
    found = [stretch for pictures in parts for stretch in _stretches(bundle, pictures)]
    ends = np.array([ends for ends, _ in found], int).reshape(-1, 2)
    return Stretches(ends, np.array([height for _, height in found]))


def _stretches(bundle: Bundle, pictures: np.ndarray) -> Iterator[tuple[tuple[int, int], float]]:
    slots = bundle.slots(pictures)
    count = _stretch_size(bundle, pictures)
    for start in range(0, len(pictures), count):
        own = pictures[start : start + count + 1]
        points = bundle.intersect(bundle.points_of(own), slots)
        path = bundle.centres[pictures[max(start - count, 0) : start + _AHEAD * count]]
        if start + _AHEAD * count >= len(pictures):  # The walk ends, and the ground goes on.
            path = np.vstack([path, np.linspace(path[-1], 2 * path[-1] - path[-count:][0], count)])
        apart = np.linalg.norm(bundle.centres[own] - bundle.centres[own[0]], axis=1)
        height = height_above(points[points.sharper(_VAGUEST)].positions, path)
        if height and apart.max() > height / 2:
            yield (own[0], own[apart.argmax()]), height / apart.max()


def _stretch_size(bundle: Bundle, pictures: np.ndarray) -> int:
    """The pictures in a stretch: more for a video, whose keyframes may be very close together."""
    some = bundle.points_of(pictures[:: len(pictures) // 20 + 1])
    points = bundle.intersect(some, bundle.slots(pictures))
    ranges = points.ranges[points.sharper(_VAGUEST)]
    step = np.linalg.norm(np.diff(bundle.centres[pictures], axis=0), axis=1).mean()
    needed = _STRETCH_OF_RANGE * np.median(ranges) / step if len(ranges) and step else 0
    return int(np.clip(needed, _STRETCH, 10 * _STRETCH))


def height_above(points: np.ndarray, path: np.ndarray) -> float | None:
    """The one depth below the path (n, 3) that many of the points (m, 3) near it share."""
    places = np.linspace(0, len(path) - 1, 8 * len(path))
    path = np.column_stack([np.interp(places, np.arange(len(path)), axis) for axis in path.T])
    aside, nearest = KDTree(path[:, :2]).query(points[:, :2])
    drops = path[nearest, 2] - points[:, 2]
    drops = np.log(drops[aside < _CORRIDOR * drops])
    alike = np.abs(drops[:, None] - drops) < _BAND
    if (most := alike.sum(1).max(initial=0)) < _FEWEST_POINTS:
        return None
    level = np.median(drops[alike[alike.sum(1).argmax()]])
    # A paving stone that is taken for the next lies deep under the ground, and is no rival to it.
    rivals = drops[drops < level + _BURIED] if most >= 2 * _FEWEST_POINTS else drops
    return float(np.exp(level)) if most >= _LEAST_SHARE * len(rivals) else None


class HeightPrior(LengthPrior):
    """A prior that the camera keeps one height."""

    stretch_sigma = 0.08

    @classmethod
    def stated(cls, stretches: Stretches, height_m: float, focal_sigma: float) -> HeightPrior:
        """The prior for one stated height, which also gives the scale."""
        # Walking forwards, a longer focal length puts the same ground further ahead.
        sigma = math.hypot(_HEIGHT_SIGMA, focal_sigma)
        return cls(stretches, np.zeros(len(stretches), int), height_m, sigma)

    @classmethod
    def hand_held(
        cls, stretches: Stretches, bundle: Bundle, focal_sigma: float
    ) -> HeightPrior | None:
        """The height at which people hold a phone, if a roughly placed model agrees with that."""
        sigma = math.hypot(_HAND_SIGMA, focal_sigma)
        prior = cls(stretches, np.zeros(len(stretches), int), HAND_HEIGHT_M, sigma)
        return prior if abs(math.log(prior.scale(bundle))) < 1.5 * sigma else None

    @classmethod
    def unstated(cls, stretches: Stretches, bundle: Bundle, walks: np.ndarray) -> HeightPrior:
        """The prior for an unknown height in each walk, started from a roughly placed model."""
        groups = np.unique(walks[stretches.ends[:, 0]], return_inverse=True)[1]
        prior, found = cls(stretches, groups, 1.0, 100.0), np.log(stretches.lengths(bundle))
        prior.offsets = np.array([np.median(found[groups == k]) for k in range(groups.max() + 1)])
        return prior
