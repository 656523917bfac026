"""Matching two pictures' keypoints, and keeping those that one relative pose explains."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cbir_nav.features.keypoints import density
from cbir_nav.features.matching import match
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.vectors import lengths
from cbir_nav.localization.equations import regions
from cbir_nav.mapping.colmap import refined_relative_pose, relative_pose
from cbir_nav.mapping.extraction import PictureFeatures
from cbir_nav.mapping.workspace import Arrays

_FEWEST_MATCHES, _LEAST_SHARE = 15, 0.15
_SAMPLED = 120
_REGIONS, _FEWEST_REGIONS = 40, 6
_EPIPOLAR_PX, _KNOWN_POSE_PX = 2.0, 4.0


@dataclass(frozen=True, eq=False)
class Pair:
    """Two pictures' matching keypoints (n, 2), with each match's cost. `first` is the lower."""

    first: int
    second: int
    matches: np.ndarray
    costs: np.ndarray
    second_from_first: Pose
    widespread: bool = True
    """False if the matches are all in one corner of a picture, as on a poster that hangs twice."""


@dataclass(frozen=True, eq=False)
class PairTask:
    """Two pictures' features, and the pose between them if that is known."""

    first: PictureFeatures
    second: PictureFeatures
    second_from_first: Pose | None


def match_pair(task: PairTask) -> Arrays:
    """The `matches` (n, 2) that one pose explains, their `costs`, and that pose. n may be 0."""
    first, second = task.first.keypoints, task.second.keypoints
    found = match(first.descriptors, second.descriptors, 0.85)
    rays = task.first.camera.rays(first.pixels[found.query])
    other_rays = task.second.camera.rays(second.pixels[found.train])
    cameras = task.first.camera, task.second.camera
    pose, kept = task.second_from_first, np.zeros(len(rays), bool)
    # A lens that is only roughly known bends the epipolar lines.
    slack = 1 + min(10 * max(camera.focal_error for camera in cameras), 1.0)
    tolerance = (_KNOWN_POSE_PX if pose else slack * _EPIPOLAR_PX) / min(c.focal for c in cameras)
    if pose is None and len(rays) >= _FEWEST_MATCHES:
        surer = np.sort(np.argsort(found.cost)[: max(_SAMPLED, len(rays) // 2)])
        some = surer[np.linspace(0, len(surer) - 1, min(_SAMPLED, len(surer))).astype(int)]
        pose = relative_pose(rays[some], other_rays[some], tolerance / 2.5)
        if pose is not None:
            fit = epipolar_errors(pose, rays, other_rays) < tolerance
            pose = _over_a_short_base(pose, rays[fit], other_rays[fit], tolerance)
    if pose is not None:
        kept = epipolar_errors(pose, rays, other_rays) < tolerance
    if kept.sum() < max(_FEWEST_MATCHES, _LEAST_SHARE * len(kept)):
        kept[:] = False
    matches = np.column_stack([found.query, found.train])[kept].astype(np.int32)
    sides = zip((task.first, task.second), matches.T, strict=True)
    widespread = all(_regions_filled(features, own) >= _FEWEST_REGIONS for features, own in sides)
    arrays = {"matches": matches, "costs": found.cost[kept].astype(np.float32)}
    return {**arrays, **vars(pose or Pose()), "widespread": np.array([widespread])}


def parallax(first: np.ndarray, second: np.ndarray) -> tuple[float, np.ndarray]:
    """The median angle between matched lines of sight (n, 3) after the best turn, and that turn."""
    left, _, right = np.linalg.svd(second.T @ first)
    turn = left * (1, 1, np.linalg.det(left @ right)) @ right
    return float(np.median(lengths(first @ turn.T - second))), turn


def _over_a_short_base(pose: Pose, first: np.ndarray, second: np.ndarray, tolerance: float) -> Pose:
    """The pose, or a better one, for matches (n, 3) that a turn alone nearly explains.

    A step aside with a turn the other way then fits within the tolerance too, and RANSAC stops at
    either. So the turn alone is a second start, and the closer fit wins.
    """
    if len(first) < _FEWEST_MATCHES or (found := parallax(first, second))[0] > 2 * tolerance:
        return pose
    turned = first @ found[1].T
    base = np.linalg.eigh((normals := np.cross(turned, second)).T @ normals)[1][:, 0]
    base *= np.copysign(1, np.median((second - turned) @ base))
    poses = pose, refined_relative_pose(Pose(found[1], base), first, second)
    return min(poses, key=lambda each: epipolar_errors(each, first, second).mean())


def pair_from(first: int, second: int, arrays: Arrays) -> Pair:
    """A `Pair` from the arrays that `match_pair` returned."""
    pose, widespread = Pose(arrays["rotation"], arrays["translation"]), arrays["widespread"][0]
    return Pair(first, second, arrays["matches"], arrays["costs"], pose, bool(widespread))


def _regions_filled(features: PictureFeatures, keypoints: np.ndarray) -> int:
    own = regions(
        features.keypoints.pixels[keypoints], features.camera, _REGIONS * density(features.camera)
    )
    return int(np.count_nonzero(np.bincount(own) > 1))


def epipolar_errors(second_from_first: Pose, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Sampson's epipolar error (n,), in radians, of matched lines of sight (n, 3)."""
    turned, base = first @ second_from_first.rotation.T, second_from_first.translation
    if np.linalg.norm(base) < 1e-3:
        return np.linalg.norm(turned - second, axis=1)
    normals = np.cross(base, turned)
    spread = np.sqrt((normals**2).sum(1) + (np.cross(base, second) ** 2).sum(1))
    return np.abs((normals * second).sum(1)) / np.maximum(spread, 1e-12)
