"""The normal equations of a resection, with the lens held or free."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numba
import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.jit import compiled
from cbir_nav.localization.correspondences import Correspondences
from cbir_nav.localization.intrinsics import Intrinsics

FEWEST = 6
"""The fewest correspondences from which a pose is solved for."""

_INLIER_CHI2 = 12.0
_FORMAL, _SHARED = 2.0, 2.0  # Both are estimates from a few regions, and so often too small.
_REGIONS = 12
_MOST_LEVERAGE = 3.0  # Times the mean.


class Equations:
    """The weighted least-squares problem of some correspondences, linearized at a pose.

    The unknowns are the position, a rotation about the map's axes and, if `free`, a change to
    each of the lens's corrections. Each correspondence is weighted by the keypoint's error
    together with the point's own ellipsoid.
    """

    def __init__(
        self, correspondences: Correspondences, lens: Intrinsics, *, free: bool = False
    ) -> None:
        self.correspondences, self.lens = correspondences, lens
        pixels, points = correspondences.pixels, correspondences.points
        self.lens_jacobian = lens.jacobian(pixels) if free else np.empty((len(pixels), 0, 3))
        self.change = np.zeros(self.lens_jacobian.shape[1])
        """The update of the lens's corrections so far. Rays are linearized in it."""
        self._fixed = lens.rays(pixels), points.positions, points.axes, points.sigmas
        self._variances = correspondences.sigmas.astype(float) ** 2

    @property
    def corrections(self) -> np.ndarray:
        return self.lens.corrections + self.change

    def linearize(self, pose: Pose, slack_px: Any) -> bool:
        """Set `inliers`, their `count`, `information` and `gradient`. False if too few fit."""
        noise = (self._variances + slack_px**2) / self.lens.camera.focal**2
        at = np.ascontiguousarray(pose.rotation), pose.translation, self.lens_jacobian, self.change
        self._chi2, self._rows = _linearize(*self._fixed, noise, *at)
        self.inliers = self._chi2 < _INLIER_CHI2
        self.count = int(np.count_nonzero(self.inliers))
        self._sum_up()
        return self.count >= FEWEST

    def bound_leverage(self, prior: np.ndarray) -> None:
        """Down-weight the correspondences that would determine some direction almost alone.

        On a flat facade, one or two false points off its plane would otherwise set the zoom.
        `prior` is information that keeps the problem regular.
        """
        most = _MOST_LEVERAGE * len(prior) / self.count
        for _ in range(2):  # Weighing one down raises the leverage of its like.
            if (formal := inverse(self.information + prior)) is not None:
                _bound_leverage(self._rows, formal, most)
                self._sum_up()

    def _sum_up(self) -> None:
        normal = self._rows.T @ self._rows
        self.information, self.gradient = normal[:-1, :-1], normal[:-1, -1]

    @property
    def misfit(self) -> float:
        """The inliers' chi-square for each degree of freedom."""
        chi2 = self._chi2[self.inliers]
        return float(chi2.sum()) / max(2 * len(chi2) - len(self.information) - 1, 1)

    def covariance(self, formal: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Inflate the formal covariance for errors that neighbouring points share.

        How far whole regions of the picture pull against each other, after `step`, measures that
        part. `formal` is the inverse of the information.
        """
        region = regions(self.correspondences.pixels, self.lens.camera, _REGIONS).repeat(2)
        errors = self._rows[:, -1] + self._rows[:, :-1] @ step
        members = (region == np.arange(region.max() + 1)[:, None]) * errors
        shared = members @ self._rows[:, :-1] @ formal
        return _FORMAL * max(1.0, self.misfit) * formal + _SHARED * shared.T @ shared


def inverse(information: np.ndarray) -> np.ndarray | None:
    """The inverse of a symmetric matrix (k, k), or None if it is singular."""
    regular, covariance = cv2.invert(information, flags=cv2.DECOMP_CHOLESKY)
    return covariance if regular else None


def stepped(pose: Pose, step: np.ndarray) -> Pose:
    """Apply a step's first six entries to a pose: a shift in metres, then a turn in radians."""
    return Pose(cv2.Rodrigues(step[3:6])[0] @ pose.rotation, pose.translation + step[:3])


def regions(pixels: np.ndarray, camera: Camera, count: int) -> np.ndarray:
    """For pixels (n, 2), the index (n,) of their cell in a grid of about `count` squares."""
    side = math.sqrt(camera.width * camera.height / count)
    columns, rows = math.ceil(camera.width / side), math.ceil(camera.height / side)
    across = np.clip(pixels[:, 0] * (columns / camera.width), 0, columns - 1).astype(int)
    return (
        np.clip(pixels[:, 1] * (rows / camera.height), 0, rows - 1).astype(int) * columns + across
    )


@numba.njit(inline="always")
def dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@numba.njit(inline="always")
def cross(a: Any, b: Any) -> Any:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@numba.njit(inline="always")
def unit(a: Any) -> Any:
    length = math.sqrt(dot(a, a)) + 1e-300
    return a[0] / length, a[1] / length, a[2] / length


@compiled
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
) -> tuple[np.ndarray, np.ndarray]:
    """Chi-squares (n,), and whitened rows (2n, unknowns + 1): the Jacobian, then the residual.

    Errors are angles off the line of sight, taken along and across the point's long axis as the
    camera sees it, where they are independent. `noise` is the keypoints' variance.
    """
    chi2, rows = np.full(len(rays), np.inf), np.zeros((2 * len(rays), 7 + len(change)))
    for i in range(len(rays)):
        x, y, z = rays[i, 0], rays[i, 1], rays[i, 2]
        for j in range(len(change)):
            x += lens_jacobian[i, j, 0] * change[j]
            y += lens_jacobian[i, j, 1] * change[j]
            z += lens_jacobian[i, j, 2] * change[j]
        seen = unit((x, y, z))
        ray = dot(rotation[0], seen), dot(rotation[1], seen), dot(rotation[2], seen)
        to = positions[i, 0] - centre[0], positions[i, 1] - centre[1], positions[i, 2] - centre[2]
        depth = dot(ray, to)
        if depth < 0.1:
            continue
        axis = axes[i, 0] + 1e-7, axes[i, 1] + 2e-7, axes[i, 2] + 3e-7  # Never along the ray.
        across = unit(cross(ray, axis))
        along = cross(across, ray)
        variance = noise[i] * depth**2 + sigmas[i, 0] ** 2
        variances = variance, variance + (sigmas[i, 1] * dot(along, axis)) ** 2
        chi2[i] = dot(across, to) ** 2 / variances[0] + dot(along, to) ** 2 / variances[1]
        if chi2[i] >= _INLIER_CHI2:
            continue
        for k, side in enumerate((across, along)):
            row, scale = 2 * i + k, 1 / math.sqrt(variances[k] * (1 + chi2[i] / 4))
            turn = cross(side, to)
            for j in range(3):
                rows[row, j], rows[row, 3 + j] = -scale * side[j], scale * turn[j]
            own = dot(rotation[:, 0], side), dot(rotation[:, 1], side), dot(rotation[:, 2], side)
            for j in range(len(change)):
                rows[row, 6 + j] = -scale * depth * dot(own, lens_jacobian[i, j])
            rows[row, -1] = scale * dot(side, to)
    return chi2, rows


@numba.njit(inline="always")
def _odds(leverage: float) -> float:
    """Leverage as odds: one correspondence's information over that of all the others."""
    return leverage / max(1 - leverage, 0.1)


@compiled(fastmath=True)
def _bound_leverage(rows: np.ndarray, formal: np.ndarray, most: float) -> None:
    """Scale each correspondence's two rows in place, so that its leverage is at most `most`."""
    for i in range(0, len(rows), 2):
        leverage = 0.0
        for a in range(len(formal)):
            for b in range(len(formal)):
                leverage += formal[a, b] * (
                    rows[i, a] * rows[i, b] + rows[i + 1, a] * rows[i + 1, b]
                )
        if leverage > most:
            scale = math.sqrt(_odds(most) / _odds(leverage))
            for a in range(rows.shape[1]):
                rows[i, a] *= scale
                rows[i + 1, a] *= scale
