"""Pairing pictures by position and likeness, and matching each pair's keypoints."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.features.keypoints import density
from cbir_nav.features.matching import likeness, match
from cbir_nav.geometry.pose import Pose, skew
from cbir_nav.mapping.colmap import relative_pose
from cbir_nav.mapping.shots import Shot
from cbir_nav.mapping.workspace import Arrays

_NEAREST = 30
_IN_ORDER = 2
_FARTHEST_M = 150.0
_ALIKE = 5
_REVISITS = 2
_REVISIT_GAP = 12  # Pictures this far apart in order are from another pass.
_PROBES, _PROBED = 250, 800
_FEWEST_MATCHES = 15
_KNOWN_POSE_PX = 4.0


def candidates(positions: np.ndarray) -> list[list[int]]:
    """For each picture, those taken near it and those next to it in order."""
    count = len(positions)
    nearest = KDTree(positions[:, :2]).query(
        positions[:, :2], range(1, _NEAREST + 2), distance_upper_bound=_FARTHEST_M
    )[1]
    in_order = np.arange(-2 * _IN_ORDER, 2 * _IN_ORDER + 1)
    return [
        [j for j in np.union1d(row, i + in_order).tolist() if 0 <= j < count and j != i]
        for i, row in enumerate(nearest)
    ]


def probes_of(shot: Shot) -> np.ndarray:
    """The few descriptors that likeness is judged by."""
    return shot.keypoints.descriptors[: _PROBED * density(shot.camera)].copy()


def partners(index: int, probes: np.ndarray, others: dict[int, np.ndarray]) -> list[int]:
    """The pictures worth matching: the next in order, the most alike, and the best revisits."""
    own = probes[: len(probes) * _PROBES // _PROBED]
    ranked = sorted(others, key=lambda j: -likeness(own, others[j]))
    revisits = [j for j in ranked if abs(j - index) > _REVISIT_GAP]
    following = [j for j in others if 0 < j - index <= _IN_ORDER]
    return sorted({*following, *ranked[:_ALIKE], *revisits[:_REVISITS]})


@dataclass(frozen=True, eq=False)
class PairTask:
    """Two shots, and the pose between them if that is known."""

    first: Shot
    second: Shot
    second_from_first: Pose | None


def match_pair(task: PairTask) -> Arrays:
    """The `matches` (n, 2) that one pose explains, their `costs`, and that pose. n may be 0."""
    first, second = task.first.keypoints, task.second.keypoints
    found = match(first.descriptors, second.descriptors, 0.85)
    rays = task.first.camera.rays(first.pixels[found.query])
    other_rays = task.second.camera.rays(second.pixels[found.train])
    focal = min(task.first.camera.focal, task.second.camera.focal)
    pose, kept = task.second_from_first, np.zeros(len(rays), bool)
    if pose is not None:
        kept = _epipolar_error(pose, rays, other_rays) < _KNOWN_POSE_PX / focal
    elif len(rays) >= _FEWEST_MATCHES:
        pose, kept = relative_pose(
            task.first.camera,
            first.pixels[found.query],
            task.second.camera,
            second.pixels[found.train],
        )
    if kept.sum() < max(_FEWEST_MATCHES, 0.15 * len(kept)):
        kept[:] = False
    pose = pose or Pose()
    matches = np.column_stack([found.query, found.train])[kept].astype(np.int32)
    return {"matches": matches, "costs": found.cost[kept].astype(np.float32), **vars(pose)}


def _epipolar_error(second_from_first: Pose, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The angle by which each pair of lines of sight misses meeting."""
    turned = first @ second_from_first.rotation.T
    if np.linalg.norm(second_from_first.translation) < 1e-3:
        return np.linalg.norm(turned - second, axis=1)
    normals = turned @ skew(second_from_first.translation).T
    return np.abs((normals * second).sum(1)) / np.maximum(np.linalg.norm(normals, axis=1), 1e-12)
