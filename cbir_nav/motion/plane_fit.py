"""The camera's rotation and travel, and the ground's normal, fitted to matched lines of sight.

Every corner must keep to its epipolar line, which fixes the rotation and the direction of travel
even over blank ground. Those on the ground must also move along that line as the plane does, which
gives the normal, and the distance in units of the camera's height.

A rolling shutter reads each row a little later, so a camera that bounces has a rotation for each
row. That is fitted too, as it would otherwise be taken for the shape of the ground.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.geometry.vectors import cross, dot
from cbir_nav.jit import compiled
from cbir_nav.motion.direction import Direction

_TOLERANCES_PX = np.array([8.0, 4.0, 2.0, 1.0, 0.7, 0.5, 0.35, 0.25, 0.25, 0.25])
_SIGMA_PX, _RISE_SIGMA = 0.3, 0.03
_SKEW_SIGMA = 0.01  # Radians for each focal length down the picture.


@dataclass(frozen=True, eq=False)
class PlaneFit:
    """A corner at inverse range w along `ray` was seen along `rotation @ ray + w * travel`."""

    rotation: np.ndarray
    """(3, 3), from the camera's optical frame to the earlier one's."""
    travel: np.ndarray
    """(3,): the camera in the earlier optical frame, in heights above the ground."""
    down: np.ndarray
    """(3,): the ground's normal, in the camera's optical frame."""
    skew: np.ndarray
    """(3,): a rotation vector that adds to `rotation`, for each focal length down the picture."""
    misfits_px: np.ndarray
    """(n, 2): across each corner's epipolar line, and along it from the ground plane's place."""
    system: np.ndarray
    """(12, 13): normal equations for rotation, travel, normal and skew, with its prior alone."""

    def measured_up(self) -> Direction:
        """The ground's upward normal as the corners alone give it."""
        normal = self.system[:, :-1] + 1e8 * np.pad(np.outer(self.down, self.down), (6, 3))
        covariance = np.linalg.inv(normal)
        down = self.down - (covariance @ self.system[:, -1])[6:9]
        return Direction.from_information(-down, np.linalg.inv(covariance[6:9, 6:9]))


def fit_plane(
    rays: np.ndarray,
    seen: np.ndarray,
    weights: np.ndarray,
    start: tuple[np.ndarray, np.ndarray],
    earlier_down: np.ndarray,
    tilt_sigma: float,
    rise: float,
    focal: float,
) -> PlaneFit:
    """Gauss-Newton from the rotation and travel in `start`, forgiving outliers less at each step.

    Args:
        rays, seen: unit lines of sight (n, 3) to the same corners, now and from the earlier camera.
        weights: (n,), how much each corner counts as ground; 0 for one that is not.
        earlier_down: (3,), the ground's normal as the earlier camera was thought to have it.
        tilt_sigma: the standard deviation of that, in radians.
        rise: how much higher the earlier camera was, in heights.
        focal: pixels a radian.
    """
    rotation, travel = np.ascontiguousarray(start[0]), start[1]
    down, skew, misfits = earlier_down @ rotation, np.zeros(3), np.empty((len(rays), 2))
    for tolerance_px in _TOLERANCES_PX:
        data = np.eye(13)  # Damps what nothing determines, such as a still camera's tilt.
        _add_corners(
            data, misfits, rays, seen, weights, rotation, travel, down, skew, focal, tolerance_px
        )
        data[9:12, 9:] += np.column_stack([np.eye(3), skew]) / _SKEW_SIGMA**2
        system, expected = data.copy(), earlier_down @ rotation
        _add_priors(system, rotation @ down, travel, down, expected, rise, tilt_sigma)
        step = -cv2.solve(system[:-1, :-1], system[:-1, -1:])[1].ravel()
        rotation = cv2.Rodrigues(step[:3])[0] @ rotation
        travel, down, skew = travel + step[3:6], down + step[6:9], skew + step[9:]
        down /= math.hypot(*down)
    data[:-1, -1] += data[:-1, :-1] @ step
    return PlaneFit(rotation, travel, down, skew, misfits, data[:-1])


@compiled(ahead=f"({'f8[:, ::1], ' * 4}f8[::1], f8[:, ::1], {'f8[::1], ' * 3}f8, f8)")
def _add_corners(
    system: np.ndarray,
    misfits: np.ndarray,
    rays: np.ndarray,
    seen: np.ndarray,
    weights: np.ndarray,
    rotation: np.ndarray,
    travel: np.ndarray,
    down: np.ndarray,
    skew: np.ndarray,
    focal: float,
    tolerance_px: float,
) -> None:
    """Add each corner's misfit across its epipolar line, and along it, to the normal equations.

    The misfit along the line is from where the ground plane would put the corner. Both are also
    written to `misfits` (n, 2), in pixels.
    """
    row = np.zeros(13)  # The Jacobian's, then the misfit.
    heading = travel[0] + 1e-7, travel[1] + 1e-7, travel[2] + 1e-5
    for corner in range(len(rays)):
        ray, sight = rays[corner], seen[corner]
        turned = dot(rotation[0], ray), dot(rotation[1], ray), dot(rotation[2], ray)
        late = ray[1] / ray[2]
        x, y, z = cross(skew, turned)
        turned = turned[0] + late * x, turned[1] + late * y, turned[2] + late * z
        x, y, z = cross(sight, heading)
        lever = math.sqrt(x * x + y * y + z * z) + 1e-12
        across = x / lever, y / lever, z / lever
        along = cross(across, sight)
        own_inverse = min(max(-dot(along, turned) / lever, 0.0), 2.0)
        for on_plane in range(2):
            axis, inverse_range = (along, dot(ray, down)) if on_plane else (across, own_inverse)
            by_turn = cross(turned, axis)
            for k in range(3):
                row[k], row[3 + k] = by_turn[k], axis[k] * inverse_range
                row[6 + k], row[9 + k] = on_plane * lever * ray[k], late * by_turn[k]
            row[12] = dot(axis, turned) + on_plane * inverse_range * lever
            misfits[corner, on_plane] = misfit_px = row[12] * focal
            weight = (focal / _SIGMA_PX / (1 + (misfit_px / tolerance_px) ** 2)) ** 2
            weight *= weights[corner] if on_plane else 1.0
            for i in range(12):
                share = weight * row[i]
                for j in range(13):
                    system[i, j] += share * row[j]


@compiled(ahead="(f8[:, ::1], f8[::1], f8[::1], f8[::1], f8[::1], f8, f8)")
def _add_priors(
    system: np.ndarray,
    level: np.ndarray,
    travel: np.ndarray,
    down: np.ndarray,
    expected: np.ndarray,
    rise: float,
    tilt_sigma: float,
) -> None:
    """Add two priors to the normal equations, and hold the normal `down` to its length.

    The normal is within `tilt_sigma` radians of `expected`, and the camera has come down by `rise`
    heights. `level` is the normal in the earlier camera's frame.
    """
    for i in range(3):
        system[3 + i, 12] += level[i] * (dot(level, travel) - rise) / _RISE_SIGMA**2
        system[6 + i, 12] += (down[i] - expected[i]) / tilt_sigma**2
        system[6 + i, 6 + i] += 1 / tilt_sigma**2
        for j in range(3):
            system[3 + i, 3 + j] += level[i] * level[j] / _RISE_SIGMA**2
            system[6 + i, 6 + j] += 1e8 * down[i] * down[j]
