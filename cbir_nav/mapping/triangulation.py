"""Intersecting the lines of sight to matched keypoints into 3D points with error ellipsoids."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cbir_nav.features.keypoints import density
from cbir_nav.features.spreading import spread_order
from cbir_nav.geometry.pose import Pose
from cbir_nav.jit import compiled
from cbir_nav.localization.resection import Correspondences, refine
from cbir_nav.mapping.extraction import PictureFeatures
from cbir_nav.mapping.pairs import Pair
from cbir_nav.mapping.sfm.tracks import link_tracks
from cbir_nav.mapping.workspace import Arrays
from cbir_nav.store.map_records import MapPoints

_PRUNING_ROUNDS = 5
_OUTLIER_SIGMAS = 3.5
_LONGEST_ELLIPSOID = 0.12  # As a share of the point's range.
_NEAREST_M = 0.3


@dataclass(frozen=True, eq=False)
class TriangulationTask:
    """Matched pictures whose poses are known, and those among them whose points are wanted."""

    features_by_index: dict[int, PictureFeatures]
    pairs: list[Pair]
    poses: dict[int, Pose]
    wanted: list[int]
    points_per_picture: int


@dataclass(frozen=True, eq=False)
class Lines:
    """Lines of sight, each with its angular error and the number of its point."""

    origins: np.ndarray
    directions: np.ndarray
    sigmas: np.ndarray
    points: np.ndarray


def triangulate(task: TriangulationTask) -> Arrays:
    """Each wanted picture's points as stored bytes, under its index; and `misfits` in metres."""
    features_by_index = task.features_by_index
    counts = [len(features.keypoints) for features in features_by_index.values()]
    starts = dict(zip(features_by_index, np.cumsum([0, *counts]).tolist(), strict=False))
    tracks = link_tracks(task.pairs, starts, np.repeat(np.arange(len(features_by_index)), counts))
    used = np.flatnonzero(np.bincount(tracks)[tracks] > 1)
    owners = np.repeat(list(features_by_index), counts)[used]
    keypoints = used - np.repeat(list(starts.values()), counts)[used]
    lines = _lines(task, owners, keypoints, np.unique(tracks[used], return_inverse=True)[1])
    positions, covariances, fits = intersect(lines)
    variances, axes = np.linalg.eigh(covariances)
    sigmas = np.sqrt(np.abs(variances[:, 1:]))
    ranges = np.linalg.norm(positions[lines.points] - lines.origins, axis=1)
    vagueness = sigmas[lines.points, 1] / np.maximum(ranges, 1e-9)
    fits &= (vagueness < _LONGEST_ELLIPSOID) & (ranges > _NEAREST_M)
    views = np.bincount(lines.points, fits, len(positions))
    stored, result, misfits = np.zeros(len(positions)), {}, []
    for index in task.wanted:
        features, pose = features_by_index[index], task.poses[index]
        seen = np.flatnonzero((owners == index) & fits & (views[lines.points] > 1))
        # Points that many pictures recognise are best; ones that others already hold add least.
        point = lines.points[seen]
        worth = np.minimum(views[point] - 1, 6) / np.sqrt(vagueness[seen]) / (1 + stored[point])
        shape = features.camera.height, features.camera.width
        best = spread_order(features.keypoints.pixels[keypoints[seen]], worth**3, shape)
        seen = seen[best[: task.points_per_picture * density(features.camera)]]
        point, own = lines.points[seen], features.keypoints[keypoints[seen]]
        stored[point] += 1
        points = MapPoints(positions[point], axes[point, :, 2], sigmas[point], own.descriptors)
        result[str(index)] = np.frombuffer(points.to_bytes(), np.uint8)
        if found := refine(
            Correspondences(own.pixels, own.sigmas, points), features.camera, pose, 2.0
        ):
            misfits.append(math.dist(found.map_from_camera.translation[:2], pose.translation[:2]))
    return {**result, "misfits": np.array(misfits)}


def intersect(lines: Lines) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions (m, 3), covariances (m, 3, 3), and an inlier mask (n,) over the n lines."""
    count = int(lines.points.max(initial=-1)) + 1
    fits, noise = np.ones(len(lines.points), bool), 1.0
    geometry = lines.origins, lines.directions, lines.sigmas, lines.points
    for _ in range(_PRUNING_ROUNDS):
        positions, _ = _step(geometry, fits, np.zeros((count, 3)), first=True)
        errors = _errors(lines, positions)
        # Poses that are given, not solved for, are often less exact than the keypoints.
        spare = fits & (np.bincount(lines.points, fits, count)[lines.points] > 2)
        noise = max(1.0, float(np.median(errors[spare]))) if spare.any() else 1.0
        worst = np.zeros(count)
        np.maximum.at(worst, lines.points[fits], errors[fits])
        fits &= (errors < worst[lines.points]) | (errors < _OUTLIER_SIGMAS * noise)
    positions, _ = _step(geometry, fits, positions, first=True)
    for _ in range(3):
        positions, information = _step(geometry, fits, positions, first=False)
    passing = _errors(lines, positions) < _OUTLIER_SIGMAS * noise
    spoiled = np.bincount(lines.points, fits & ~passing, count) > 0
    return positions, noise**2 * np.linalg.inv(information), fits & ~spoiled[lines.points]


def _errors(lines: Lines, positions: np.ndarray) -> np.ndarray:
    towards = positions[lines.points] - lines.origins
    towards /= np.maximum(np.linalg.norm(towards, axis=1, keepdims=True), 1e-9)
    return np.linalg.norm(towards - lines.directions, axis=1) / lines.sigmas


def _step(
    geometry: tuple[np.ndarray, ...], fits: np.ndarray, positions: np.ndarray, *, first: bool
) -> tuple[np.ndarray, np.ndarray]:
    information, pulls = _normal_equations(*geometry, fits, positions, first)
    damping = 1e-9 + 1e-10 * np.trace(information, axis1=1, axis2=2)
    information += damping[:, None, None] * np.eye(3)
    return positions + np.linalg.solve(information, pulls[..., None])[..., 0], information


@compiled
def _normal_equations(
    origins: np.ndarray,
    directions: np.ndarray,
    sigmas: np.ndarray,
    points: np.ndarray,
    fits: np.ndarray,
    positions: np.ndarray,
    first: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Least squares on distances from the lines at first, then on angles, which is unbiased."""
    information, pulls = np.zeros((len(positions), 3, 3)), np.zeros((len(positions), 3))
    to = np.empty(3)
    for i in range(len(points)):
        if not fits[i]:
            continue
        for a in range(3):
            to[a] = positions[points[i], a] - origins[i, a]
        reach = np.sqrt(to[0] ** 2 + to[1] ** 2 + to[2] ** 2) + 1e-9
        weight = 1 / (sigmas[i] * (1 if first else reach)) ** 2
        for a in range(3):
            for b in range(3):
                along = directions[i, a] * directions[i, b] if first else to[a] * to[b] / reach**2
                across = weight * ((a == b) - along)
                information[points[i], a, b] += across
                pulls[points[i], a] += across * (-to[b] if first else reach * directions[i, b])
    return information, pulls


def _lines(
    task: TriangulationTask, owners: np.ndarray, keypoints: np.ndarray, points: np.ndarray
) -> Lines:
    origins, directions = np.empty((2, len(owners), 3))
    sigmas = np.empty(len(owners))
    for index, features in task.features_by_index.items():
        own, pose = owners == index, task.poses[index]
        seen = features.keypoints[keypoints[own]]
        origins[own] = pose.translation
        directions[own] = features.camera.rays(seen.pixels) @ pose.rotation.T
        sigmas[own] = seen.sigmas / features.camera.focal
    return Lines(origins, directions, sigmas, points)
