"""The lens that the map shows a camera to have, and how it differs from the stated one."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.localization.intrinsics import CENTRE_X, CENTRE_Y, K1, K2, READOUT, ZOOM, Intrinsics
from cbir_nav.localization.lens_belief import LensBelief

_LEAST_SIGMA = 0.002  # Keyframes share map points, so their errors do not average out for ever.
_DETERMINED_FOCAL, _DETERMINED_DEG, _WORST_MAP = 0.015, 1.0, 0.1
_SIGMAS = 3.0
# What is smaller than these does no harm, and may be the map's own.
_NOTABLE_ZOOM, _NOTABLE_SHIFT, _NOTABLE_BEND_DEG, _NOTABLE_READOUT_S = 0.012, 0.02, 0.3, 0.005


@dataclass(frozen=True, eq=False)
class LensEstimate:
    """From one picture, or from a sequence so far."""

    stated: Camera | None
    """The lens that the frames state, at their own size."""
    size: tuple[int, int]
    intrinsics: Intrinsics
    """The solved lens, at the working size."""
    belief: LensBelief
    map_sigma: float
    """The error of the focal length that the map was built with, which this one inherits."""
    changes: int = 0
    """How often the focal length has changed in the sequence."""

    @property
    def zoom_sigma(self) -> float:
        """The focal length's error as a share of it, apart from `map_sigma`."""
        return math.hypot(self._sigmas[ZOOM], _LEAST_SIGMA)

    @cached_property
    def camera(self) -> Camera:
        """The lens for pictures of the frames' size, with its `focal_sigma`."""
        sigma = math.hypot(self.zoom_sigma, self.map_sigma)
        found = self.intrinsics.camera.resized(*self.size)
        return replace(found, calibrated=sigma < _DETERMINED_FOCAL, focal_sigma=sigma)

    @cached_property
    def determined(self) -> bool:
        """Whether `camera` is good enough to measure with."""
        return (
            self.zoom_sigma < _DETERMINED_FOCAL
            and self.edge_sigma_deg < _DETERMINED_DEG
            and self.map_sigma < _WORST_MAP
        )

    @cached_property
    def edge_sigma_deg(self) -> float:
        """The error of a line of sight at the picture's edge, apart from the map's share."""
        return self._edge_sigma_deg(list(range(READOUT)))

    @property
    def readout_s(self) -> float | None:
        """A rolling shutter's time from first row to last, if the camera's turns have shown one."""
        readout_s = float(self.intrinsics.corrections[READOUT])
        notable = abs(readout_s) > max(_NOTABLE_READOUT_S, _SIGMAS * self._sigmas[READOUT])
        return readout_s if notable else None

    @cached_property
    def faults(self) -> dict[str, str]:
        """By kind, each way in which the stated lens is clearly wrong, in words."""
        if self.stated is None or self.map_sigma >= _WORST_MAP:
            return {}
        found, faults = self.camera, dict[str, str]()
        if not self.intrinsics.corrections.any() and math.isclose(found.focal, self.stated.focal):
            return faults
        zoom, shift, bend_deg = differences(found, self.stated)
        if abs(zoom) > max(_NOTABLE_ZOOM, _SIGMAS * found.focal_error):
            side = "longer" if zoom > 0 else "shorter"
            faults["focal"] = f"the focal length is {abs(math.expm1(zoom)):.1%} {side}"
        # A map's lens that was not measured is taken for ideal, which no lens is.
        shift_sigma = math.hypot(*self._sigmas[[CENTRE_X, CENTRE_Y]], 0.15 * self.map_sigma)
        bend_sigma_deg = math.hypot(self._edge_sigma_deg([K1, K2]), 8 * self.map_sigma)
        if shift > max(_NOTABLE_SHIFT, _SIGMAS * shift_sigma):
            faults["centre"] = f"the principal point is {shift:.0%} of the picture away"
        if abs(bend_deg) > max(_NOTABLE_BEND_DEG, _SIGMAS * bend_sigma_deg):
            kind = "barrel" if bend_deg > 0 else "pincushion"
            faults["distortion"] = f"{kind} distortion moves the edge by {abs(bend_deg):.1f}°"
        return faults

    @cached_property
    def remark(self) -> str:
        """What a user should know about the lens, in one line. Nothing if it is as stated."""
        parts = []
        if self.faults:
            parts.append(f"the stated lens is wrong: {', '.join(self.faults.values())}")
            parts.append(f"the map shows {describe(self.camera)}")
        elif self.stated is None:
            parts.append(f"no lens is stated, and the map shows {describe(self.camera)}")
        if parts and not self.determined:
            parts.append("that is too rough to measure ranges by")
        if self.changes:
            parts.append("the focal length has changed along the way")
        if self.readout_s:
            parts.append(
                f"a rolling shutter takes about {1000 * abs(self.readout_s):.0f} ms a frame"
            )
        return "; ".join(parts)

    @cached_property
    def _covariance(self) -> np.ndarray:
        return self.belief.error_of(self.intrinsics.corrections)

    @cached_property
    def _sigmas(self) -> np.ndarray:
        return np.sqrt(np.abs(np.diag(self._covariance)))

    def _edge_sigma_deg(self, corrections: list[int]) -> float:
        slopes = self.intrinsics.jacobian(self.intrinsics.stated.near_corners)[:, corrections]
        covariance = self._covariance[np.ix_(corrections, corrections)]
        variance = np.einsum("nai,ab,nbi->n", slopes, covariance, slopes).mean()
        return math.degrees(math.sqrt(abs(variance)))


def describe(camera: Camera) -> str:
    """A lens in words that hold for any size of picture."""
    return (
        f"a view of {camera.fov_deg:.1f}°, with the focal length good to {camera.focal_error:.1%}"
    )


def differences(found: Camera, stated: Camera) -> tuple[float, float, float]:
    """Compare two lenses of one size. Returns their zoom, shift and bend.

    The zoom is the logarithm of the focal lengths' ratio. The principal point's shift is a share
    of the longer side. The bend is the degrees that distortion alone adds at the picture's edge.
    """
    shift = math.hypot(found.cx - stated.cx, found.cy - stated.cy) / max(found.size)
    unbent = replace(found, distortion=stated.distortion, lens=stated.lens)
    angles = [np.arccos(lens.rays(found.near_corners)[:, 2]).mean() for lens in (found, unbent)]
    return math.log(found.focal / stated.focal), shift, math.degrees(angles[0] - angles[1])
