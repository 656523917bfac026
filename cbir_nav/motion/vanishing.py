"""Which way is up in one picture, from the vanishing points of its straight edges.

Upright edges meet straight above or below the camera, and level ones meet on the horizon. The up
direction is the one that explains the most edges in one of these two ways.
"""

import itertools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import skew
from cbir_nav.motion.direction import Direction, angle_deg, unit

_MIN_LENGTH_PX, _MAX_SEGMENTS, _SEED_SEGMENTS = 16, 150, 24
_END_SIGMA_PX, _BENT_SIGMA = 0.3, math.radians(0.4)
_PAIRS = np.array(np.triu_indices(_SEED_SEGMENTS, 1))
_MIN_SINE = 0.02  # Two pieces of one line meet nowhere in particular.
_INLIER_SIGMAS = 2.0
_MAX_POINTS, _MIN_SEGMENTS = 4, 4
_MIN_SIGNIFICANCE = 6.0
"""Standard deviations by which a point's support exceeds that of randomly turned edges."""
_PLUMB_SIGMA_DEG = 1.2
"""How far walls and kerbs are from upright and level, as seen through an imperfect lens."""
_EXPLAINED_SIGMAS = 2.5
_RIVAL_SHARE = 0.8
_MIN_PITCH_DEG, _MAX_ROLL_DEG, _MAX_ERROR_DEG = -25, 25, 55
"""Paving seen from above is also a wall seen from below. These limits rule that reading out."""


@dataclass(frozen=True, eq=False)
class UpFromEdges:
    up: Direction
    cross_checked: bool
    """Whether upright edges, or two families of level ones, give it. One family may be a ramp's."""


@dataclass(frozen=True, eq=False)
class _Segments:
    """n straight edges, longest first, on the unit sphere."""

    normals: np.ndarray
    """(n, 3): of the plane through each edge and the camera."""
    middles: np.ndarray
    """(n, 3): lines of sight."""
    lengths: np.ndarray
    """(n,), in radians."""
    sigmas: np.ndarray
    """(n,): of each edge's orientation, in radians."""

    def misfits(self, points: np.ndarray) -> np.ndarray:
        """By how many sigmas (m, n) each edge points past each vanishing point (m, 3)."""
        levers = np.sqrt(np.maximum(1 - (points @ self.middles.T) ** 2, 1e-9))
        misfits = np.abs(points @ self.normals.T) / (levers * self.sigmas)
        # Edges that meet at a corner are not parallel: a vanishing point lies past their ends.
        return np.where(levers > 0.6 * self.lengths, misfits, np.inf)


def up_from_edges(grey: np.ndarray, camera: Camera, expected: np.ndarray) -> UpFromEdges | None:
    """The up direction in a rectified picture, or None if its edges do not tell it.

    `expected` (3,) only chooses between readings that explain the edges about equally well.
    """
    points, supports = _vanishing_points(_segments(grey, camera))
    readings = []
    for guess in _guesses(points, expected):
        up, explained, upright = _fit(points, guess, expected)
        if explained.any() and _is_plausible(up.vector, expected):
            reading = UpFromEdges(up, upright or explained.sum() > 1)
            readings.append((supports[explained].sum(), reading))
    least = _RIVAL_SHARE * max((support for support, _ in readings), default=0)
    rivals = [reading for support, reading in readings if support >= least]
    return min(rivals, key=lambda reading: angle_deg(reading.up.vector, expected), default=None)


def _segments(grey: np.ndarray, camera: Camera) -> _Segments:
    found = cv2.ximgproc.createFastLineDetector(_MIN_LENGTH_PX, 1.41, 30, 60).detect(grey)
    ends = np.empty((0, 2, 2)) if found is None else found.reshape(-1, 2, 2)
    # A picture's own border, as after rectification, says nothing of the world.
    ends = ends[camera.contains(ends.mean(1), 4)]
    lengths_px = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    chosen = np.argsort(-lengths_px, kind="stable")[:_MAX_SEGMENTS]
    starts, stops = camera.rays(ends[chosen]).swapaxes(0, 1)
    normals, middles = np.cross(starts, stops), starts + stops
    lengths = np.linalg.norm(normals, axis=1)
    return _Segments(
        normals / lengths[:, None],
        middles / np.linalg.norm(middles, axis=1, keepdims=True),
        lengths,
        np.hypot(_BENT_SIGMA, 2 * _END_SIGMA_PX / lengths_px[chosen]),
    )


def _vanishing_points(segments: _Segments) -> tuple[list[Direction], np.ndarray]:
    """The best supported points, and the length in radians of the edges that meet at each.

    Every pair of the longest edges proposes one, so nothing is left to chance.
    """
    points: list[Direction] = []
    supports = []
    weights = np.minimum(segments.lengths, 0.25)
    chances = 2 * _INLIER_SIGMAS * segments.sigmas / math.pi
    while len(points) < _MAX_POINTS and np.count_nonzero(weights) >= _MIN_SEGMENTS:
        seeds = segments.normals[weights > 0][:_SEED_SEGMENTS]
        proposals = np.cross(*seeds[_PAIRS[:, _PAIRS[1] < len(seeds)]])
        sines = np.linalg.norm(proposals, axis=1)
        proposals = proposals[sines > _MIN_SINE] / sines[sines > _MIN_SINE, None]
        if not len(proposals):
            break
        votes = np.maximum(1 - (segments.misfits(proposals) / _INLIER_SIGMAS) ** 2, 0) @ weights
        point = _refined(segments, proposals[votes.argmax()], weights > 0)
        misfits = segments.misfits(point.vector[None])[0]
        inliers = (misfits < _INLIER_SIGMAS) & (weights > 0)
        excess = weights[inliers].sum() - weights @ chances
        needed = _MIN_SIGNIFICANCE * math.sqrt(weights**2 @ chances)
        if inliers.sum() < _MIN_SEGMENTS or excess < needed:
            break
        points.append(point.widened(_PLUMB_SIGMA_DEG))
        supports.append(weights[inliers].sum())
        weights[misfits < 2 * _INLIER_SIGMAS] = 0
    return points, np.array(supports)


def _refined(segments: _Segments, point: np.ndarray, free: np.ndarray) -> Direction:
    """The point that fits its edges best, by reweighted least squares."""
    for _ in range(3):
        misfits = segments.misfits(point[None])[0]
        variances = np.maximum(1 - (segments.middles @ point) ** 2, 1e-4) * segments.sigmas**2
        weights = free * np.maximum(1 - (misfits / (1.5 * _INLIER_SIGMAS)) ** 2, 0) / variances
        information = segments.normals.T @ (segments.normals * weights[:, None])
        point = np.linalg.eigh(information)[1][:, 0]
    # Pieces of one edge differ by noise alone, which would seem to fix a point along that edge.
    noise = (weights * segments.sigmas**2).sum()
    values, axes = np.linalg.eigh(information)
    return Direction.from_information(point, axes * np.maximum(values - noise, 0) / 2 @ axes.T)


def _guesses(points: list[Direction], expected: np.ndarray) -> list[np.ndarray]:
    """Up directions that put one point overhead, or one or two on the horizon."""
    vectors = [point.vector for point in points]
    guesses = vectors + [expected - vector * (vector @ expected) for vector in vectors]
    guesses += [skew(a) @ b for a, b in itertools.combinations(vectors, 2)]
    guesses = [unit(guess) * math.copysign(1, guess @ expected) for guess in guesses]
    return [guess for guess in guesses if _is_plausible(guess, expected)]


def _fit(
    points: list[Direction], guess: np.ndarray, expected: np.ndarray
) -> tuple[Direction, np.ndarray, bool]:
    """The up direction near a guess, which points (n,) it explains, and whether one is overhead."""
    information, explained, upright = np.zeros((3, 3)), np.zeros(len(points), bool), False
    for index, point in enumerate(points):
        elevation = point.vector @ guess
        if abs(elevation) > 0.7:
            across = np.eye(3) - np.outer(point.vector, point.vector)
            rows = across @ np.linalg.inv(point.covariance) @ across
        else:
            rows = np.outer(point.vector, point.vector) / (guess @ point.covariance @ guess)
        if guess @ rows @ guess < _EXPLAINED_SIGMAS**2:
            information += rows
            explained[index], upright = True, upright or abs(elevation) > 0.7
    # What the edges leave open stays as expected.
    up = np.linalg.eigh(information + 10 * (np.eye(3) - np.outer(expected, expected)))[1][:, 0]
    up *= math.copysign(1, up @ guess)
    return Direction.from_information(up, information), explained, upright


def _is_plausible(up: np.ndarray, expected: np.ndarray) -> bool:
    found, prior = Mount.from_up(1, up), Mount.from_up(1, expected)
    roll_deg = abs((found.roll_deg - prior.roll_deg + 180) % 360 - 180)
    return (
        found.pitch_deg > min(_MIN_PITCH_DEG, prior.pitch_deg - 10)
        and roll_deg * math.cos(math.radians(found.pitch_deg)) < _MAX_ROLL_DEG
        and angle_deg(up, expected) < _MAX_ERROR_DEG
    )
