"""The one thing that every stage takes, whether from a node, a command or a replay."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.sensors.odometer import OdometryReading

DEFAULT_GPS_SIGMA_M = 10.0


@dataclass(frozen=True)
class GpsFix:
    """A valid fix. `sigma_m` is along each level axis; `stamp` is in Unix seconds, if known."""

    point: GeoPoint
    sigma_m: float = DEFAULT_GPS_SIGMA_M
    stamp: float | None = None
    sea_level: bool = False
    """The altitude is above sea level, or above something unstated, and not the ellipsoid."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright picture, and what else was known when it was taken."""

    image: np.ndarray
    """8-bit: grey (rows, columns) or BGR (rows, columns, 3)."""
    camera: Camera | None = None
    stamp: float | None = None
    """Unix seconds."""
    name: str = ""
    gps: GpsFix | None = None
    """The newest valid fix, however old."""
    mount: Mount | None = None
    odom_from_camera: Pose | None = None
    """The camera in a smooth, upright, metric frame, where there is odometry."""
    depth: np.ndarray | None = None
    """Metres along z for the same view as `image`, at any size; NaN where unknown."""
    base_from_camera: Pose | None = None
    """The camera on a robot, from TF. Without it, the base is the ground under the camera."""
    odometry: OdometryReading | None = None
    """Of that base, at this frame's time."""
    attitude: Pose | None = None
    """The camera's rotation by a gyroscope, in a frame that drifts: only its changes count."""

    def __post_init__(self) -> None:
        image = self.image
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise CbirNavError(f"a frame is 8-bit grey or BGR, not {image.dtype} {image.shape}")
        if self.stamp is not None and not np.isfinite(self.stamp):
            raise CbirNavError(f"a frame's stamp is in Unix seconds, and cannot be {self.stamp}")
        if image.size == 0:
            raise CbirNavError("the picture has no pixels")
        if self.camera is not None and self.camera.size != self.size:
            raise CbirNavError(
                f"the calibration is for {self.camera.width}x{self.camera.height} "
                f"but the picture is {self.size[0]}x{self.size[1]}"
            )

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]

    @cached_property
    def grey(self) -> np.ndarray:
        return self.image if self.image.ndim == 2 else cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)

    @cached_property
    def bgr(self) -> np.ndarray:
        return self.image if self.image.ndim == 3 else cv2.cvtColor(self.image, cv2.COLOR_GRAY2BGR)
