"""Pairs from far apart in the view graph: confirm them, close their loops, or drop them.

Drift leaves the two ends of a loop a little apart, for its length. A lookalike is as far from its
twin as the way between them is long, or faces another way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.transform import Rotation

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping import colmap
from cbir_nav.mapping.pairs import Pair
from cbir_nav.mapping.sfm.adjustment import Adjustment, Prior, Terms, carried, cauchy
from cbir_nav.mapping.sfm.bundle import Bundle, Points
from cbir_nav.mapping.sfm.checkpoint import Checkpoint
from cbir_nav.mapping.sfm.incremental import Model
from cbir_nav.mapping.sfm.tracks import rows_of

Plausible = Callable[[int, int, float], bool]
"""Whether two pictures' fixes allow them to be that far apart, in the model's units."""

_AGREEING_PX, _VAGUEST = 5.0, 0.2
_FEWEST_AGREEING, _FEWEST_RESECTED, _ALONE_ENOUGH = 5, 12, 50
_TURN_RAD, _TURN_A_STEP, _MOST_TURN = math.radians(5), math.radians(0.25), math.radians(40)
_DRIFT_OF_PATH, _SLACK_OF_RANGE = 0.2, 0.05
_ROUNDABOUT = 3.0  # With a shorter way between them, two pictures just look down one street.
_SAME_LOOP = 12  # Pictures.
_CLOSED_OF_RANGE, _CLOSED_RAD = 0.01, math.radians(0.5)


@dataclass(frozen=True, eq=False)
class Loop:
    """A pair's first picture, resected from the points of its second."""

    pair: Pair
    second_from_first: Pose
    support: int
    typical_range: float


def fitting(bundle: Bundle, model: Model, pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs whose matches lie where the model's points project."""
    found, slots = [], bundle.slots(model.pictures)
    for pair in pairs:
        pixels, points = _correspondences(bundle, slots, pair, 0)
        seen = bundle.pose(pair.first).inverse().apply(points.positions)
        misses = np.linalg.norm(bundle.camera(pair.first).project(seen) - pixels, axis=1)
        if (misses < _AGREEING_PX).sum() >= max(_FEWEST_AGREEING, len(misses) / 2):
            found.append(pair)
    return found


def turning_alike(bundle: Bundle, model: Model, pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs whose rotation is the model's, give or take drift."""
    steps = _distances(bundle, model, pairs, unweighted=True)
    allowed = np.minimum(_TURN_RAD + _TURN_A_STEP * steps, _MOST_TURN)
    turns = [(_relative(bundle, p).inverse() @ p.second_from_first).angle for p in pairs]
    return [pair for pair, turn, most in zip(pairs, turns, allowed, strict=True) if turn < most]


def close_loops(
    bundle: Bundle, model: Model, pairs: Sequence[Pair], plausible: Plausible
) -> list[Pair]:
    """Close the loops that are verified from both sides and by a second pair. Returns those."""
    slots, loops = bundle.slots(model.pictures), []
    for pair, path in zip(pairs, _distances(bundle, model, pairs), strict=True):
        if loop := _measured(bundle, slots, pair):
            drift = math.dist(
                loop.second_from_first.translation, _relative(bundle, pair).translation
            )
            near = drift < _DRIFT_OF_PATH * path + _SLACK_OF_RANGE * loop.typical_range
            apart = float(np.linalg.norm(loop.second_from_first.translation))
            if near and path > _ROUNDABOUT * apart and plausible(pair.first, pair.second, apart):
                loops.append(loop)
    loops = [loop for loop in loops if _seconded(bundle, loop, loops)]
    if not loops:
        return []
    prior, before = _Closing(loops), Checkpoint(bundle, model.pictures)
    Adjustment(bundle, model, [prior]).solve(6, (1e3, 1e3, 1e3, 30, 10, 3))
    if before.undo_if_torn():
        return []
    closed = np.linalg.norm(prior.errors(bundle), axis=1) < 8
    return [loop.pair for loop, is_closed in zip(loops, closed, strict=True) if is_closed]


def _relative(bundle: Bundle, pair: Pair) -> Pose:
    return bundle.pose(pair.second).inverse() @ bundle.pose(pair.first)


def _distances(
    bundle: Bundle, model: Model, pairs: Sequence[Pair], *, unweighted: bool = False
) -> np.ndarray:
    """Between each pair's pictures along the model's links: their length, or their number."""
    ends = np.array([(link.picture, link.parent) for link in model.links]).T
    lengths = np.linalg.norm(bundle.centres[ends[0]] - bundle.centres[ends[1]], axis=1) + 1e-9
    tree = sparse.csr_matrix((lengths, ends), (len(bundle), len(bundle)))
    tree += tree.T
    return np.array(
        [dijkstra(tree, indices=p.first, unweighted=unweighted)[p.second] for p in pairs]
    )


def _correspondences(
    bundle: Bundle, slots: np.ndarray, pair: Pair, side: int
) -> tuple[np.ndarray, Points]:
    """Pixels of the pair's first (0) or second (1) picture, and the other's points for them."""
    rows = rows_of(pair, bundle.keypoints.starts)
    known = bundle.observations_of([(pair.second, pair.first)[side]])
    _, matched, observed = np.intersect1d(
        rows[:, 1 - side], bundle.rows[known], return_indices=True
    )
    points = bundle.intersect(bundle.point_of[known[observed]], slots)
    sharp = np.flatnonzero(points.sharper(_VAGUEST))
    return bundle.keypoints.pixels[rows[matched[sharp], side]], points[sharp]


def _measured(bundle: Bundle, slots: np.ndarray, pair: Pair) -> Loop | None:
    """Resect each of the pair's pictures from the other's points. None unless the two agree."""
    found = []
    for side, (own, other) in enumerate([(pair.first, pair.second), (pair.second, pair.first)]):
        pixels, points = _correspondences(bundle, slots, pair, side)
        if len(points) < _FEWEST_RESECTED:
            return None
        pose, agreeing = colmap.absolute_pose(bundle.camera(own), pixels, points.positions)
        if pose is None or agreeing.sum() < max(_FEWEST_RESECTED, len(points) / 2):
            return None
        between = bundle.pose(other).inverse() @ pose
        found.append(Loop(pair, between, int(agreeing.sum()), float(np.median(points.ranges))))
    there_and_back = found[0].second_from_first @ found[1].second_from_first
    return found[0] if there_and_back.angle < _TURN_RAD / 2 else None


def _seconded(bundle: Bundle, loop: Loop, loops: Sequence[Loop]) -> bool:
    """Whether a loop has enough support alone, or a nearby one asks for the same correction."""

    def correction(of: Loop) -> Pose:
        wanted = bundle.pose(of.pair.second) @ of.second_from_first
        return wanted @ bundle.pose(of.pair.first).inverse()

    pair, at = loop.pair, bundle.centres[loop.pair.first]
    for other in loops:
        gaps = abs(other.pair.first - pair.first), abs(other.pair.second - pair.second)
        if 0 < max(gaps) <= _SAME_LOOP:
            left = correction(loop).inverse() @ correction(other)
            if left.angle < _TURN_RAD and math.dist(left.apply(at), at) < loop.typical_range / 5:
                return True
    return loop.support >= _ALONE_ENOUGH


class _Closing(Prior):
    """A prior that holds each loop's first picture at the pose resected from its second."""

    def __init__(self, loops: Sequence[Loop]) -> None:
        self._ends = np.array([(loop.pair.first, loop.pair.second) for loop in loops]).T
        self._turns = np.array([loop.second_from_first.rotation for loop in loops])
        self._shifts = np.array([loop.second_from_first.translation for loop in loops])
        self._sigmas = np.array(
            [[_CLOSED_OF_RANGE * loop.typical_range] * 3 + [_CLOSED_RAD] * 3 for loop in loops]
        )

    def errors(self, bundle: Bundle) -> np.ndarray:
        first, second = self._ends
        shifts = bundle.centres[first] - bundle.centres[second] - self._arms(bundle)
        wanted = bundle.rotations[second] @ self._turns
        turns = Rotation.from_matrix(bundle.rotations[first] @ wanted.swapaxes(1, 2)).as_rotvec()
        return np.hstack([shifts, turns]) / self._sigmas

    def terms(self, bundle: Bundle, lenience: float) -> Terms:
        errors = self.errors(bundle)
        weights = cauchy(errors, 3 * lenience)
        by_first = np.eye(6) * (weights / self._sigmas)[..., None]
        by_second = -by_first
        by_second[:, :3] = by_second[:, :3, :3] @ carried(self._arms(bundle))
        return Terms(weights * errors, list(zip(self._ends, (by_first, by_second), strict=True)))

    def _arms(self, bundle: Bundle) -> np.ndarray:
        return np.einsum("nab,nb->na", bundle.rotations[self._ends[1]], self._shifts)
