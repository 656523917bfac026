"""The shortest way along walked paths. Where no one has walked, there is no route."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from cbir_nav.geometry.lines import distances_along, nearest_on_segments, resampled
from cbir_nav.geometry.pose import facing
from cbir_nav.guidance.body import wrap
from cbir_nav.store.map_records import LONGEST_LEG_M, WalkPath

SPACING_M = 0.5
JOIN_M = 3.0
"""How near a walked path the wearer must be to be led onto it. A road is wider than this."""

_SAMPLED_LEG_M = 50.0
"""A longer leg is one edge, with nodes only where something meets it."""
_JUNCTION_M = 0.8
_BLOCKS_M = 2.5  # A blockage shuts the paths that were walked beside each other.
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
        return distances_along(self.points)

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
        ends = np.concatenate([self.points[1:], self.points[-1:]])
        shares, gaps = nearest_on_segments(position[:2], self.points, ends)
        leg = int(np.argmin(gaps))
        along_m = self.along_m[leg] + shares[leg] * math.dist(self.points[leg], ends[leg])
        return float(along_m), float(gaps[leg]), bool(self.aligned[leg + round(shares[leg])])

    def at(self, along_m: float | np.ndarray) -> np.ndarray:
        """x and y, each shaped like `along_m`."""
        return np.array([np.interp(along_m, self.along_m, axis) for axis in self.points.T])


class PathNetwork:
    """Paths, joined where they touch. Its size follows their vertices, not their lengths."""

    def __init__(self, paths: Sequence[WalkPath], earth_sigma_m: float) -> None:
        self._earth_sigma_m = earth_sigma_m
        nodes = _Nodes.along(paths)
        self._nodes = nodes.cut(nodes.junctions())
        points, aligned = self._nodes.points, self._nodes.aligned
        pairs = KDTree(points[:, :2]).query_pairs(_JUNCTION_M, output_type="ndarray")
        # A path from outside has no height to trust, but a walked bridge does not meet the street.
        level = np.abs(points[pairs[:, 0], 2] - points[pairs[:, 1], 2]) < _SAME_LEVEL_M
        self._touching = pairs[level | ~aligned[pairs].all(1)]

    def route(
        self, start: np.ndarray, goal: np.ndarray, blocked: Sequence[np.ndarray] = ()
    ) -> Route | None:
        """None unless paths lead from beside the start to near the goal, clear of `blocked`."""
        places = np.array([place[:2] for place in (start, goal, *blocked)])
        # A long leg needs a node to turn back from, short of each blockage.
        short = [facing(place, start).apply((_BLOCKS_M + 0.1, 0, 0))[:2] for place in places[2:]]
        nodes = self._nodes.cut(self._nodes.beside(np.array([*places, *short])))
        from_start, to_goal, *others = np.linalg.norm(nodes.points[:, :2] - places[:, None], axis=2)
        to_blockage = np.min([np.full_like(to_goal, np.inf), *others], 0)
        shut = to_blockage < _BLOCKS_M
        reach_m = np.where(nodes.aligned, JOIN_M, JOIN_M + 2 * self._earth_sigma_m)
        beside = np.flatnonzero((from_start <= np.minimum(reach_m, to_blockage)) & ~shut)
        if len(beside) == 0 or to_goal.min() > _LAST_STRETCH_M:
            return None
        lengths, towards_goal = csgraph.dijkstra(
            nodes.graph(self._touching, shut),
            directed=False,
            indices=np.argmin(to_goal),
            return_predecessors=True,
        )
        beside = beside[np.isfinite(lengths[beside])]
        if len(beside) == 0:
            return None
        way = [beside[np.argmin(from_start[beside])]]
        while towards_goal[way[-1]] >= 0:
            way.append(towards_goal[way[-1]])
        return Route(nodes.points[way, :2], nodes.aligned[way])


@dataclass(frozen=True, eq=False)
class _Nodes:
    """Points (n, 3) on paths, whether each is aligned (n,), and long legs as index pairs (m, 2)."""

    points: np.ndarray
    aligned: np.ndarray
    legs: np.ndarray

    @classmethod
    def along(cls, paths: Sequence[WalkPath]) -> _Nodes:
        """A node every `SPACING_M`, except on long legs."""
        points, aligned, legs = [np.empty((0, 3))], list[bool](), []
        for path in paths:
            lengths = np.linalg.norm(np.diff(path.points, axis=0), axis=1)
            long = np.flatnonzero(lengths > _SAMPLED_LEG_M)
            for number, run in enumerate(np.split(path.points, long + 1)):
                if number and lengths[long[number - 1]] <= LONGEST_LEG_M:
                    legs.append((len(aligned) - 1, len(aligned)))
                points.append(resampled(run, SPACING_M)[1])
                aligned += [path.aligned] * len(points[-1])
        return cls(np.concatenate(points), np.array(aligned, bool), _pairs(legs))

    def junctions(self) -> list[np.ndarray]:
        """For each leg, the shares of its length at which a node or another leg meets it."""
        flat = self.points[:, :2]
        tree, starts, ends = KDTree(flat), flat[self.legs[:, 0]], flat[self.legs[:, 1]]
        found = []
        for start, end in zip(starts, ends, strict=True):
            near = tree.query_ball_point((start + end) / 2, math.dist(start, end) / 2)
            shares, gaps = nearest_on_segments(flat[near], start, end)
            found.append(np.r_[shares[gaps < _JUNCTION_M], _crossings(start, end, starts, ends)])
        return found

    def beside(self, positions: np.ndarray) -> np.ndarray:
        """For each leg, the shares of its length that are nearest to the positions (k, 2)."""
        starts, ends = self.points[self.legs.T, None, :2]
        return nearest_on_segments(positions, starts, ends)[0]

    def cut(self, shares: Iterable[np.ndarray]) -> _Nodes:
        """With more nodes, at those shares of each leg. The present ones keep their indices."""
        points, aligned, legs = [self.points], self.aligned.tolist(), list[tuple[int, int]]()
        for (first, last), given in zip(self.legs.tolist(), shares, strict=True):
            inner = sorted({share for share in given.tolist() if 0 < share < 1})
            legs += pairwise([first, *range(len(aligned), len(aligned) + len(inner)), last])
            if inner:
                start, end = self.points[[first, last]]
                points.append(start + np.outer(inner, end - start))
                aligned += [aligned[first]] * len(inner)
        return _Nodes(np.concatenate(points), np.array(aligned, bool), _pairs(legs))

    def graph(self, touching: np.ndarray, shut: np.ndarray) -> sparse.csr_matrix:
        """Metres along legs, and between pairs (k, 2) of nodes that touch, unless `shut`."""
        size = len(self.points)
        ends = np.sort(np.concatenate([self.legs, touching]))
        ends = ends[~shut[ends].any(1)]
        first, second = np.divmod(np.unique(ends @ (size, 1)), size)  # Twice would be summed.
        steps = self.points[first, :2] - self.points[second, :2]
        lengths = np.linalg.norm(steps, axis=1) + 1e-6  # Zero would mean "no edge".
        return sparse.csr_matrix((lengths, (first, second)), (size, size))


def _pairs(pairs: list[tuple[int, int]]) -> np.ndarray:
    return np.array(pairs, np.int64).reshape(-1, 2)


def _crossings(
    start: np.ndarray, end: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """The shares of one segment at which others, (m, 2) to (m, 2), cross it."""
    (x, y), (xs, ys), (dx, dy) = end - start, (ends - starts).T, (starts - start).T
    with np.errstate(divide="ignore", invalid="ignore"):
        own, theirs = np.array([dx * ys - dy * xs, dx * y - dy * x]) / (x * ys - y * xs)
    return own[(own > 0) & (own < 1) & (theirs >= 0) & (theirs <= 1)]
