"""A lens as an unknown: six parameters that say how far it is from the stated one."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cbir_nav.geometry.camera import Camera

_GRID_PX = 16
_CALIBRATED_SIGMA = 0.01
# Of the aspect, the centre's x and y as shares of the half diagonal, and two radial terms.
_SIGMAS = {True: (0.002, 0.005, 0.005, 0.01, 0.01), False: (0.001, 0.015, 0.015, 0.04, 0.03)}
_WRONG_SIGMAS = 3.0


@dataclass(frozen=True, eq=False)
class Lens:
    """`offsets` are the logarithms of focal length and aspect, the centre, and two radial terms.

    A radial term is the share by which it moves the picture's corner.
    """

    stated: Camera
    offsets: np.ndarray = field(default_factory=lambda: np.zeros(6))
    distrust: float = 0.0
    """The focal length's prior error, once the pictures have refuted the stated one."""
    focal_sigma: float | None = None
    """The focal length's relative error, once it has been adjusted."""

    @property
    def focal_error(self) -> float:
        return self.focal_sigma or self.stated.focal_error

    @property
    def refuted(self) -> bool:
        """Whether the pictures, left to themselves, put the focal length far from the stated."""
        by_prior = self.prior_weights()[0]
        by_pictures = self.focal_error**-2 - by_prior
        if by_pictures <= 0 or self.distrust:
            return False
        offset = self.offsets[0] * (by_pictures + by_prior) / by_pictures
        return abs(offset) > _WRONG_SIGMAS * math.sqrt(1 / by_pictures + self.stated.focal_error**2)

    @cached_property
    def camera(self) -> Camera:
        stated = self.stated
        if not self.offsets.any() or stated.lens == "equirectangular":
            return stated
        zoom, aspect, right, down, *radial = self.offsets.tolist()
        fx, fy = stated.fx * math.exp(zoom + aspect / 2), stated.fy * math.exp(zoom - aspect / 2)
        corner = math.hypot(stated.width / fx, stated.height / fy) / 2
        distortion = stated.coefficients.tolist()
        distortion[0] += radial[0] / corner**2
        distortion[1] += radial[1] / corner**4
        half_diagonal = math.hypot(*stated.size) / 2
        cx, cy = stated.cx + right * half_diagonal, stated.cy + down * half_diagonal
        return replace(stated, fx=fx, fy=fy, cx=cx, cy=cy, distortion=tuple(distortion))

    def moved(self, step: np.ndarray) -> Lens:
        return replace(self, offsets=self.offsets + step)

    def measured(self) -> Camera:
        """The lens as it was found, which counts as calibrated only if it is that well known."""
        if self.stated.lens == "equirectangular":
            return self.stated
        trusted = self.stated.calibrated and not self.distrust
        calibrated = trusted or self.focal_error <= _CALIBRATED_SIGMA
        return replace(self.camera, calibrated=calibrated, focal_sigma=self.focal_error)

    def prior_weights(self) -> np.ndarray:
        """The prior's information (6,) on the offsets, weakened where they are far from zero."""
        trusted = self.stated.calibrated and not self.distrust
        sigmas = np.array([max(self.stated.focal_error, self.distrust), *_SIGMAS[trusted]])
        sigmas[4:] = np.maximum(sigmas[4:], sigmas[0] / 4)  # A guessed lens may be a wide one.
        return 1 / (sigmas**2 + (self.offsets / _WRONG_SIGMAS) ** 2)

    def linearized(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `rays`, `by_ray` and `offsets` of `Observations`, in pixels, for pixels (n, 2)."""
        camera = self.camera
        rays = camera.rays(pixels)
        # The derivatives are smooth, so those at the nearest node of a coarse grid will do.
        columns, rows = camera.width // _GRID_PX + 2, camera.height // _GRID_PX + 2
        nodes = _GRID_PX * np.mgrid[:columns, :rows].reshape(2, -1).T
        here = camera.rays(nodes)
        by_pixel = np.stack([camera.rays(nodes + step) - here for step in np.eye(2)], -1)
        squared = np.swapaxes(by_pixel, 1, 2) @ by_pixel + 1e-4 * camera.focal**-2 * np.eye(2)
        by_ray = np.linalg.solve(squared, np.swapaxes(by_pixel, 1, 2))
        by_ray = by_ray[np.rint(pixels / _GRID_PX).astype(int) @ (rows, 1)]
        by_ray -= np.einsum("nab,nb->na", by_ray, rays)[..., None] * rays[:, None]
        corner = np.full(len(pixels), math.hypot(*camera.size) / 2)
        return rays, by_ray, np.column_stack([pixels - (camera.cx, camera.cy), corner])
