"""The normal equations of a resection, with the lens held or free."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.vectors import cross, dot, inlined, minus, row, times, unit
from cbir_nav.jit import compiled
from cbir_nav.localization.algebra import invert, turned
from cbir_nav.localization.correspondences import Correspondences
from cbir_nav.localization.intrinsics import CORRECTIONS, Intrinsics

FEWEST = 6
"""The fewest correspondences from which a pose is solved for."""

_INLIER_CHI2 = 12.0
_FORMAL, _SHARED = 2.0, 2.0  # Both are estimates from a few regions, and so often too small.
_REGIONS = 12
_MOST_LEVERAGE = 3.0  # Times the mean.


class Equations:
    """The weighted least-squares problem of some correspondences, linearized at a pose.

    The unknowns are the position, a rotation about the map's axes and, once `freed`, a change to
    each of the lens's corrections. Each correspondence is weighted by the keypoint's error
    together with the point's own ellipsoid.
    """

    def __init__(self, correspondences: Correspondences, lens: Intrinsics) -> None:
        self.correspondences, self.lens = correspondences, lens
        pixels, points = correspondences.pixels, correspondences.points
        self.lens_jacobian = np.empty((len(pixels), 0, 3))
        self.change = np.zeros(0)
        """The update of the lens's corrections so far. Rays are linearized in it."""
        self._fixed = lens.rays(pixels), points.positions, points.axes, points.sigmas
        self._variances = correspondences.sigmas.astype(float) ** 2
        self._regions = regions(pixels, lens.camera, _REGIONS)

    def freed(self) -> Equations:
        """The same problem with the lens free, and not yet changed."""
        slopes, other = self._slopes, copy.copy(self)
        other.lens_jacobian, other.change = slopes, np.zeros(CORRECTIONS)
        return other

    @cached_property
    def _slopes(self) -> np.ndarray:
        return self.lens.jacobian(self.correspondences.pixels)

    @property
    def corrections(self) -> np.ndarray:
        return self.lens.corrections + self.change

    def linearize(self, pose: Pose, slack_px: Any, prior: np.ndarray) -> bool:
        """Set `inliers` (indices), `count`, `information` and `gradient`. False if too few fit.

        Correspondences that would determine some direction almost alone are down-weighted. On a
        flat facade, one or two false points off its plane would otherwise set the zoom. `prior`
        is information that keeps the problem regular.
        """
        self.inliers, self._chi2, self._rows = _linearize(*self._problem(pose, slack_px))
        self.count = len(self.inliers)
        if self.count < FEWEST:
            return False
        self.information, self.gradient = _bounded(self._rows, self.count, prior)
        return True

    def descend(
        self, pose: Pose, slack_px: Any, shares: Sequence[float]
    ) -> tuple[Pose, np.ndarray] | None:
        """Gauss-Newton with the lens held, a round for each share of the slack.

        Gives the pose and its covariance, or None if too few fit. Sets `inliers` and `count`.
        """
        problem = self._problem(pose, np.array(shares)[:, None] * slack_px)
        *found, formal, step, self.inliers, self._chi2, self._rows = _descend(*problem)
        self.count = len(self.inliers)
        return (Pose(*found), self.covariance(formal, step)) if len(formal) else None

    def _problem(self, pose: Pose, slack_px: Any) -> tuple[np.ndarray, ...]:
        """The arguments of the compiled loops."""
        noise = (self._variances + slack_px**2) / self.lens.camera.focal**2
        rotation = np.ascontiguousarray(pose.rotation)
        return *self._fixed, noise, rotation, pose.translation, self.lens_jacobian, self.change

    @property
    def misfit(self) -> float:
        """The inliers' chi-square for each degree of freedom."""
        return self._chi2 / max(2 * self.count - len(self._rows), 1)

    def covariance(self, formal: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Inflate the formal covariance for errors that neighbouring points share.

        How far whole regions of the picture pull against each other, after `step`, measures that
        part. `formal` is the inverse of the information.
        """
        shared = _pulls(self._rows, step, self._regions[self.inliers]) @ formal
        return _FORMAL * max(1.0, self.misfit) * formal + _SHARED * shared.T @ shared


def inverse(information: np.ndarray) -> np.ndarray | None:
    """The inverse of a symmetric matrix (k, k), or None if it is singular."""
    covariance = invert(np.ascontiguousarray(information))
    return covariance if len(covariance) else None


def stepped(pose: Pose, step: np.ndarray) -> Pose:
    """Apply a step's first six entries to a pose: a shift in metres, then a turn in radians."""
    rotation = turned(np.ascontiguousarray(pose.rotation), *step[3:6].tolist())
    return Pose(rotation, pose.translation + step[:3])


def regions(pixels: np.ndarray, camera: Camera, count: int) -> np.ndarray:
    """For pixels (n, 2), the index (n,) of their cell in a grid of about `count` squares."""
    return _regions(pixels.astype(float), camera.width, camera.height, count)


@compiled
def _regions(pixels: np.ndarray, width: int, height: int, count: int) -> np.ndarray:
    side = math.sqrt(width * height / count)
    columns, rows = math.ceil(width / side), math.ceil(height / side)
    cells = np.empty(len(pixels), np.int64)
    for i in range(len(pixels)):
        across = min(max(int(pixels[i, 0] * (columns / width)), 0), columns - 1)
        cells[i] = min(max(int(pixels[i, 1] * (rows / height)), 0), rows - 1) * columns + across
    return cells


@compiled(error_model="numpy", fastmath={"contract", "arcp"})
def _linearize(
    rays: np.ndarray,
    positions: np.ndarray,
    axes: np.ndarray,
    sigmas: np.ndarray,
    noise: np.ndarray,
    rotation: np.ndarray,
    centre: np.ndarray,
    lens_jacobian: np.ndarray,
    change: np.ndarray,
) -> tuple[np.ndarray, float, np.ndarray]:
    """The inliers' indices (k,), their summed chi-square, and their whitened rows.

    Those are the first 2k columns of (unknowns + 1, 2n): the Jacobian, then the residual. Errors
    are angles off the line of sight, taken along and across the point's long axis as the camera
    sees it, where they are independent. `noise` is the keypoints' variance.
    """
    inliers, count, total = np.empty(len(rays), np.int64), 0, 0.0
    rows = np.empty((7 + len(change), 2 * len(rays)))
    east, north, up = row(rotation, 0), row(rotation, 1), row(rotation, 2)
    right, down = (east[0], north[0], up[0]), (east[1], north[1], up[1])
    ahead = east[2], north[2], up[2]
    for i in range(len(rays)):
        x, y, z = row(rays, i)
        for j in range(len(change)):
            x += lens_jacobian[i, j, 0] * change[j]
            y += lens_jacobian[i, j, 1] * change[j]
            z += lens_jacobian[i, j, 2] * change[j]
        seen = unit((x, y, z)) if len(change) else (x, y, z)
        ray = dot(east, seen), dot(north, seen), dot(up, seen)
        to = minus(row(positions, i), (centre[0], centre[1], centre[2]))
        depth = dot(ray, to)
        axis = axes[i, 0] + 1e-7, axes[i, 1] + 2e-7, axes[i, 2] + 3e-7  # Never along the ray.
        across = unit(cross(ray, axis))
        along = cross(across, ray)
        variance = noise[i] * depth**2 + sigmas[i, 0] ** 2
        variances = variance, variance + (sigmas[i, 1] * dot(along, axis)) ** 2
        chi2 = dot(across, to) ** 2 / variances[0] + dot(along, to) ** 2 / variances[1]
        if not (depth >= 0.1 and chi2 < _INLIER_CHI2):
            continue
        for k in range(2):
            at, scale = 2 * count + k, 1 / math.sqrt(variances[k] * (1 + chi2 / 4))
            side = times(along if k else across, scale)
            turn = cross(side, to)
            for j in range(3):
                rows[j, at], rows[3 + j, at] = -side[j], turn[j]
            own = times((dot(right, side), dot(down, side), dot(ahead, side)), -depth)
            for j in range(len(change)):
                slope = lens_jacobian[i, j, 0], lens_jacobian[i, j, 1], lens_jacobian[i, j, 2]
                rows[6 + j, at] = dot(own, slope)
            rows[6 + len(change), at] = dot(side, to)
        inliers[count], count, total = i, count + 1, total + chi2
    return inliers[:count], total, rows


@compiled
def _descend(
    rays: np.ndarray,
    positions: np.ndarray,
    axes: np.ndarray,
    sigmas: np.ndarray,
    noises: np.ndarray,
    rotation: np.ndarray,
    centre: np.ndarray,
    lens_jacobian: np.ndarray,
    change: np.ndarray,
) -> tuple[Any, ...]:
    """The pose, the last round's inverse information and step, and then its `_linearize`.

    The inverse is empty if a round failed.
    """
    centre, formal, step = centre.copy(), np.empty((0, 0)), np.zeros(6)
    for i in range(len(noises)):
        inliers, chi2, rows = _linearize(
            rays, positions, axes, sigmas, noises[i], rotation, centre, lens_jacobian, change
        )
        information, gradient = _normal(rows, len(inliers))
        formal = invert(information) if len(inliers) >= FEWEST else np.empty((0, 0))
        if not len(formal):
            break
        for a in range(6):
            step[a] = 0
            for b in range(6):
                step[a] -= formal[a, b] * gradient[b]
        for a in range(3):
            centre[a] += step[a]
        rotation = turned(rotation, step[3], step[4], step[5])
    return rotation, centre, formal, step, inliers, chi2, rows


@compiled(fastmath=True)
def _normal(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The information and the gradient that the rows of `count` inliers give."""
    size = len(rows) - 1
    information, gradient = np.empty((size, size)), np.empty(size)
    for a in range(size + 1):
        for b in range(min(a + 1, size)):
            total = 0.0
            for i in range(2 * count):
                total += rows[a, i] * rows[b, i]
            if a < size:
                information[a, b] = information[b, a] = total
            else:
                gradient[b] = total
    return information, gradient


@compiled
def _bounded(rows: np.ndarray, count: int, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`_normal`, once the rows have been scaled so that none has too much leverage."""
    for _ in range(2):  # Weighing one down raises the leverage of its like.
        information = _normal(rows, count)[0]
        for a in range(len(prior)):
            for b in range(len(prior)):
                information[a, b] += prior[a, b]
        _bound_leverage(rows, count, invert(information), _MOST_LEVERAGE * len(prior) / count)
    return _normal(rows, count)


@compiled(fastmath=True)
def _pulls(rows: np.ndarray, step: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The gradient (regions, unknowns) that each region's inliers leave after `step`."""
    pulls = np.zeros((region.max() + 1, len(step)))
    for i in range(2 * len(region)):
        error = rows[len(step), i]
        for a in range(len(step)):
            error += rows[a, i] * step[a]
        for a in range(len(step)):
            pulls[region[i // 2], a] += error * rows[a, i]
    return pulls


@inlined
def _odds(leverage: float) -> float:
    """Leverage as odds: one correspondence's information over that of all the others."""
    return leverage / max(1 - leverage, 0.1)


@compiled(fastmath=True)
def _bound_leverage(rows: np.ndarray, count: int, formal: np.ndarray, most: float) -> None:
    """Scale each inlier's two rows in place, so that its leverage is at most `most`."""
    leverages = np.zeros(2 * count)
    for a in range(len(formal)):
        for b in range(a + 1):
            weight = formal[a, b] * (1 + (a != b))
            for i in range(2 * count):
                leverages[i] += weight * rows[a, i] * rows[b, i]
    for i in range(0, 2 * count, 2):
        leverage = leverages[i] + leverages[i + 1]
        if leverage > most:
            scale = math.sqrt(_odds(most) / _odds(leverage))
            for a in range(len(rows)):
                rows[a, i] *= scale
                rows[a, i + 1] *= scale
