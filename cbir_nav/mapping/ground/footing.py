"""Where the ground lies under each picture: the camera's height above it, and its slope."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from cbir_nav.geometry.lines import distances_along
from cbir_nav.mapping.placing.height import height_above

_STRETCH_M, _SEEN_AHEAD_M = 10.0, 15.0
_HOLDS_M = 60.0  # How far along a walk a measured height is still believed.
_SAME_HEIGHT = 0.25  # As a logarithm.
_SLOPE_M, _BOBBING_M2 = 8.0, 1.0


def camera_heights(path: np.ndarray, ground_points: Sequence[np.ndarray]) -> np.ndarray:
    """The heights (n,) of the cameras of a walk, or NaN, given the points that each saw on ground.

    They are in the map's own lengths, so the ground fits the map even where its scale is off.
    """
    along, places, heights = distances_along(path), [], []
    for start in np.unique(along // _STRETCH_M) * _STRETCH_M:
        first, last = np.searchsorted(along, [start, start + _STRETCH_M])
        near = np.searchsorted(along, [start - _SEEN_AHEAD_M, start + _STRETCH_M + _SEEN_AHEAD_M])
        points = np.unique(np.concatenate(ground_points[first:last]), axis=0)
        if len(points) and (height := height_above(points, path[slice(*near)])):
            places.append(along[first:last].mean())
            heights.append(height)
    usual = median_filter(heights, 5, mode="mirror") if heights else np.empty(0)
    steady = np.abs(np.log(heights / usual)) < _SAME_HEIGHT
    if not steady.any():
        return np.full(len(path), np.nan)
    at = np.array(places)[steady]
    before = np.searchsorted(at, along + _HOLDS_M) > np.searchsorted(at, along - _HOLDS_M)
    return np.where(before, np.interp(along, at, usual[steady]), np.nan)


def slopes(path: np.ndarray, looking: np.ndarray) -> np.ndarray:
    """The ground's rise (n, 2) for a metre along x and y, in the view of each camera of a walk.

    The ground follows the cameras, above all those that lie the way that this one is `looking`
    (n, 3). Across the path nothing shows a slope, and it is taken as level.
    """
    along, found = distances_along(path), np.zeros((len(path), 2))
    starts, ends = np.searchsorted(along, [along - _SLOPE_M, along + _SLOPE_M])
    for k, (start, end) in enumerate(zip(starts, ends, strict=True)):
        arms = path[max(min(start, k - 1), 0) : max(end, k + 2)] - path[k]
        weights = np.where(arms @ looking[k] > 0, 1.0, 0.1)
        level = arms[:, :2].T * weights
        stiffness = _BOBBING_M2 * weights.mean() + 0.02 * np.trace(level @ arms[:, :2])
        found[k] = np.linalg.solve(level @ arms[:, :2] + stiffness * np.eye(2), level @ arms[:, 2])
    return found
