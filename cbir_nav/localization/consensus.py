"""RANSAC: a first pose, from the three correspondences that most others agree with."""

import math
from typing import Any

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.equations import FEWEST
from cbir_nav.localization.intrinsics import Intrinsics
from cbir_nav.localization.resection import Correspondences, Resection, refine

CONSENSUS_PX = 5.0

_MOST_SAMPLED, _FEW_TRIALS = 400, 16


def resect(
    correspondences: Correspondences,
    lens: Intrinsics,
    trials: int = 1000,
    fewest: float = FEWEST,
    *,
    likely: bool = True,
) -> Resection | None:
    """Estimate a pose by RANSAC and refine it, with the lens held fixed."""
    start = consensus(correspondences, lens, CONSENSUS_PX, trials, fewest, likely=likely)
    return refine(correspondences, lens, start, CONSENSUS_PX) if start else None


def consensus(
    correspondences: Correspondences,
    lens: Intrinsics,
    threshold_px: float,
    trials: int,
    fewest: float = FEWEST,
    *,
    likely: bool = True,
) -> Pose | None:
    """RANSAC's `map_from_camera`, or None with under `fewest` inliers. Sort by confidence first.

    Say if it is not `likely` that there is one.
    """
    if len(correspondences) < FEWEST:
        return None
    camera, rays = lens.camera, lens.rays(correspondences.pixels[:_MOST_SAMPLED])
    view_from_camera = _busiest_view(rays) if camera.lens != "pinhole" else Pose()
    rays = view_from_camera.apply(rays)
    ahead = rays[:, 2] > 0.3
    if ahead.sum() < FEWEST:
        return None
    positions = correspondences.points.positions[:_MOST_SAMPLED][ahead]
    centre = positions.mean(0)  # OpenCV works in single precision.
    flat = camera.focal * rays[ahead, :2] / rays[ahead, 2:]
    problem = positions - centre, flat, np.diag([camera.focal, camera.focal, 1]), None
    found, turn, shift, agreeing = _solve(problem, threshold_px, trials, likely)
    if not found or agreeing is None:  # USAC may report a pose that nothing agrees with.
        return None
    if len(agreeing) < fewest or not np.isfinite([turn, shift]).all():
        return None
    map_from_view = Pose(translation=centre) @ Pose.from_rotation_vector(turn, shift).inverse()
    return map_from_view @ view_from_camera


def _solve(
    problem: tuple[Any, ...], threshold: float, trials: int, likely: bool
) -> tuple[Any, ...]:
    """Run OpenCV's PnP. Plain RANSAC is quicker than USAC when most correspondences are right."""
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


def _busiest_view(rays: np.ndarray) -> Pose:
    """The turn that puts the most rays in front, for a lens too wide to have one image plane."""
    axis = rays[np.argmax((rays[:100] @ rays.T > 0.5).sum(1))]
    turn = np.cross(axis, (0, 0, 1))
    angle = math.atan2(float(np.linalg.norm(turn)), axis[2])
    return Pose.from_rotation_vector(turn / np.sinc(angle / math.pi))
