"""Tying a walk to the earlier map past its last shared view, by the shape of the street.

The walk back sees nothing as the walk out did. But the two have ranged the same walls and the same
ground, and only one size and heading of the new walk lay its points on the earlier ones.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree

from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.consensus import resect
from cbir_nav.localization.intrinsics import Intrinsics
from cbir_nav.mapping.placing.anchors import Anchors
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.similarity import Similarity

REACH_M, SHARP_M = 40.0, 0.3
"""Of the points that are compared: how far from the last tied picture, and how well ranged."""

_STRIDE_M, _PICTURES_AHEAD = 20.0, 150
_VAGUEST, _FEWEST_POINTS, _MOST_POINTS = 0.08, 150, 1500
_USUAL_RANGES_M = np.geomspace(1.5, 50, 120)
_GAPS_M = 0.3, 0.15, 0.07
"""How near an earlier point a new one should lie, in each round."""
_LEAST_OVERLAP = 0.05
_WRONG_SCALE, _CLEAR_LEAD = 0.04, 1.35
"""The overlap must be that much better than with a scale that is this far off."""
_MOST_TURN_RAD, _MOST_STRETCH = np.radians(2.5), 0.1


def extended(anchors: Anchors, bundle: Bundle, pictures: np.ndarray) -> Anchors:
    """With poses for a model's pictures before its first anchor and after its last, if they fit."""
    order, poses = np.sort(pictures), dict[int, Pose]()
    tied = np.flatnonzero(np.isin(order, list(anchors.seen)))
    for onward in (order[tied[-1] :], order[tied[0] :: -1]) if len(tied) else ():
        # With the model's lens: one picture alone may have mistaken it.
        start = resect(anchors.seen[onward[0]], Intrinsics(bundle.camera(onward[0])))
        if start and len(onward) > 2:
            poses |= dict(_along(anchors, bundle, pictures, onward, start.map_from_camera))
    return replace(anchors, poses=anchors.poses | poses)


def _along(
    anchors: Anchors, bundle: Bundle, pictures: np.ndarray, onward: np.ndarray, pose: Pose
) -> Iterator[tuple[int, Pose]]:
    """Stride by stride, from `pose`, which is that of the first of the pictures `onward`."""
    scale = None
    while len(onward) > 1:
        points = bundle.intersect(
            bundle.points_of(onward[:_PICTURES_AHEAD]), bundle.slots(pictures)
        )
        points, from_model = points[points.sharper(_VAGUEST)], bundle.pose(onward[0]).inverse()
        earlier = pose.inverse().apply(anchors.points_near(pose.translation))
        if min(len(points), len(earlier)) < _FEWEST_POINTS:
            return
        overlap = _Overlap(
            from_model.apply(points.positions), points.vagueness * points.ranges, earlier
        )
        scale = scale or max(_USUAL_RANGES_M / np.median(points.ranges), key=overlap.at_scale)
        if (fit := overlap.best_near(scale)) is None:
            return
        map_from_model, scale = Similarity(pose) @ fit @ Similarity(from_model), fit.scale
        away_m = scale * np.linalg.norm(from_model.apply(bundle.centres[onward]), axis=1)
        last = max(int(np.argmax(np.append(away_m, np.inf) > _STRIDE_M)) - 1, 1)
        for picture in onward[: last + 1].tolist():
            yield picture, (pose := map_from_model.move(bundle.pose(picture)))
        onward = onward[last:]


class _Overlap:
    """Between new points (n, 3), with their sigmas, and earlier ones, all in one camera's frame."""

    def __init__(self, points: np.ndarray, sigmas: np.ndarray, earlier: np.ndarray) -> None:
        self._points, self._sigmas, self._earlier = points, sigmas, KDTree(earlier)

    def at_scale(self, scale: float) -> float:
        return self._share(self._usable(scale), np.array([np.log(scale), 0, 0, 0]), _GAPS_M[0])

    def best_near(self, scale: float) -> Similarity | None:
        """The scale and turn about the camera that fit best. None unless they clearly do."""
        points, step = self._usable(scale), np.array([np.log(scale), 0, 0, 0])
        for gap_m in _GAPS_M:
            trials = step + np.outer(np.linspace(-0.03, 0.03, 13), (1, 0, 0, 0))
            step = trials[np.argmax([self._share(points, trial, gap_m) for trial in trials])]
            simplex = step + np.eye(5, 4, -1) * gap_m / 15
            step = minimize(
                lambda trial, gap_m=gap_m: -self._share(points, trial, gap_m),
                step,
                method="Nelder-Mead",
                options={"initial_simplex": simplex, "xatol": 5e-4, "fatol": 1e-3},
            ).x
        best, *rivals = (
            self._share(points, step + np.eye(4)[0] * change, _GAPS_M[-1])
            for change in (0, -_WRONG_SCALE, _WRONG_SCALE)
        )
        fit = Similarity(Pose.from_rotation_vector(step[1:]), float(np.exp(step[0])))
        is_near = fit.rigid.angle < _MOST_TURN_RAD and abs(fit.scale / scale - 1) < _MOST_STRETCH
        return fit if is_near and best > max(_LEAST_OVERLAP, _CLEAR_LEAD * max(rivals)) else None

    def _usable(self, scale: float) -> np.ndarray:
        near = scale * np.linalg.norm(self._points, axis=1) < REACH_M
        points = self._points[near & (scale * self._sigmas < SHARP_M)]
        return points[:: len(points) // _MOST_POINTS + 1]

    def _share(self, points: np.ndarray, step: np.ndarray, gap_m: float) -> float:
        """Of the points that lie on earlier ones, after a logarithm of scale and a turn (4,)."""
        moved = Pose.from_rotation_vector(step[1:]).apply(points * np.exp(step[0]))
        gaps_m = self._earlier.query(moved, distance_upper_bound=3 * gap_m)[0]
        return float(np.exp(-0.5 * (gaps_m / gap_m) ** 2).sum()) / max(len(points), _FEWEST_POINTS)
