"""The ground plane under a camera.

The *ground frame* has its origin on the ground straight below the camera, x level and forward,
y to the left and z up. Scans, obstacles and objects are all given in it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import BODY_FROM_OPTICAL, Pose
from cbir_nav.settings import Settings, setting


@dataclass(frozen=True)
class Mount:
    """A camera above level ground. Pitch is positive down; roll, right side down."""

    height_m: float
    pitch_deg: float = 0.0
    roll_deg: float = 0.0

    def __post_init__(self) -> None:
        if not (0 < self.height_m < math.inf and math.isfinite(self.pitch_deg + self.roll_deg)):
            raise CbirNavError(f"the camera must be above the ground, at finite angles: {self}")

    @classmethod
    def from_up(cls, height_m: float, up_in_camera: ArrayLike) -> Mount:
        """From the up direction in the optical frame: `level_from_camera.rotation[2]`."""
        right, down, forward = np.asarray(up_in_camera, float)
        pitch = math.atan2(-forward, math.hypot(right, down))
        return cls(height_m, math.degrees(pitch), math.degrees(math.atan2(-right, -down)))

    @cached_property
    def ground_from_camera(self) -> Pose:
        pitch = (0, math.radians(self.pitch_deg), 0)
        roll = Pose.from_rotation_vector((math.radians(self.roll_deg), 0, 0))
        return Pose.from_rotation_vector(pitch, (0, 0, self.height_m)) @ roll @ BODY_FROM_OPTICAL

    @property
    def up(self) -> np.ndarray:
        """The ground's upward normal (3,) in the optical frame."""
        return self.ground_from_camera.rotation[2]

    def ground_points(self, camera: Camera, pixels: ArrayLike) -> np.ndarray:
        """Where pixels (..., 2) meet the ground, as x, y (..., 2); NaN above the horizon."""
        rays = camera.rays(pixels) @ self.ground_from_camera.rotation.T
        descent = np.where(rays[..., 2:] < -1e-9, -rays[..., 2:], np.nan)
        return rays[..., :2] * (self.height_m / descent)

    def pixels(self, camera: Camera, points: ArrayLike) -> np.ndarray:
        """The pixels (..., 2) of points (..., 3) of the ground frame."""
        return camera.project(self.ground_from_camera.inverse().apply(points))


@dataclass(frozen=True)
class MountSettings(Settings):
    """The mount of a rig that has no TF tree."""

    camera_height: float | None = setting(
        None, "Height of the camera above the ground", unit="m", low=0.02, high=20
    )
    camera_pitch_deg: float = setting(
        0.0,
        "Tilt of the camera, positive down; the pictures correct it",
        unit="degrees",
        low=-89,
        high=89,
    )

    @property
    def mount(self) -> Mount | None:
        """None while no height is stated: a height is never guessed."""
        if self.camera_height is None:
            return None
        return Mount(self.camera_height, self.camera_pitch_deg)
