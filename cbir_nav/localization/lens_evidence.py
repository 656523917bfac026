"""The measurement of the lens that one picture's points give, independent of any prior."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.localization.equations import FEWEST, Equations, inverse, stepped
from cbir_nav.localization.intrinsics import (
    CENTRE_Y,
    CORRECTIONS,
    K1,
    K2,
    PAN,
    READOUT,
    ZOOM,
)
from cbir_nav.localization.lens_belief import WIDEST

LINEAR = 0.02
"""Radians. Up to this, rays follow a change of the corrections linearly."""

_SETTLED_CHI2, _MOST_ROUNDS = 2.0, 24
_WILDEST_ZOOM = 2.0
_SHORTFALL = 0.65  # Robust weights favour the lens that they were found with, and hold a step back.
_STRAIN = 4.0  # Times the map's misfit: how far its points err together, from near to far.
# Noise in the matches passes for relief, and each pulls by about this much on what only relief
# determines. That counts where there is little real relief, as on a flat wall.
_NOISE_PULL, _DRIFT_A_ROUND = 0.1, 0.05
_BY_RELIEF = np.diag([0.0] * 6 + [float(index <= CENTRE_Y) for index in range(CORRECTIONS)])
_AFFINE = np.diag([float(index not in (K1, K2, PAN, READOUT)) for index in range(CORRECTIONS)])
_DAMPING = np.pad(np.linalg.inv(WIDEST), (6, 0))


@dataclass(frozen=True, eq=False)
class LensEvidence:
    """A measurement of the corrections (9), with the pose left free."""

    measured: np.ndarray
    covariance: np.ndarray
    sensitivity: np.ndarray
    """How the best pose moves with the corrections, (6, 9)."""

    @classmethod
    def of(cls, equations: Equations, misfit_m: float) -> LensEvidence | None:
        """Marginalize the pose out of `linearized` equations. `misfit_m` is the submap's."""
        information = equations.information
        formal, of_pose = inverse(information + 1e-4 * _DAMPING), inverse(information[:6, :6])
        if formal is None or of_pose is None:
            return None
        step = -formal @ equations.gradient
        sensitivity = -of_pose @ information[:6, 6:]
        # An affine error of the map's points looks exactly like an error of the camera matrix.
        range_m = max(math.hypot(*sensitivity[:3, ZOOM]), 1.0)
        strain = (_STRAIN * misfit_m / range_m) ** 2 * _AFFINE
        bias = _NOISE_PULL * equations.count * formal[6:] @ _BY_RELIEF
        covariance = equations.covariance(formal, step)[6:, 6:] + strain + bias @ bias.T
        return cls(equations.corrections + step[6:] / _SHORTFALL, covariance, sensitivity)


def linearized(equations: Equations, pose: Pose, slack_px: Any) -> bool:
    """Linearize equations with a free lens at the pose. False if there are too few inliers."""
    return equations.linearize(pose, slack_px, _DAMPING)


def fit_freely(held: Equations, pose: Pose, slacks_px: list[Any]) -> tuple[Equations, Pose] | None:
    """Gauss-Newton over pose and lens, tightening the inlier threshold through `slacks_px`."""
    if len(held.correspondences) < FEWEST:
        return None
    equations, lens = held.freed(), held.lens
    for rounds_left in range(_MOST_ROUNDS, 0, -1):
        if not linearized(equations, pose, slacks_px[0]):
            return None
        brake = _NOISE_PULL * equations.count / _DRIFT_A_ROUND * _BY_RELIEF
        if (damped := inverse(equations.information + _DAMPING + brake)) is None:
            return None
        pull = _DAMPING[:, 6:] @ (equations.corrections - lens.corrections)
        step = -damped @ (equations.gradient + pull)
        settled = step @ equations.information @ step < _SETTLED_CHI2 * len(slacks_px) ** 2
        if (settled or rounds_left <= len(slacks_px)) and not (slacks_px := slacks_px[1:]):
            break
        pose, equations.change = stepped(pose, step), equations.change + step[6:]
        if not abs(equations.corrections[ZOOM]) < _WILDEST_ZOOM:
            return None
        if np.abs(equations.change @ equations.lens_jacobian).max() > LINEAR:
            changed = equations.lens.changed(equations.change)
            equations = Equations(held.correspondences, changed).freed()
    return equations, pose
