"""The range of a still thing, put right by how fast it shrinks as the camera draws near."""

import math
from dataclasses import replace

import numpy as np

from cbir_nav.motion.odometry import GroundStep
from cbir_nav.recognition.result import Place

_TRAVEL_SIGMA = 0.07
"""Of the camera's travel, as a share of it."""
_JITTER, _MOST_LOOKS = 0.05, 6
"""Of a range from look to look. Neighbouring looks err alike, so more of them are no better."""
_REMEMBERED_S = 4.0


class Approach:
    """A range that is a tenth too long shrinks by 1.1 m for each metre that the camera closes."""

    def __init__(self) -> None:
        self._closed_m = 0.0
        self._sums = np.zeros(5)  # Of 1, the way closed, the range, their product, and closed².
        self._factor, self._narrowing = 1.0, 1.0

    def update(self, place: Place, step: GroundStep, dt: float, *, usable: bool) -> None:
        """`usable` says that all of the thing was seen, and that it is not known to move."""
        if not step.measured:
            self._sums[:] = 0
            return
        self._closed_m = closed_m = self._closed_m + step.closed_m(place.bearing_deg)
        if not usable:
            return
        range_m = place.range_m
        self._sums *= math.exp(-dt / _REMEMBERED_S)
        self._sums += (1, closed_m, range_m, closed_m * range_m, closed_m**2)
        count = self._sums[0]
        mean_closed, mean_range, product, square = (self._sums[1:] / count).tolist()
        if (spread := square - mean_closed**2) < 1e-2:
            return
        excess = (mean_closed * mean_range - product) / spread - 1
        noise = _TRAVEL_SIGMA**2 + (_JITTER * mean_range) ** 2 / (min(count, _MOST_LOOKS) * spread)
        prior = (place.range_sigma_m / range_m) ** 2
        # More than its range's error can explain means that it moves after all.
        gain = prior / (prior + noise) * (excess**2 < 4 * (prior + noise) and abs(excess) < 0.5)
        self._factor, self._narrowing = 1 / (1 + gain * excess), math.sqrt(1 - gain)

    def refined(self, place: Place) -> Place:
        factor, (x, y, z) = self._factor, place.position
        return replace(
            place,
            position=(x * factor, y * factor, z),
            range_m=place.range_m * factor,
            range_sigma_m=place.range_sigma_m * factor * self._narrowing,
            radius_m=place.radius_m * factor,
            height_m=place.height_m * factor,
        )
