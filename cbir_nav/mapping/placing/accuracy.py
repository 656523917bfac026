"""How well a model lies on the Earth, from the covariance of its adjustment."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cbir_nav.mapping.sfm.adjustment import Adjustment
from cbir_nav.mapping.sfm.bundle import Bundle
from cbir_nav.mapping.similarity import Similarity

_SAMPLES = 24
_STREET_M = 200.0


@dataclass(frozen=True)
class Accuracy:
    """Standard errors: of position along a level axis, of scale (relative) and of heading."""

    earth_sigma_m: float
    scale_sigma: float = 0.0
    heading_sigma_deg: float = 0.0

    def without(self, correction: Similarity, centres: np.ndarray) -> Accuracy:
        """The errors if `correction` is not applied to the pictures at `centres` (n, 3)."""
        moves = (correction.apply(centres) - centres)[:, :2]
        return Accuracy(
            math.hypot(self.earth_sigma_m, math.sqrt(np.mean(moves**2))),
            math.hypot(self.scale_sigma, math.log(correction.scale)),
            math.hypot(self.heading_sigma_deg, math.degrees(correction.rigid.yaw)),
        )


def accuracy_of(adjustment: Adjustment, bundle: Bundle, more_variance: float) -> Accuracy:
    """A model's RMS errors, with `more_variance` (m²) added along each level axis."""
    pictures = adjustment.pictures
    some = pictures[np.unique(np.linspace(0, len(pictures) - 1, _SAMPLES).astype(int))]
    east_north = np.eye(6 * len(some)).reshape(len(some), 6, len(some), 6)[..., :2]
    functions = adjustment.of_poses(some, east_north.reshape(len(some), 6, -1))
    variance = np.diag(adjustment.covariance(functions)).mean() + more_variance
    turning = np.tile(np.eye(6)[:, 5:] / len(pictures), (len(pictures), 1, 1))
    heading = math.sqrt(adjustment.covariance(adjustment.of_poses(pictures, turning))[0, 0])
    scale = max(
        scale_sigma_of(adjustment, bundle, pictures), _local_scale_sigma(adjustment, bundle)
    )
    radius_m = float(np.linalg.norm(np.std(bundle.centres[pictures], axis=0)))
    if heading > 1:  # North is unknown, which moves no picture further than across the model.
        variance = min(variance, _variance_of_middle(adjustment) + more_variance + radius_m**2)
    return Accuracy(math.sqrt(variance), scale, min(math.degrees(heading), 180))


def scale_sigma_of(adjustment: Adjustment, bundle: Bundle, pictures: np.ndarray) -> float:
    """The error of the size of those pictures' path, as a share of it."""
    arms = bundle.centres[pictures] - bundle.centres[pictures].mean(0)
    growing = np.pad(arms / max((arms**2).sum(), 1e-30), ((0, 0), (0, 3)))[..., None]
    return math.sqrt(abs(adjustment.covariance(adjustment.of_poses(pictures, growing))[0, 0]))


def _local_scale_sigma(adjustment: Adjustment, bundle: Bundle) -> float:
    """The relative scale error over a short stretch, which exceeds that of the whole walk."""
    pictures = adjustment.pictures
    path_m = np.linalg.norm(np.diff(bundle.centres[pictures], axis=0), axis=1).sum()
    streets = np.array_split(pictures, int(np.clip(path_m // _STREET_M, 1, len(pictures) // 2)))
    some = streets[:: len(streets) // _SAMPLES + 1]
    return float(np.median([scale_sigma_of(adjustment, bundle, street) for street in some]))


def _variance_of_middle(adjustment: Adjustment) -> float:
    count = len(adjustment.pictures)
    middle = adjustment.of_poses(adjustment.pictures, np.tile(np.eye(6, 2) / count, (count, 1, 1)))
    return float(np.diag(adjustment.covariance(middle)).mean())
