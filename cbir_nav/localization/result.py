"""What localizing a frame gives: a pose that geometry confirms, or the reason for none."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from cbir_nav.geometry.geodesy import GeoPoint, GeoPose
from cbir_nav.geometry.pose import Pose

if TYPE_CHECKING:  # It would load Numba in the nodes that only read poses.
    from cbir_nav.localization.lens_estimate import LensEstimate


def level_error_m(covariance: np.ndarray) -> float:
    """The root mean square error across the ground, of a covariance that begins with x and y."""
    return math.sqrt(abs(covariance[0, 0] + covariance[1, 1]))


@dataclass(frozen=True, eq=False)
class Fix:
    """A pose resected from map points: from this picture alone (`fix`) or followed (`tracked`).

    One that is `carried` is by visual odometry from the last of those, and has no inliers.
    """

    status: Literal["fix", "tracked", "carried"]
    map_from_camera: Pose
    geo: GeoPose | None
    """None in a map that was built with no GPS."""
    covariance: np.ndarray
    """6x6, within the map: x, y, z in metres, then radians about the map's fixed axes."""
    earth_sigma_m: float
    """The map's own error on the Earth here, along each level axis. Infinite with no GPS."""
    pixels: np.ndarray
    """Where the inliers are in the frame, (n, 2)."""
    points: np.ndarray
    """Where they are in the map, (n, 3)."""
    submap: int = 0
    """The submap that they belong to."""
    lens: LensEstimate | None = None
    """The lens that goes with the pose, which may not be the stated one. A panorama has none."""
    tie_sigma_m: float = 0.0
    """How far the walk that placed it may be off against other walks here, and their paths."""

    @property
    def sigma_m(self) -> float:
        """The root mean square error across the ground, within the map."""
        return level_error_m(self.covariance)

    @property
    def whole_sigma_m(self) -> float:
        """The same, against whatever the map holds here."""
        return math.hypot(self.sigma_m, self.tie_sigma_m)

    @property
    def is_carried(self) -> bool:
        return self.status == "carried"

    @property
    def inliers(self) -> int:
        return len(self.points)


@dataclass(frozen=True)
class NoFix:
    """No metric pose. If the place is recognised it is `coarse`: within `radius_m` of `position`.

    `position` is x, y, z in the map, and `near` the same place on the Earth, if the map is on it.
    """

    reason: str
    near: GeoPoint | None = None
    radius_m: float | None = None
    position: tuple[float, float, float] | None = None

    @property
    def status(self) -> Literal["lost", "coarse"]:
        return "lost" if self.radius_m is None else "coarse"

    @property
    def whereabouts(self) -> str:
        """A coarse result's circle in words, or else nothing."""
        if self.near:
            return f"within {self.radius_m:.0f} m of {self.near[0]:.5f}, {self.near[1]:.5f}"
        if self.position:
            x, y, _ = self.position
            return f"within {self.radius_m:.0f} m of x {x:.0f}, y {y:.0f}"
        return ""
