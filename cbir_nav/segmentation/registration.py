"""The motion between two views, and the ground plane, fitted to corners followed between them.

Every corner must keep to its epipolar line, which fixes the turn and the direction of travel
even over blank ground. Those on the ground must also move along it as the plane does, which with
the camera's height gives the distance.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.jit import compiled
from cbir_nav.segmentation.view import View

_MIN_INLIERS, _MIN_INLIER_SHARE = 10, 0.35
_INLIER_PX = 0.8
_TOLERANCES_PX = np.array([8.0, 4.0, 2.0, 1.0, 0.7, 0.5, 0.35, 0.25, 0.25, 0.25])
_SIGMA_PX, _TILT_SIGMA, _RISE_SIGMA = 0.3, math.radians(1.5), 0.03
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)

_Vector = np.ndarray | tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class ViewPair:
    """A view, an earlier one, and how they lie."""

    view: View
    earlier: View
    earlier_from_camera: Pose
    down: np.ndarray
    """The ground's normal, in the optical frame of `view`."""
    sigma_px: float = 0.0
    """How closely the ground's corners keep to the plane."""

    @property
    def earlier_from_view(self) -> np.ndarray:
        """The homography of the ground's pixels."""
        pose, matrix = self.earlier_from_camera, self.view.camera.matrix
        motion = pose.rotation + np.outer(pose.translation, self.down) / self.view.mount.height_m
        return matrix @ motion @ np.linalg.inv(matrix)


def register(
    view: View, earlier: View, expected: Pose, ground: np.ndarray, other: np.ndarray
) -> ViewPair | None:
    """`expected` guesses `earlier_from_camera`; `ground` and `other` are corners of the view."""
    if len(ground) < _MIN_INLIERS:
        return None
    camera, height_m = view.camera, view.mount.height_m
    mounted = -view.mount.ground_from_camera.rotation[2]
    pair = ViewPair(view, earlier, expected, mounted)
    turn = camera.matrix @ expected.rotation @ np.linalg.inv(camera.matrix)
    other, other_then, _ = _follow(view, earlier, other, turn, levels=3)
    for _ in range(3):
        corners, then, shift_px = _follow(view, earlier, ground, pair.earlier_from_view, levels=2)
        if len(corners) < _MIN_INLIERS:
            return None
        remoteness = view.remoteness(corners)
        weights = np.append((remoteness.min() / remoteness) ** 2, np.zeros(len(other)))
        rays, seen = (camera.rays(np.vstack(p)) for p in ((corners, other), (then, other_then)))
        pose, rise = pair.earlier_from_camera, earlier.mount.height_m / height_m - 1
        start = np.ascontiguousarray(pose.rotation), pose.translation / height_m, mounted
        rotation, travel, down, errors = _fit(rays, seen, weights, *start, rise, camera.focal)
        errors = errors[: len(corners)]
        sigma_px = 1.5 * float(np.median(errors[remoteness <= np.median(remoteness)]))
        pair = ViewPair(view, earlier, Pose(rotation, travel * height_m), down, sigma_px)
        if shift_px < 1.5:  # Else the guess was poor, and patches were compared out of shape.
            break
    inliers = np.count_nonzero(errors < _INLIER_PX)
    return pair if inliers >= max(_MIN_INLIERS, _MIN_INLIER_SHARE * len(corners)) else None


def _follow(
    view: View, earlier: View, corners: np.ndarray, homography: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """The corners found in the earlier view, their pixels there, and how far off the guess was."""
    if len(corners) == 0:
        return corners, corners, 0.0
    top = max(int(corners[:, 1].min()) - 16, 0)
    homography = homography @ np.array([[1, 0, 0], [0, 1, top], [0, 0, 1]])
    now, start = view.grey[top:], corners - np.array([0, top], np.float32)
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    then = cv2.warpPerspective(earlier.grey, homography, now.shape[::-1], None, flags, border)
    # Optical flow takes a change of exposure for motion.
    then = cv2.convertScaleAbs(then, alpha=(cv2.mean(now)[0] + 1) / (cv2.mean(then)[0] + 1))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        now, then, start, None, winSize=(16, 10), maxLevel=levels, criteria=_UNTIL
    )
    pixels = cv2.perspectiveTransform(moved.reshape(-1, 1, 2), homography).reshape(-1, 2)
    kept = (found.ravel() > 0) & earlier.camera.contains(pixels, 4)
    shifts = np.linalg.norm(moved.reshape(-1, 2) - start, axis=1)[kept]
    return corners[kept], pixels[kept], float(np.median(shifts)) if kept.any() else 0.0


def _fit(
    rays: np.ndarray,
    seen: np.ndarray,
    weights: np.ndarray,
    rotation: np.ndarray,
    travel: np.ndarray,
    mounted: np.ndarray,
    rise: float,
    focal: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Gauss-Newton on turn, travel (in heights) and normal, forgiving outliers ever less.

    A corner at inverse range w along its ray is seen along `rotation @ ray + w * travel`.
    """
    down, misfits = mounted, np.empty((len(rays), 2))
    for tolerance_px in _TOLERANCES_PX:
        system = np.eye(10)  # Damps what nothing determines, such as a still camera's tilt.
        _add_corners(
            system, misfits, rays, seen, weights, rotation, travel, down, focal, tolerance_px
        )
        _add_mount(system, rotation @ down, travel, down, mounted, rise)
        step = -cv2.solve(system[:9, :9], system[:9, 9:])[1].ravel()
        rotation = cv2.Rodrigues(step[:3])[0] @ rotation
        travel, down = travel + step[3:6], down + step[6:]
        down /= math.hypot(*down)
    return rotation, travel, down, np.hypot(*misfits.T)


@compiled(ahead=f"({'f8[:, ::1], ' * 4}f8[::1], f8[:, ::1], f8[::1], f8[::1], f8, f8)")
def _add_corners(
    system: np.ndarray,
    misfits: np.ndarray,
    rays: np.ndarray,
    seen: np.ndarray,
    weights: np.ndarray,
    rotation: np.ndarray,
    travel: np.ndarray,
    down: np.ndarray,
    focal: float,
    tolerance_px: float,
) -> None:
    """Add each corner's misfit off its epipolar line, and along it, to the normal equations."""
    row = np.zeros(10)  # The Jacobian's, then the misfit.
    heading = travel[0] + 1e-7, travel[1] + 1e-7, travel[2] + 1e-5
    for corner in range(len(rays)):
        ray, sight = rays[corner], seen[corner]
        turned = _dot(rotation[0], ray), _dot(rotation[1], ray), _dot(rotation[2], ray)
        x, y, z = _cross(sight, heading)
        lever = math.sqrt(x * x + y * y + z * z) + 1e-12
        across = x / lever, y / lever, z / lever
        along = _cross(across, sight)
        own_nearness = min(max(-_dot(along, turned) / lever, 0.0), 2.0)
        for on_plane in range(2):
            axis, nearness = (along, _dot(ray, down)) if on_plane else (across, own_nearness)
            by_turn = _cross(turned, axis)
            for k in range(3):
                row[k], row[3 + k] = by_turn[k], axis[k] * nearness
                row[6 + k] = on_plane * lever * ray[k]
            row[9] = _dot(axis, turned) + on_plane * nearness * lever
            misfits[corner, on_plane] = misfit_px = row[9] * focal
            weight = (focal / _SIGMA_PX / (1 + (misfit_px / tolerance_px) ** 2)) ** 2
            weight *= weights[corner] if on_plane else 1.0
            for i in range(9):
                for j in range(10):
                    system[i, j] += weight * row[i] * row[j]


@compiled(ahead="(f8[:, ::1], f8[::1], f8[::1], f8[::1], f8[::1], f8)")
def _add_mount(
    system: np.ndarray,
    level: np.ndarray,
    travel: np.ndarray,
    down: np.ndarray,
    mounted: np.ndarray,
    rise: float,
) -> None:
    """Add the mount's word on the tilt and on the change of height."""
    for i in range(3):
        system[3 + i, 9] += level[i] * (_dot(level, travel) - rise) / _RISE_SIGMA**2
        system[6 + i, 9] += (down[i] - mounted[i]) / _TILT_SIGMA**2
        system[6 + i, 6 + i] += 1 / _TILT_SIGMA**2
        for j in range(3):
            system[3 + i, 3 + j] += level[i] * level[j] / _RISE_SIGMA**2
            system[6 + i, 6 + j] += 1e8 * down[i] * down[j]  # The normal keeps its length.


@compiled
def _dot(a: _Vector, b: _Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _cross(a: _Vector, b: _Vector) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
