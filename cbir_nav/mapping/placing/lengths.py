"""Scale from something of known size along the walk, such as the camera's height."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cbir_nav.mapping.sfm.adjustment import Prior, Terms, cauchy
from cbir_nav.mapping.sfm.bundle import Bundle


@dataclass(frozen=True, eq=False)
class Stretches:
    """Parts of a walk, each with a length that grows with the distance between its ends."""

    ends: np.ndarray
    """Two pictures (n, 2) of each."""
    ratios: np.ndarray
    """That length (n,), divided by the distance between those two."""

    def __len__(self) -> int:
        return len(self.ends)

    def lengths(self, bundle: Bundle) -> np.ndarray:
        """In the model's present units."""
        first, last = bundle.centres[self.ends.T]
        return self.ratios * np.linalg.norm(last - first, axis=1)


class LengthPrior(Prior):
    """A prior that the stretches' lengths are all alike, which stops the scale from drifting.

    The logarithm of their ratio to `length_m` is an unknown, within `sigma` of zero.
    """

    stretch_sigma: float
    """The error of one stretch, as a share of it."""

    def __init__(
        self, stretches: Stretches, groups: np.ndarray, length_m: float, sigma: float
    ) -> None:
        """`groups` (n,) numbers the stretches that share an unknown, from 0."""
        self._stretches, self._groups, self._length_m = stretches, groups, length_m
        self.offsets, self.sigmas = np.zeros(groups.max() + 1), np.full(groups.max() + 1, sigma)

    def measured_m(self, bundle: Bundle) -> float:
        """The length, at the model's present scale."""
        return float(np.median(self._stretches.lengths(bundle)))

    def scale(self, bundle: Bundle) -> float:
        """The factor that would bring the model to metres."""
        return self._length_m / self.measured_m(bundle)

    def terms(self, bundle: Bundle, lenience: float) -> Terms:
        first, last = self._stretches.ends.T
        found = np.log(self._stretches.lengths(bundle) / self._length_m)
        errors = (found - self.offsets[self._groups])[:, None] / self.stretch_sigma
        weights = cauchy(errors, 2 * lenience)
        along = bundle.centres[last] - bundle.centres[first]
        slopes = np.pad(along / (along**2).sum(1, keepdims=True), ((0, 0), (0, 3)))
        gains = weights[:, None] / self.stretch_sigma
        by_pose = [(last, gains * slopes[:, None]), (first, -gains * slopes[:, None])]
        return Terms(
            weights * errors, by_pose, -gains * np.eye(len(self.offsets))[self._groups, None]
        )
