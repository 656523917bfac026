"""A stated lens with corrections to it, which are the unknowns that a map can solve for."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import skew
from cbir_nav.jit import compiled

ZOOM, CENTRE_X, CENTRE_Y, K1, K2, SKEW, STRETCH, PAN, READOUT = range(CORRECTIONS := 9)
"""Indices into `Intrinsics.corrections`.

ZOOM and STRETCH are the logarithms of a factor on both focal lengths, and on fy alone. The centre
moves by shares of the picture's longer side. K1 and K2 add to the radial distortion. SKEW is the
pixels that each row lies to the right of the one above. READOUT is a rolling shutter's seconds
from the first row to the last, and PAN the radians that the camera turns to the right in that time
beyond what `turn_rate` accounts for.
"""

_STEPS_PX = np.array([[[0.0, 0.0]], [[0.5, 0.0]], [[0.0, 0.5]]])


@dataclass(frozen=True, eq=False)
class Intrinsics:
    """The projection model of one frame, with poses taken at the time of its middle row."""

    stated: Camera
    corrections: np.ndarray = field(default_factory=lambda: np.zeros(CORRECTIONS))
    turn_rate: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """Radians a second about the camera's own axes. Zero where it is not known."""

    @cached_property
    def camera(self) -> Camera:
        """The corrected lens, without the rolling shutter."""
        return _corrected(self.stated, tuple(self.corrections.tolist()))

    def changed(self, change: np.ndarray) -> Intrinsics:
        return replace(self, corrections=self.corrections + change)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Unit lines of sight (n, 3) through pixels (n, 2)."""
        rays = self.camera.rays(self._skewed(pixels, -1))
        if self._sweep is None:
            return rays
        rays += self._row_times(pixels) * (rays @ self._sweep)
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (n, 2) of points (n, 3) in the camera's frame; NaN where they are not seen."""
        pixels = self.camera.project(points)
        if self._sweep is not None:
            swept = points @ self._sweep
            for _ in range(2):  # A point's row says when it is seen, which moves its row.
                pixels = self.camera.project(points - self._row_times(pixels) * swept)
        return self._skewed(pixels, 1)

    def jacobian(self, pixels: np.ndarray) -> np.ndarray:
        """How the ray through each pixel (n, 2) changes with each correction: (n, 9, 3)."""
        camera, upright = self.camera, self._skewed(pixels, -1)
        k4, k5, k6 = camera.coefficients[5:] if camera.lens == "pinhole" else (0.0, 0.0, 0.0)
        lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy, *camera.size, k4, k5, k6])
        rays = camera.rays(upright + _STEPS_PX)
        return _jacobian(
            rays, upright.astype(float), lens, camera.lens == "fisheye", self.turn_rate
        )

    @cached_property
    def _sweep(self) -> np.ndarray | None:
        """The matrix (3, 3) of the rolling shutter's turn from first row to last, or None."""
        if not self.corrections[PAN:].any():
            return None
        return skew(self.corrections[READOUT] * self.turn_rate + (0, self.corrections[PAN], 0)).T

    def _skewed(self, pixels: np.ndarray, sign: int) -> np.ndarray:
        if not (slope := self.corrections[SKEW]):
            return pixels
        return pixels + (pixels[:, 1:] - self.stated.height / 2) * (sign * slope, 0)

    def _row_times(self, pixels: np.ndarray) -> np.ndarray:
        """From -0.5 in the first row to 0.5 in the last, (n, 1)."""
        return pixels[:, 1:] / self.stated.height - 0.5


@lru_cache(8)  # A lens with distortion takes a while to set up, and a sequence keeps one for long.
def _corrected(stated: Camera, change: tuple[float, ...]) -> Camera:
    if not any(change[:SKEW]) and not change[STRETCH]:
        return stated
    k, side = stated.coefficients.tolist(), max(stated.size)
    k[:2] = k[0] + change[K1], k[1] + change[K2]
    return replace(
        stated,
        fx=stated.fx * math.exp(change[ZOOM]),
        fy=stated.fy * math.exp(change[ZOOM] + change[STRETCH]),
        cx=stated.cx + side * change[CENTRE_X],
        cy=stated.cy + side * change[CENTRE_Y],
        distortion=tuple(k) if any(k) else (),
    )


@compiled
def _jacobian(
    rays: np.ndarray, pixels: np.ndarray, lens: np.ndarray, fisheye: bool, rate: np.ndarray
) -> np.ndarray:
    """`rays` (3, n, 3) pass through the pixels, and half a pixel to their right and below them.

    A correction that would move a point's image one way turns a pixel's ray the other way.
    """
    fx, fy, cx, cy, width, height, k4, k5, k6 = lens
    jacobian, side = np.empty((len(pixels), CORRECTIONS, 3)), max(width, height)
    for i in range(len(pixels)):
        ray, (u, v) = rays[0, i], pixels[i]
        sine = math.hypot(ray[0], ray[1]) + 1e-12
        radius = math.atan2(sine, ray[2]) if fisheye else sine / max(ray[2], 1e-3)
        below = 1 + radius**2 * (k4 + radius**2 * (k5 + radius**2 * k6))
        for j in range(3):
            right, down = 2 * (ray[j] - rays[1, i, j]), 2 * (ray[j] - rays[2, i, j])
            outward = (fx * ray[0] * right + fy * ray[1] * down) / (sine * below)
            jacobian[i, ZOOM, j] = (u - cx) * right + (v - cy) * down
            jacobian[i, CENTRE_X, j], jacobian[i, CENTRE_Y, j] = side * right, side * down
            jacobian[i, K1, j], jacobian[i, K2, j] = outward * radius**3, outward * radius**5
            jacobian[i, SKEW, j] = (v - height / 2) * right
            jacobian[i, STRETCH, j] = (v - cy) * down
            turned = rate[j - 2] * ray[j - 1] - rate[j - 1] * ray[j - 2]
            jacobian[i, PAN, j] = (v / height - 0.5) * (ray[2], 0.0, -ray[0])[j]
            jacobian[i, READOUT, j] = (v / height - 0.5) * turned
    return jacobian
