"""Which edges are spoken of by name. What lacks the evidence for one still ends the free ground."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir_nav.motion.estimator import CameraMotion
from cbir_nav.scenes.scene import HAZARD_KINDS, Hazard
from cbir_nav.segmentation.outline import Outline, range_slack_m
from cbir_nav.segmentation.polar_grid import BEARING_STEP, PolarGrid
from cbir_nav.segmentation.steps import (
    DROP,
    KERB,
    PLAIN,
    STAIRS,
    STAIRS_DOWN,
    STAIRS_UP,
    UPRIGHT,
    Marks,
    long_edges,
    nearest_m,
)

_SHORTEST_M = 0.3
_SHORTEST_OF_KIND_M = {KERB: 0.5, STAIRS_UP: 0.8}  # The foot of a post can measure like either.
_SAME_THING_M = 0.5
_STEADY_S, _SUREST_S = 0.6, 1.0
_WALKING_M_S = 1.5
_WINDING = 1.5  # Of an edge, its length over the distance between its ends. A corner has 1.41.


class _Edge(NamedTuple):
    points: np.ndarray
    """As they were some frames ago: from one frame to the next, an edge that creeps seems still."""
    held_s: float
    age_s: float = 0.0
    """Of the points."""
    drift_m: float = 0.0
    """How far the camera may have gone unmeasured in that time."""


class SteadyEdges:
    """The edges of one kind in the labels that are long, and keep their place on the ground."""

    def __init__(self, kind: int, shortest_m: float) -> None:
        self._kind, self._shortest_m = kind, shortest_m
        self._edges: list[_Edge] = []

    def update(self, grid: PolarGrid, ranges_m: np.ndarray, motion: CameraMotion) -> Marks:
        """Those of this frame's edges (bearings,) that have lasted.

        A picture with none before it has only its own word, for an edge that is twice as long.
        """
        marks, step = Marks.along(grid, ranges_m, self._kind), motion.step
        drift_m = 0.0 if step.measured else _WALKING_M_S * motion.elapsed_s
        earlier = [
            _Edge(
                step.ground_from_last.apply(points), held_s, age_s + motion.elapsed_s, m + drift_m
            )
            for points, held_s, age_s, m in self._edges
        ]
        slack_m = range_slack_m(grid, marks.ranges_m)
        # However slow the camera, two pictures may agree by chance.
        gain_s, found = min(motion.elapsed_s, _STEADY_S / 2), set()
        steady, self._edges = np.zeros(len(slack_m), bool), []
        for run in long_edges(marks.points, self._shortest_m):
            points = marks.points[run]
            if not _is_even(points):
                continue
            same = [k for k, old in enumerate(earlier) if _lies_on(points, old, slack_m[run])]
            held_s = max((earlier[k].held_s + gain_s for k in same), default=0.0)
            if motion.is_first and math.dist(points[0], points[-1]) > 2 * self._shortest_m:
                held_s = _STEADY_S
            steady[run] = held_s > _STEADY_S - 1e-3
            edge = max((earlier[k] for k in same), key=lambda old: old.held_s, default=None)
            if edge is None or edge.age_s > _STEADY_S - 1e-3:
                edge = _Edge(points, 0.0)
            self._edges.append(edge._replace(held_s=min(held_s, _SUREST_S)))
            found.update(same)
        for k, edge in enumerate(earlier):
            # What is not seen is lost twice as fast as it was won.
            if k not in found and edge.held_s > 2 * motion.elapsed_s:
                self._edges.append(edge._replace(held_s=edge.held_s - 2 * motion.elapsed_s))
        return marks[steady]


def renamed(grid: PolarGrid, marks: Marks, outline: Outline) -> Marks:
    """Freshly measured steps, in the light of what the labels show in the same place."""
    bearing, _ = grid.bearing_of(marks.points)
    kinds, within_m = marks.kinds.copy(), marks.ranges_m + _SAME_THING_M
    # A thing's blurred side is measured a little outside its labels.
    beside = np.lib.stride_tricks.sliding_window_view(np.pad(outline.upright_m, 2, "edge"), 5)
    kinds[(beside[bearing].min(1) < within_m) & np.isin(kinds, (KERB, PLAIN, STAIRS_UP))] = UPRIGHT
    on_stairs = outline.stairs_m[bearing] < within_m
    kinds[on_stairs & (marks.kinds == DROP)] = STAIRS_DOWN
    kinds[on_stairs & np.isin(marks.kinds, (KERB, PLAIN))] = STAIRS
    return replace(marks, kinds=kinds)


def find_hazards(grid: PolarGrid, marks: Marks, standing_m: np.ndarray) -> tuple[Hazard, ...]:
    """Marks of one kind that lie side by side, and not far behind something else."""
    bearing, _ = grid.bearing_of(marks.points)
    ranges_m = marks.ranges_m
    shown = ranges_m < np.minimum(standing_m[bearing] + 1.0, grid.max_range_m)
    hazards = []
    for kind in np.unique(marks.kinds[shown & (marks.kinds > PLAIN)]):
        chosen = np.flatnonzero(shown & (marks.kinds == kind))
        chosen = chosen[np.argsort(ranges_m[chosen])]
        # Only the nearest along each line of sight: what lies behind would cut the edge in pieces.
        sights = np.rint(np.arctan2(*marks.points[chosen, 1::-1].T) / (2 * BEARING_STEP))
        points = marks.points[chosen[np.unique(sights, return_index=True)[1]]]
        shortest_m = _SHORTEST_OF_KIND_M.get(kind, _SHORTEST_M)
        hazards += [
            Hazard(HAZARD_KINDS[kind], points[run]) for run in long_edges(points, shortest_m)
        ]
    return tuple(sorted(hazards, key=lambda hazard: hazard.range_m))


def _lies_on(points: np.ndarray, edge: _Edge, slack_m: np.ndarray) -> bool:
    slack_m = slack_m + min(edge.drift_m, _SAME_THING_M)
    return (nearest_m(points, edge.points) < slack_m).mean() >= 0.5


def _is_even(points: np.ndarray) -> bool:
    """Whether it runs on like a kerb, and does not wander like the outline of a stain."""
    coarse = points[:: max(len(points) // 12, 1), :2]
    return np.hypot(*np.diff(coarse, axis=0).T).sum() < _WINDING * math.dist(coarse[0], coarse[-1])
