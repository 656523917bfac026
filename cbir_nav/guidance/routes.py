"""The shortest way along walked paths. Where no one has walked, there is no route."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from cbir_nav.guidance.body import wrap
from cbir_nav.store.map_records import WalkPath

SPACING_M = 0.5
JOIN_M = 3.0
"""How near a walked path the wearer must be to be led onto it. A road is wider than this."""

_JUNCTION_M = 0.8
_SAME_LEVEL_M = 2.0
_LAST_STRETCH_M = 15.0
_STRAIGHT_WITHIN_M = 0.7
_TURN = math.radians(35)


class Turn(NamedTuple):
    along_m: float
    angle: float
    """Radians, positive to the left."""


@dataclass(frozen=True, eq=False)
class Route:
    """Points (n, 2) of the map, and for each whether its path was walked in this very map."""

    points: np.ndarray
    aligned: np.ndarray

    @cached_property
    def along_m(self) -> np.ndarray:
        return _along(self.points)

    @cached_property
    def turns(self) -> list[Turn]:
        local = (self.points - self.points[0]).astype(np.float32)
        corners = cv2.approxPolyDP(local[:, None], _STRAIGHT_WITHIN_M, False)[:, 0]
        yaws = np.arctan2(*np.diff(corners, axis=0).T[::-1])
        return [
            Turn(self.locate(corner + self.points[0])[0], angle)
            for corner, angle in zip(corners[1:-1], map(wrap, np.diff(yaws)), strict=True)
            if abs(angle) >= _TURN
        ]

    def locate(self, position: np.ndarray) -> tuple[float, float, bool]:
        """How far along the route and how far off it a position is; and if it is aligned there."""
        gaps = np.linalg.norm(self.points - position[:2], axis=1)
        index = int(np.argmin(gaps))
        return float(self.along_m[index]), float(gaps[index]), bool(self.aligned[index])

    def at(self, along_m: float) -> np.ndarray:
        return np.array([np.interp(along_m, self.along_m, axis) for axis in self.points.T])


class PathNetwork:
    """Paths, joined where they touch."""

    def __init__(self, paths: Sequence[WalkPath], earth_sigma_m: float) -> None:
        pieces = [_resampled(path.points) for path in paths]
        counts = [len(piece) for piece in pieces]
        self._points = np.concatenate([np.empty((0, 3)), *pieces])
        self._aligned = np.repeat([path.aligned for path in paths], counts).astype(bool)
        self._reach_m = np.where(self._aligned, JOIN_M, JOIN_M + 2 * earth_sigma_m)
        first, second = (
            KDTree(self._points[:, :2]).query_pairs(_JUNCTION_M, output_type="ndarray").T
        )
        step = self._points[first] - self._points[second]
        # A path from outside has no height to trust, but a walked bridge does not meet the street.
        meet = (np.abs(step[:, 2]) < _SAME_LEVEL_M) | ~(
            self._aligned[first] & self._aligned[second]
        )
        lengths = np.hypot(step[meet, 0], step[meet, 1]) + 1e-6  # Zero would mean "no edge".
        size = len(self._points)
        self._graph = sparse.csr_matrix((lengths, (first[meet], second[meet])), (size, size))

    def route(self, start: np.ndarray, goal: np.ndarray) -> Route | None:
        """None unless paths lead from beside the start to near the goal."""
        from_start = np.linalg.norm(self._points[:, :2] - start[:2], axis=1)
        to_goal = np.linalg.norm(self._points[:, :2] - goal[:2], axis=1)
        beside = np.flatnonzero(from_start <= self._reach_m)
        if len(beside) == 0 or to_goal.min() > _LAST_STRETCH_M:
            return None
        lengths, towards_goal = csgraph.dijkstra(
            self._graph, directed=False, indices=np.argmin(to_goal), return_predecessors=True
        )
        beside = beside[np.isfinite(lengths[beside])]
        if len(beside) == 0:
            return None
        nodes = [beside[np.argmin(from_start[beside])]]
        while towards_goal[nodes[-1]] >= 0:
            nodes.append(towards_goal[nodes[-1]])
        return Route(self._points[nodes, :2], self._aligned[nodes])


def _along(points: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1))]


def _resampled(points: np.ndarray) -> np.ndarray:
    along = _along(points)
    stations = np.linspace(0, along[-1], math.ceil(along[-1] / SPACING_M) + 1)
    return np.stack([np.interp(stations, along, axis) for axis in points.T], -1)
