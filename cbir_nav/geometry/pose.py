"""Rigid transforms. A variable's name gives the direction: `map_from_camera`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.errors import CbirNavError


@dataclass(frozen=True, eq=False)
class Pose:
    """`a_from_b`: takes coordinates in frame b to frame a. `translation` is b's origin in a."""

    rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    translation: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def from_quaternion(cls, xyzw: ArrayLike, translation: ArrayLike = (0, 0, 0)) -> Pose:
        """From a quaternion in ROS's order, of any length but zero."""
        quaternion, position = np.asarray(xyzw, float), np.asarray(translation, float)
        length = float(np.linalg.norm(quaternion))
        if not (1e-6 < length < math.inf and np.isfinite(position).all()):
            raise CbirNavError(
                f"not a pose: quaternion {quaternion.tolist()}, position {position.tolist()}"
            )
        cross, w = skew(quaternion[:3] / length), quaternion[3] / length
        return cls(np.eye(3) + 2 * (w * cross + cross @ cross), position)

    @classmethod
    def from_rotation_vector(cls, vector: ArrayLike, translation: ArrayLike = (0, 0, 0)) -> Pose:
        """From an axis whose length is the angle in radians."""
        rotation = cv2.Rodrigues(np.asarray(vector, float).reshape(3, 1))[0]
        return cls(rotation, np.asarray(translation, float).reshape(3))

    @classmethod
    def planar(cls, x: float, y: float, yaw: float) -> Pose:
        """A level pose at z = 0, turned counter-clockwise by `yaw` radians."""
        return cls.from_rotation_vector((0, 0, yaw), (x, y, 0))

    def __matmul__(self, other: Pose) -> Pose:
        return Pose(self.rotation @ other.rotation, self.apply(other.translation))

    def inverse(self) -> Pose:
        return Pose(self.rotation.T, -self.rotation.T @ self.translation)

    def apply(self, points: ArrayLike) -> np.ndarray:
        """Transform points of shape (..., 3)."""
        return np.asarray(points) @ self.rotation.T + self.translation

    @property
    def quaternion(self) -> np.ndarray:
        """x, y, z, w, with w >= 0."""
        (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = self.rotation.tolist()
        outer = (  # 4 q q^T, whose largest row is the best conditioned.
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        )
        row = outer[max(range(4), key=lambda k: outer[k][k])]
        return np.array(row) / math.copysign(math.hypot(*row), row[3])

    @property
    def rotation_vector(self) -> np.ndarray:
        """The axis of the rotation, as long as its angle in radians."""
        *axis, cosine = self.quaternion.tolist()
        sine = math.hypot(*axis)
        return np.array(axis) * (2 * math.atan2(sine, cosine) / sine if sine else 2.0)

    @property
    def angle(self) -> float:
        """The size of the rotation in radians."""
        return math.hypot(*self.rotation_vector.tolist())

    @property
    def yaw(self) -> float:
        """Where a body frame's x axis points, counter-clockwise from x, in radians."""
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])

    def scaled(self, share: float) -> Pose:
        """This motion carried `share` of the way, or further."""
        return Pose.from_rotation_vector(self.rotation_vector * share, self.translation * share)


def level(pose: Pose) -> Pose:
    """A body's pose with its height, roll and pitch left out."""
    return Pose.planar(pose.translation[0], pose.translation[1], pose.yaw)


def footing(camera: Pose) -> Pose:
    """The level pose at z = 0 under a camera, facing the way that it looks."""
    east, north, _ = camera.rotation[:, 2]
    return Pose.planar(camera.translation[0], camera.translation[1], math.atan2(north, east))


def facing(position: np.ndarray, towards: np.ndarray) -> Pose:
    """The level pose at z = 0 under a point, with its x axis towards another."""
    east, north = towards[:2] - position[:2]
    return Pose.planar(position[0], position[1], math.atan2(north, east))


def skew(vector: np.ndarray) -> np.ndarray:
    """The matrix that takes the cross product with `vector`."""
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], float)


def heading_deg(enu_from_camera: Pose) -> float:
    """The compass bearing of a camera's optical axis: 0 is north and 90 east."""
    east, north, _ = enu_from_camera.rotation[:, 2]
    return math.degrees(math.atan2(east, north)) % 360


BODY_FROM_OPTICAL = Pose(np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]))
"""From z forward, x right, y down to x forward, y left, z up (REP 103)."""
