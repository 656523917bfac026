"""Lenses: between pixels and lines of sight in the optical frame (z forward, x right, y down)."""

from __future__ import annotations

import itertools
import math
import operator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.errors import CbirNavError

Lens = Literal["pinhole", "fisheye", "equirectangular"]

_COEFFICIENTS = {"pinhole": 8, "fisheye": 4, "equirectangular": 0}
_FOCAL_SIGMA = {True: 0.01, False: 0.05}  # Calibrated, and from EXIF.
_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)


@dataclass(frozen=True)
class Camera:
    """Intrinsics for pictures of one size. The centre of the first pixel is (0, 0).

    `distortion` is in ROS's order, and may stop early: k1 k2 p1 p2 k3 k4 k5 k6 for a pinhole
    (`plumb_bob`, `rational_polynomial`), k1 k2 k3 k4 for a fisheye (`equidistant`).
    `calibrated` is false where the lens was not measured: it is from EXIF, or a rough guess.
    `focal_sigma` is the focal length's standard error as a share of it, where that is known.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    lens: Lens = "pinhole"
    calibrated: bool = True
    focal_sigma: float | None = None

    def __post_init__(self) -> None:
        numbers = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        if min(self.width, self.height, self.fx, self.fy) <= 0 or not np.isfinite(numbers).all():
            raise CbirNavError(
                f"the camera is not calibrated: size {self.width}x{self.height}, "
                f"focal length {self.fx:g}, {self.fy:g}, distortion {list(self.distortion)}"
            )
        count = _COEFFICIENTS[self.lens]
        if any(self.distortion[count:]):
            raise CbirNavError(
                f"a {self.lens} lens has at most {count} distortion coefficients, "
                f"not {len(self.distortion)}"
            )

    @classmethod
    def pinhole(cls, width: int, height: int, focal: float, *, calibrated: bool = True) -> Camera:
        """An ideal lens, centred on the picture."""
        centre = (width - 1) / 2, (height - 1) / 2
        return cls(width, height, focal, focal, *centre, calibrated=calibrated)

    @classmethod
    def from_fov(cls, width: int, height: int, fov_deg: float) -> Camera:
        """A rough lens, from its field of view across the picture's longer side."""
        focal = max(width, height) / 2 / math.tan(math.radians(fov_deg) / 2)
        return replace(cls.pinhole(width, height, focal, calibrated=False), focal_sigma=0.15)

    @classmethod
    def unknown(cls, width: int, height: int) -> Camera:
        """Where to start solving for a lens of which nothing is stated. Never measure with it."""
        return replace(cls.from_fov(width, height, 70), focal_sigma=0.5)

    @classmethod
    def panorama(cls, width: int, height: int) -> Camera:
        """A whole sphere, whose middle column looks along z."""
        centre = (width - 1) / 2, (height - 1) / 2
        return cls(
            width, height, width / math.tau, height / math.pi, *centre, (), "equirectangular"
        )

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def focal(self) -> float:
        """Pixels per radian at the centre."""
        return (self.fx + self.fy) / 2

    @property
    def focal_error(self) -> float:
        """`focal_sigma`, or else what is usual for a lens that was or was not calibrated."""
        return _FOCAL_SIGMA[self.calibrated] if self.focal_sigma is None else self.focal_sigma

    @property
    def fov_deg(self) -> float:
        """The angle between the middles of the picture's two shorter edges."""
        ends = np.array([[0, 0.5], [1, 0.5]] if self.width >= self.height else [[0.5, 0], [0.5, 1]])
        return math.degrees(np.arccos(self.rays(ends * self.size - 0.5)[:, 2]).sum())

    @property
    def near_corners(self) -> np.ndarray:
        """Four pixels (4, 2) most of the way to the corners, where a lens's errors show."""
        return np.array([(0.1, 0.1), (0.9, 0.1), (0.1, 0.9), (0.9, 0.9)]) * self.size

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def resized(self, width: int, height: int) -> Camera:
        """The same lens for the picture after `cv2.resize`."""
        if (width, height) == self.size:
            return self
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return replace(
            self, width=width, height=height, fx=self.fx * sx, fy=self.fy * sy, cx=cx, cy=cy
        )

    def turned(self, quarters: int) -> Camera:
        """The same lens for the picture turned clockwise by that many right angles."""
        if quarters % 4 == 0:
            return self
        k = self.coefficients.tolist()
        if self.lens == "pinhole":
            k[2], k[3] = k[3], -k[2]
        size, centre = (self.height, self.width), (self.height - 1 - self.cy, self.cx)
        trust = self.calibrated, self.focal_sigma
        once = Camera(*size, self.fy, self.fx, *centre, tuple(k), self.lens, *trust)
        return once.turned(quarters - 1)

    def rays(self, pixels: ArrayLike) -> np.ndarray:
        """Unit lines of sight (..., 3) through pixels (..., 2)."""
        ideal = np.asarray(pixels, float)
        if self.lens == "pinhole" and any(self.distortion) and ideal.size:
            flat = np.ascontiguousarray(self._within_reach(ideal).reshape(-1, 1, 2))
            ideal = cv2.undistortImagePoints(
                flat, self.matrix, self.coefficients, None, _UNDISTORT_UNTIL
            ).reshape(ideal.shape)
        x, y = (ideal[..., 0] - self.cx) / self.fx, (ideal[..., 1] - self.cy) / self.fy
        if self.lens == "equirectangular":
            return _joined(np.cos(y) * np.sin(x), np.sin(y), np.cos(y) * np.cos(x))
        if self.lens == "fisheye":
            radius = np.maximum(np.hypot(x, y), 1e-12)
            angle = self._fisheye_angle(radius)
            sine = np.sin(angle) / radius
            return _joined(x * sine, y * sine, np.cos(angle))
        z = 1 / np.sqrt(x * x + y * y + 1)
        return _joined(x * z, y * z, z)

    def project(self, points: ArrayLike) -> np.ndarray:
        """Pixels (..., 2) of points (..., 3); NaN where the lens does not see the point."""
        points = np.asarray(points, float)
        x, y, z = points[..., 0], points[..., 1], points[..., 2]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if self.lens == "equirectangular":
                u, v = np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))
            elif self.lens == "pinhole" and not any(self.distortion):
                depth = np.where(z > 0, z, np.nan)
                u, v = x / depth, y / depth
            else:
                u, v = self._distort(x, y, z)
        return _joined(u * self.fx + self.cx, v * self.fy + self.cy)

    def contains(self, pixels: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """Which pixels (..., 2) lie at least `margin` inside the picture. NaN does not."""
        x, y, edge = pixels[..., 0], pixels[..., 1], margin - 0.5
        return (
            (x >= edge) & (y >= edge) & (x <= self.width - 1 - edge) & (y <= self.height - 1 - edge)
        )

    @cached_property
    def coefficients(self) -> np.ndarray:
        """`distortion`, filled with zeros to the lens model's full length."""
        count = _COEFFICIENTS[self.lens]
        return np.array((*self.distortion, *[0.0] * count)[:count], float)

    def _distort(
        self, x: np.ndarray, y: np.ndarray, z: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.lens == "fisheye":
            off_axis = np.maximum(np.sqrt(x * x + y * y), 1e-300)
            angle = np.arctan2(off_axis, z)
            gain = np.where(angle <= self._widest_angle, self._radius(angle) / off_axis, np.nan)
            return gain * x, gain * y
        x, y, (p1, p2) = x / z, y / z, self.coefficients[2:4].tolist()
        squared = x * x + y * y
        is_seen = (z > 0) & (squared <= math.tan(self._widest_angle) ** 2)
        gain = np.where(is_seen, self._gain(squared), np.nan)
        if not (p1 or p2):
            return gain * x, gain * y
        gain = gain + 2 * (p1 * y + p2 * x)
        return gain * x + p2 * squared, gain * y + p1 * squared

    def _radius(self, angle: np.ndarray) -> np.ndarray:
        """How many focal lengths from the centre a ray at that angle from the axis lands."""
        ideal = angle if self.lens == "fisheye" else np.tan(angle)
        return ideal * self._gain(ideal * ideal)

    def _gain(self, squared: np.ndarray) -> np.ndarray:
        """Radial distortion's factor on an ideal lens's radius, given that radius squared."""
        k = self.coefficients.tolist()
        if self.lens == "fisheye":
            return _series(squared, k)
        return _series(squared, [k[0], k[1], k[4]]) / _series(squared, k[5:])

    @cached_property
    def _widest_angle(self) -> float:
        """Past this angle the polynomial turns back, and would fold points into the picture."""
        angles = np.linspace(0, math.pi if self.lens == "fisheye" else math.radians(89), 2000)
        rising = np.diff(self._radius(angles)) > 0
        return float(angles[-1] if rising.all() else angles[np.argmin(rising)])

    @cached_property
    def _reach(self) -> float:
        """The furthest from the centre that a ray lands, less what tangential distortion adds."""
        return 0.99 * float(self._radius(np.array(self._widest_angle)))

    def _within_reach(self, pixels: np.ndarray) -> np.ndarray:
        """A wide lens's fit may stop short of the corners, where undistorting then diverges."""
        offsets = pixels - (self.cx, self.cy)
        radius = np.hypot(offsets[..., :1] / self.fx, offsets[..., 1:] / self.fy)
        return pixels - offsets * (1 - self._reach / np.maximum(radius, self._reach))

    def _fisheye_angle(self, radius: np.ndarray) -> np.ndarray:
        angles = np.linspace(0, self._widest_angle, 4000)
        return np.interp(radius, self._radius(angles), angles)


def _series(x: np.ndarray, coefficients: list[float]) -> Any:
    """1 + k1 x + k2 x² and so on."""
    total: Any = 0.0
    for k in itertools.dropwhile(operator.not_, reversed(coefficients)):
        total = (total + k) * x
    return total + 1


def _joined(*columns: np.ndarray) -> np.ndarray:
    """As `np.stack(columns, -1)`, in a third of the time for a few hundred rows."""
    joined = np.empty((*columns[0].shape, len(columns)))
    for index, column in enumerate(columns):
        joined[..., index] = column
    return joined
