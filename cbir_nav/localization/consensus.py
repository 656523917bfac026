"""RANSAC: a first pose, from the three correspondences that most others agree with."""

import math

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.vectors import row
from cbir_nav.jit import compiled
from cbir_nav.localization.equations import FEWEST
from cbir_nav.localization.intrinsics import Intrinsics
from cbir_nav.localization.resection import Correspondences, Resection, refine
from cbir_nav.localization.three_points import solve_three_points

CONSENSUS_PX = 5.0

_MOST_SAMPLED = 400
_FEWEST_TRIALS = 48  # Three right correspondences may still give a poor pose.
_MISSED = 0.001
_SUREST = 10


def resect(
    correspondences: Correspondences, lens: Intrinsics, trials: int = 1000
) -> Resection | None:
    """Estimate a pose by RANSAC and refine it, with the lens held fixed."""
    start = consensus(correspondences, lens, CONSENSUS_PX, trials)
    return refine(correspondences, lens, start, CONSENSUS_PX) if start else None


def consensus(
    correspondences: Correspondences,
    lens: Intrinsics,
    threshold_px: float,
    trials: int,
    fewest: float = FEWEST,
) -> Pose | None:
    """RANSAC's `map_from_camera`, or None with under `fewest` inliers. Sort by confidence first."""
    if len(correspondences) < FEWEST:
        return None
    rays = lens.rays(correspondences.pixels[:_MOST_SAMPLED])
    positions = correspondences.points.positions[:_MOST_SAMPLED]
    origin = positions[0]  # Poses are scored in single precision.
    best, agreeing = _ransac(rays, positions - origin, threshold_px / lens.camera.focal, trials)
    if agreeing < fewest:
        return None
    rotation = best[:, :3].T.copy()
    return Pose(rotation, origin - rotation @ best[:, 3])


@compiled(error_model="numpy")
def _ransac(
    rays: np.ndarray, points: np.ndarray, threshold: float, trials: int
) -> tuple[np.ndarray, int]:
    """The best `camera_from_map` (3, 4), and how many points are within `threshold` radians.

    As in PROSAC, every second sample is drawn from the surest, whose number grows.
    """
    count, columns = len(rays), np.empty((6, len(rays)), np.float32)
    for i in range(count):
        for j in range(3):
            columns[j, i], columns[3 + j, i] = rays[i, j], points[i, j]
    poses, best = np.empty((4, 3, 4)), np.zeros((3, 4))
    best_score, most, needed, state = 0.0, 0, math.inf, 1
    for trial in range(trials):
        if trial > max(needed, _FEWEST_TRIALS):
            break
        pool = count if trial % 2 else min(count, _SUREST + count * trial // trials)
        state = (state * 6364136223846793005 + 1442695040888963407) & ((1 << 63) - 1)
        i, j, k = (state >> 48) % pool, (state >> 33) % pool, (state >> 18) % pool
        if i == j or j == k or k == i:
            continue
        seen = row(rays, i), row(rays, j), row(rays, k)
        known = row(points, i), row(points, j), row(points, k)
        for found in range(solve_three_points(seen, known, poses)):
            score, agreeing = _score(poses[found], columns, threshold)
            if score > best_score:
                best, best_score, most = poses[found].copy(), score, agreeing
                needed = math.log(_MISSED) / math.log1p(-((most / count) ** 3))
    return best, most


@compiled(fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy")
def _score(pose: np.ndarray, columns: np.ndarray, threshold: float) -> tuple[float, int]:
    """MSAC's score, and the number of inliers. `columns` (6, n) holds rays and points."""
    m = pose.astype(np.float32)
    zero, one, scale = np.float32(0), np.float32(1), np.float32(threshold**-2)
    score, agreeing = zero, zero
    for i in range(columns.shape[1]):
        u, v, w = columns[0, i], columns[1, i], columns[2, i]
        east, north, up = columns[3, i], columns[4, i], columns[5, i]
        x = m[0, 0] * east + m[0, 1] * north + m[0, 2] * up + m[0, 3]
        y = m[1, 0] * east + m[1, 1] * north + m[1, 2] * up + m[1, 3]
        z = m[2, 0] * east + m[2, 1] * north + m[2, 2] * up + m[2, 3]
        depth, a, b, c = u * x + v * y + w * z, v * z - w * y, w * x - u * z, u * y - v * x
        gain = one - scale * (a * a + b * b + c * c) / (depth * depth)
        agrees = (depth > zero) & (gain > zero)
        score += gain if agrees else zero
        agreeing += one if agrees else zero
    return float(score), int(agreeing)
