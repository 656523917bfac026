"""The camera's own motion over the ground: from odometry, or else from the background's flow.

A point on the ground has a known distance, and so gives the speed in metres. Any other point has
a vague one, and gives only the turn and the direction of travel. One robust fit takes both.
"""

import cmath
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.frame import Frame

# As shares of the picture: sparse over all of it, and dense where the ground ahead usually is.
_POINTS = np.array(
    [(x, y) for x in np.linspace(0.08, 0.92, 9) for y in np.linspace(0.1, 0.6, 5)]
    + [(x, y) for x in np.linspace(0.3, 0.7, 9) for y in np.linspace(0.66, 0.92, 5)]
)
_LEAST_GROUND_POINTS = 8
_SMOOTHING_S = 0.25


@dataclass(frozen=True)
class Step:
    """From the last frame's ground frame to this one's. A complex number is x + iy."""

    shift: complex
    turn: complex
    """Of length 1: dividing by it takes a direction into the new frame."""
    velocity: complex
    """Smoothed, in the new frame."""
    measured: bool
    """If not, the camera is taken to go on as before."""


class EgoMotion:
    """Follows one stream."""

    def __init__(self) -> None:
        self._velocity = 0j
        self._fitted = False

    @staticmethod
    def points(frame: Frame) -> np.ndarray:
        """The pixels whose flow is wanted."""
        return _POINTS * frame.size

    def expected(self, before: Frame, points: np.ndarray, dt: float) -> np.ndarray:
        """Where those pixels will be if the camera goes on as before."""
        if before.camera is None or before.mount is None:
            return points
        rays = _level_rays(before.camera, before.mount, points)
        shift = self._velocity * dt
        moved = rays - _nearness(rays, before.mount)[0][:, None] * (shift.real, shift.imag, 0)
        return before.camera.project(moved @ before.mount.ground_from_camera.rotation)

    def step(
        self, before: Frame, after: Frame, points: np.ndarray, moved: np.ndarray, dt: float
    ) -> Step:
        """The motion between two frames, given where `points` have moved to."""
        motion, measured = self._motion(before, after, points, moved, dt)
        shift = complex(*motion.translation[:2]) if measured else self._velocity * dt
        turn = cmath.rect(1, motion.yaw)
        if measured:
            share = min(dt / _SMOOTHING_S, 1) if self._fitted else 1
            self._velocity += share * (shift / dt - self._velocity)
            self._fitted = True
        self._velocity /= turn
        return Step(shift, turn, self._velocity, measured)

    def _motion(
        self, before: Frame, after: Frame, points: np.ndarray, moved: np.ndarray, dt: float
    ) -> tuple[Pose, bool]:
        if not (before.camera and before.mount and after.camera and after.mount):
            return Pose(), False
        if before.odom_from_camera and after.odom_from_camera:
            old = before.odom_from_camera @ before.mount.ground_from_camera.inverse()
            new = after.odom_from_camera @ after.mount.ground_from_camera.inverse()
            return old.inverse() @ new, True
        followed = np.isfinite(moved[:, 0])
        if followed.sum() < _LEAST_GROUND_POINTS:
            return Pose(), False
        old_rays = _level_rays(before.camera, before.mount, points[followed])
        new_rays = _level_rays(after.camera, after.mount, moved[followed])
        noise = max(before.size) / 1000 / before.camera.focal
        return _fit(old_rays, new_rays, before.mount, self._velocity * dt, noise)


def _level_rays(camera: Camera, mount: Mount, pixels: np.ndarray) -> np.ndarray:
    return camera.rays(pixels - 0.5) @ mount.ground_from_camera.rotation.T


def _nearness(rays: np.ndarray, mount: Mount) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each ray's likely inverse distance, the doubt in that, and whether it meets the ground."""
    descent = np.maximum(-rays[:, 2], 0)
    of_ground = descent / mount.height_m
    # Far ground is sensitive to the tilt, and what is off to the side is often a wall or a car.
    ground = (descent > 0.1) & (np.abs(rays[:, 1]) < 2.0 * of_ground)
    nearness = np.where(ground, of_ground, of_ground + 0.04)
    return nearness, np.where(ground, 0.08 * nearness, 2 * nearness), ground


def _fit(
    old: np.ndarray, new: np.ndarray, mount: Mount, shift: complex, noise: float
) -> tuple[Pose, bool]:
    """`old_from_new` by reweighted least squares, and whether enough of the ground agrees."""
    nearness, doubt, ground = _nearness(old, mount)
    rotation, translation = np.eye(3), np.array([shift.real, shift.imag, 0])
    # Each ray's error is measured along two directions at right angles to it.
    sideways = np.stack([-new[:, 1], new[:, 0], 0 * new[:, 0]], 1)
    sideways /= np.maximum(np.linalg.norm(sideways, axis=1, keepdims=True), 1e-9)
    first_axes = np.stack([sideways, np.cross(new, sideways)], 1)
    for tolerance in noise * np.array([16, 6, 3, 1.5, 1]):
        axes = first_axes @ rotation.T
        errors = axes @ (old - nearness[:, None] * translation)[:, :, None]
        turning = axes[:, ::-1] * [[1], [-1]]
        rows = np.concatenate([turning, nearness[:, None, None] * axes, errors], 2)
        # An error along the line that distance would explain counts for less.
        slack = (axes @ translation * (doubt / tolerance)[:, None])[:, :, None]
        spread = np.sqrt(1 + (slack * slack).sum(1, keepdims=True))
        rows -= slack / (spread * (spread + 1)) * (slack.transpose(0, 2, 1) @ rows)
        misfit = (rows[:, :, 6] ** 2).sum(1) / tolerance**2
        rows = (rows / (1 + misfit / 4)[:, None, None]).reshape(-1, 7)
        normal = rows.T @ rows
        change = np.linalg.solve(normal[:6, :6] + 1e-7 * np.eye(6), normal[:6, 6])
        rotation = Pose.from_rotation_vector(change[:3]).rotation @ rotation
        translation = translation + change[3:]
    agreeing = (ground & (misfit < 6)).sum()
    return Pose(rotation, translation), agreeing >= max(_LEAST_GROUND_POINTS, ground.sum() / 3)
