"""Resection: the camera's pose from its lines of sight to known points, with its covariance."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numba
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.result import level_error_m
from cbir_nav.store.map_records import MapPoints

_INLIER_CHI2 = 12.0
_CONSENSUS_PIXELS = 5.0
_FEWEST, _MOST_SAMPLED, _FEW_TRIALS = 6, 400, 16
_FORMAL, _SHARED = 2.0, 2.0  # Both are estimates from a few regions, and so often too small.
_SLACK_SHARES = (0.5, 0.25, 0.1, 0.0, 0.0)  # How much of the slack counts as noise, by round.
_FOCAL_SIGMA = {True: 1e-5, False: 0.04}  # As a share of it: calibrated, or known from EXIF.


@dataclass(frozen=True, eq=False)
class Sightings:
    """Map points, and the pixels at which the frame seems to show them, give or take `sigmas`."""

    pixels: np.ndarray
    sigmas: np.ndarray
    points: MapPoints

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, which: Any) -> Sightings:
        return Sightings(self.pixels[which], self.sigmas[which], self.points[which])


@dataclass(frozen=True, eq=False)
class Resection:
    """A pose, the sightings that agree with it, and the lens as they show it to be."""

    map_from_camera: Pose
    covariance: np.ndarray
    inliers: Sightings
    camera: Camera

    @property
    def sigma_m(self) -> float:
        return level_error_m(self.covariance)


def resect(
    sightings: Sightings,
    camera: Camera,
    trials: int = 1000,
    fewest: float = _FEWEST,
    *,
    likely: bool = True,
) -> Resection | None:
    """Find the pose that most sightings agree on, three at a time. Give the surest ones first.

    Say if it is not `likely` that there is one.
    """
    if len(sightings) < _FEWEST:
        return None
    rays = camera.rays(sightings.pixels[:_MOST_SAMPLED])
    view_from_camera = _busiest_view(rays) if camera.lens != "pinhole" else Pose()
    rays = view_from_camera.apply(rays)
    ahead = rays[:, 2] > 0.3
    if ahead.sum() < _FEWEST:
        return None
    positions = sightings.points.positions[:_MOST_SAMPLED][ahead]
    centre = positions.mean(0)  # OpenCV works in single precision.
    flat = camera.focal * rays[ahead, :2] / rays[ahead, 2:]
    problem = positions - centre, flat, np.diag([camera.focal, camera.focal, 1]), None
    threshold = _CONSENSUS_PIXELS * (1 if camera.calibrated else 2)
    found, turn, shift, agreeing = _consensus(problem, threshold, trials, likely)
    if not found or agreeing is None:  # USAC may report a pose that nothing agrees with.
        return None
    if len(agreeing) < fewest or not np.isfinite([turn, shift]).all():
        return None
    map_from_view = Pose(translation=centre) @ Pose.from_rotation_vector(turn, shift).inverse()
    return refine(sightings, camera, map_from_view @ view_from_camera, threshold)


def _consensus(
    problem: tuple[Any, ...], threshold: float, trials: int, likely: bool
) -> tuple[Any, ...]:
    """Where most sightings are right, plain RANSAC has ended before USAC would be set up."""
    if likely:
        options = {"iterationsCount": _FEW_TRIALS, "reprojectionError": threshold}
        found, *rest = cv2.solvePnPRansac(*problem, **options, flags=cv2.SOLVEPNP_AP3P)
        if found and rest[-1] is not None and 2 * len(rest[-1]) > len(problem[0]):
            return found, *rest
    settings = cv2.UsacParams()
    settings.threshold, settings.maxIterations, settings.confidence = threshold, trials, 0.999
    settings.sampler, settings.loMethod = cv2.SAMPLING_PROSAC, cv2.LOCAL_OPTIM_NULL
    settings.final_polisher = cv2.NONE_POLISHER
    found, _, *rest = cv2.solvePnPRansac(*problem, params=settings)
    return found, *rest


def refine(sightings: Sightings, camera: Camera, start: Pose, slack_px: Any) -> Resection | None:
    """Least squares over all sightings that fit, from a pose that is right to about `slack_px`.

    Each counts by its confidence: the keypoint's error together with the point's own ellipsoid.
    """
    if len(sightings) < _FEWEST:
        return None
    points, pose, zoom = sightings.points, start, 0.0
    fixed = camera.rays(sightings.pixels), points.positions, points.axes, points.sigmas
    prior = np.diag([1e-9] * 6 + [_FOCAL_SIGMA[camera.calibrated] ** -2])
    for share in _SLACK_SHARES:
        noise = np.sqrt(sightings.sigmas**2 + (share * slack_px) ** 2) / camera.focal
        rotation, position = np.ascontiguousarray(pose.rotation), pose.translation
        chi2, pulls, information = _linearize(*fixed, noise, rotation, position, zoom)
        inliers = chi2 < _INLIER_CHI2
        if np.count_nonzero(inliers) < _FEWEST:
            return None
        covariance = cv2.invert(information + prior, flags=cv2.DECOMP_CHOLESKY)[1]
        step = -covariance @ (pulls.sum(0) + prior[6] * zoom)
        turn = Pose.from_rotation_vector(step[3:6]).rotation
        pose, zoom = Pose(turn @ rotation, position + step[:3]), zoom + step[6]
    if not abs(zoom) < 0.25 or not covariance.any():  # All zero where it is singular.
        return None
    covariance = _honest_covariance(covariance, pulls, chi2[inliers], sightings.pixels, camera)
    if not camera.calibrated:
        camera = replace(camera, fx=camera.fx * (1 + zoom), fy=camera.fy * (1 + zoom))
    return Resection(pose, covariance[:6, :6], sightings[inliers], camera)


def regions(pixels: np.ndarray, camera: Camera, count: int) -> np.ndarray:
    """Which of about `count` square regions of the picture each pixel lies in."""
    side = math.sqrt(camera.width * camera.height / count)
    columns, rows = math.ceil(camera.width / side), math.ceil(camera.height / side)
    across = np.clip(pixels[:, 0] * (columns / camera.width), 0, columns - 1).astype(int)
    return (
        np.clip(pixels[:, 1] * (rows / camera.height), 0, rows - 1).astype(int) * columns + across
    )


def _honest_covariance(
    formal: np.ndarray, pulls: np.ndarray, chi2: np.ndarray, pixels: np.ndarray, camera: Camera
) -> np.ndarray:
    """Add what independent errors leave out: neighbours err together, from the map and the lens.

    How far whole regions of the picture pull against each other measures that part.
    """
    region = regions(pixels, camera, 12)
    shared = (region == np.arange(region.max() + 1)[:, None]) @ pulls @ formal
    misfit = max(1.0, float(chi2.sum()) / (2 * len(chi2) - 7))
    return _FORMAL * misfit * formal + _SHARED * shared.T @ shared


def _busiest_view(rays: np.ndarray) -> Pose:
    """The turn that puts the most rays in front, for a lens too wide to have one image plane."""
    axis = rays[np.argmax((rays[:100] @ rays.T > 0.5).sum(1))]
    turn = np.cross(axis, (0, 0, 1))
    angle = math.atan2(float(np.linalg.norm(turn)), axis[2])
    return Pose.from_rotation_vector(turn / np.sinc(angle / math.pi))


@numba.njit(inline="always")
def _dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@numba.njit(inline="always")
def _cross(a: Any, b: Any) -> Any:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@numba.njit(inline="always")
def _unit(a: Any) -> Any:
    length = math.sqrt(_dot(a, a)) + 1e-300
    return a[0] / length, a[1] / length, a[2] / length


@numba.njit(cache=True, nogil=True)
def _linearize(
    rays: np.ndarray,
    positions: np.ndarray,
    axes: np.ndarray,
    sigmas: np.ndarray,
    noise: np.ndarray,
    rotation: np.ndarray,
    centre: np.ndarray,
    zoom: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sighting's chi-square and gradient, and their joint information.

    The unknowns are position, rotation about the map's axes, and the focal length's share of
    change. Errors are angles off the line of sight, taken along and across the point's long
    axis as the camera sees it, where they are independent.
    """
    chi2, pulls = np.full(len(rays), np.inf), np.zeros((len(rays), 7))
    information, jacobian, errors = np.zeros((7, 7)), np.empty((2, 7)), np.empty(2)
    forward = rotation[0, 2], rotation[1, 2], rotation[2, 2]
    for i in range(len(rays)):
        seen = _unit((rays[i, 0], rays[i, 1], rays[i, 2] * (1 + zoom)))
        ray = _dot(rotation[0], seen), _dot(rotation[1], seen), _dot(rotation[2], seen)
        to = positions[i, 0] - centre[0], positions[i, 1] - centre[1], positions[i, 2] - centre[2]
        depth = _dot(ray, to)
        if depth < 0.1:
            continue
        axis = axes[i, 0] + 1e-7, axes[i, 1] + 2e-7, axes[i, 2] + 3e-7  # Never along the ray.
        across = _unit(_cross(ray, axis))
        for k, side in enumerate((across, _cross(across, ray))):
            spread = sigmas[i, 0] ** 2 + (sigmas[i, 1] * _dot(side, axis)) ** 2
            scale = 1 / math.sqrt(noise[i] ** 2 + spread / depth**2)
            errors[k] = scale * _dot(side, to) / depth
            turn = _cross(side, to)
            for j in range(3):
                jacobian[k, j] = -scale * side[j] / depth
                jacobian[k, 3 + j] = scale * turn[j] / depth
            jacobian[k, 6] = -scale * seen[2] * _dot(side, forward)
        chi2[i] = errors[0] ** 2 + errors[1] ** 2
        if chi2[i] < _INLIER_CHI2:
            weight = 1 / (1 + chi2[i] / 4)
            for k in range(2):
                for a in range(7):
                    pulls[i, a] += weight * jacobian[k, a] * errors[k]
                    for b in range(7):
                        information[a, b] += weight * jacobian[k, a] * jacobian[k, b]
    return chi2, pulls, information
