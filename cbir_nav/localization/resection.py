"""Resection: the camera's pose from its lines of sight to known points, with its covariance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.correspondences import Correspondences
from cbir_nav.localization.equations import Equations
from cbir_nav.localization.intrinsics import Intrinsics
from cbir_nav.localization.lens_belief import LensBelief
from cbir_nav.localization.lens_evidence import LensEvidence
from cbir_nav.localization.result import level_error_m

SLACK_SHARES = (0.5, 0.25, 0.1, 0.0, 0.0)
"""The share of the start's pixel error that is added to the noise, in each round."""


@dataclass(frozen=True, eq=False)
class Resection:
    """A pose, the correspondences that agree with it, and the lens that it was solved with."""

    map_from_camera: Pose
    covariance: np.ndarray
    inliers: Correspondences
    lens: Intrinsics
    misfit: float
    """The inliers' chi-square for each degree of freedom: about 1 if all errors are as stated."""
    evidence: LensEvidence | None = None
    """This picture's measurement of the lens. None if the lens was not tested."""
    belief: LensBelief | None = None
    """The lens's posterior after this picture."""
    lens_covariance: np.ndarray = field(default_factory=lambda: np.zeros((6, 6)))
    """The part (6, 6) of `covariance` that comes from the lens's uncertainty."""
    corrected: bool = False
    """Whether this picture shows another lens than the one that was believed before it."""
    beyond_m: float = 0.0
    """The part of `sigma_m` that comes from being away from the mapped pictures."""
    is_away: bool = False
    """Whether that matters, and the camera is not merely between two of them."""

    @property
    def camera(self) -> Camera:
        return self.lens.camera

    @property
    def sigma_m(self) -> float:
        return level_error_m(self.covariance)

    @property
    def fit_sigma_m(self) -> float:
        """What `sigma_m` would be if the lens were certain."""
        return level_error_m(self.covariance - self.lens_covariance)

    @property
    def scatter_m(self) -> float:
        """The part of `sigma_m` that more points would lessen."""
        return math.sqrt(max(self.fit_sigma_m**2 - self.beyond_m**2, 0))

    @property
    def lens_sigma_m(self) -> float:
        """The part of `sigma_m` that comes from the lens's uncertainty."""
        return level_error_m(self.lens_covariance)


def refine(
    correspondences: Correspondences,
    lens: Camera | Intrinsics,
    start: Pose,
    slack_px: Any,
    shares: Sequence[float] = SLACK_SHARES,
) -> Resection | None:
    """Least squares over all inliers, from a pose that is right to about `slack_px`.

    The lens is held fixed.
    """
    lens = lens if isinstance(lens, Intrinsics) else Intrinsics(lens)
    return solved(Equations(correspondences, lens), start, slack_px, shares)


def solved(
    equations: Equations, pose: Pose, slack_px: Any, shares: Sequence[float] = SLACK_SHARES
) -> Resection | None:
    """`refine`, for equations that are already set up."""
    if not (found := equations.descend(pose, slack_px, shares)):
        return None
    inliers = equations.correspondences[equations.inliers]
    return Resection(*found, inliers, equations.lens, equations.misfit)
