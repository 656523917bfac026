"""Pose verification: the share of the expected map points that the frame shows.

Counting inliers is not enough: another house of the same kind, or a smeared picture, has many.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cbir_nav.localization.correspondences import among
from cbir_nav.localization.equations import regions
from cbir_nav.localization.resection import Resection
from cbir_nav.store.map_records import MapPoints

_REGIONS = 24
_USUAL_SHARE = 0.2
_LEAST_SHARE, _LEAST_COVER = 0.15, 0.7


@dataclass(frozen=True)
class Agreement:
    """Shares of the points that the nearest pictures have in view."""

    found: float
    """Those that are inliers."""
    covered: float
    """Those that lie in a region of the frame with some inliers."""

    @classmethod
    def of(cls, resection: Resection, expected: MapPoints) -> Agreement:
        camera, seen = resection.camera, resection.inliers
        pixels = resection.lens.project(
            resection.map_from_camera.inverse().apply(expected.positions)
        )
        visible = camera.contains(pixels)
        if not visible.any():
            return cls(0.0, 0.0)
        region = regions(pixels.compress(visible, 0), camera, _REGIONS)
        wanted = np.bincount(region)
        inliers = np.bincount(regions(seen.pixels, camera, _REGIONS), minlength=len(wanted))
        covered = inliers[region] >= np.maximum(2, 0.05 * wanted[region])
        found = among(expected, seen.points)[visible]
        return cls(*(np.count_nonzero(flags) / len(region) for flags in (found, covered)))

    @property
    def confirms(self) -> bool:
        """Whether enough points are inliers, or fewer are but they cover the whole frame."""
        return self.found >= _LEAST_SHARE or self.covered >= _LEAST_COVER

    @property
    def widening(self) -> float:
        """The factor on the pose's sigma when few points are found, whose errors correlate."""
        return max(1.0, _USUAL_SHARE / max(self.found, 1e-3)) ** 2
