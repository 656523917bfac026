"""Plane sweep along one line of sight: the ranges at which other pictures show the same thing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.mapping.patches import Patch, PosedImage

# On to infinity, where clouds match best.
_RANGES_M = np.r_[np.geomspace(0.8, 60, 260), 60 / np.linspace(0.97, 0.02, 20)]
# Along and across the epipolar lines. Small patches fix the spot itself, large ones tell one window
# from the next, and the last tells a door from a window.
_RADII = np.radians([(0.8, 0.8), (1.6, 1.6), (3.0, 3.0), (5.5, 5.5), (2.5, 8.0)])
_SMALLEST_PX, _MOST_STRETCH = 4.5, 2.2
_SLANTS = np.radians([0, *(side * a for a in (25, 45, 58, 67, 73, 78, 82) for side in (1, -1))])
_FAINT = 3.0  # Grey levels. A patch with this little contrast counts for half.
_CHANCE, _CHANCE_VIEWS = 0.3, 0.3  # A range starts with that score, from so much of a view.
_WIDE_PARALLAX = 0.4  # Radians. A view from this far round counts for half.
_PEAKS = 15

_MATCH_PX = 1.0
_RELIEF_M = 0.14  # A door lies behind the plane of its wall, which is what a patch matches.
_LEAST_SIGMA_M = 0.05
_SCORE_NOISE, _PEAK_STEPS = 0.03, 9
_LIKE, _LEAST_TRUST = 0.5, 0.08


@dataclass(frozen=True, eq=False)
class Peak:
    """A range at which the pictures agree better than just before it and behind it."""

    range_m: float
    sigma_m: float
    score: float
    """The mean correlation over the views and the patches' sizes."""
    confirming: dict[PosedImage, float]
    """The views that show something like it there, best first, with their correlations."""

    @property
    def likeness(self) -> float:
        """The correlation in the best confirming view, or 0."""
        return max(self.confirming.values(), default=0.0)


def sweep(
    source: PosedImage, ray: np.ndarray, others: Sequence[PosedImage], least_radius: float = 0.0
) -> list[Peak]:
    """The best peaks along the unit `ray` of the map's frame, from where `source` was taken.

    The patches grow until the last is `least_radius` radians wide each way, within limits.
    """
    stretch = max(least_radius / _RADII[-1, 0], _SMALLEST_PX / (_RADII[0, 0] * source.camera.focal))
    radii = _RADII * np.clip(stretch, 1, _MOST_STRETCH)
    return _Volume(source, ray, others, radii).peaks() if others else []


class _Volume:
    """Correlations by patch size, range, plane and view, and the scores that they add up to."""

    def __init__(
        self, source: PosedImage, ray: np.ndarray, others: Sequence[PosedImage], radii: np.ndarray
    ) -> None:
        self._others, self._focal = others, min(view.camera.focal for view in (source, *others))
        yaws = math.atan2(ray[1], ray[0]) + _SLANTS
        walls = np.column_stack([np.cos(yaws), np.sin(yaws), 0 * yaws])
        normals = np.vstack([walls, (0, 0, -1)])
        self._facing = np.abs(normals @ ray)
        patches = [[Patch(source, ray, size, view) for view in others] for size in radii]
        volume = [[patch.correlations(_RANGES_M, normals) for patch in row] for row in patches]
        self._correlations = np.transpose(volume, (0, 2, 3, 1))
        contrasts = np.mean([[patch.contrast for patch in row] for row in patches], 1)
        shares = contrasts**2 / (contrasts**2 + _FAINT**2) + 1e-6
        self._shares = shares / shares.sum()

        spots = source.position + _RANGES_M[:, None] * ray
        sights = spots[:, None] - np.array([view.position for view in others])
        self._distances_m = np.linalg.norm(sights, axis=2)
        self._parallaxes = np.arccos(np.clip(sights @ ray / self._distances_m, -1, 1))
        by_plane = self._mean_over_views()
        self._by_size = by_plane.max(2)
        self._by_plane = np.tensordot(self._shares, by_plane, 1)
        # A wall is one plane at every size, and a recess or a post is not.
        self._scores = (self._by_plane.max(1) + self._shares @ self._by_size) / 2

    def peaks(self) -> list[Peak]:
        scores = np.r_[-1, self._scores, -1]
        tops = np.flatnonzero((scores[1:-1] >= scores[:-2]) & (scores[1:-1] > scores[2:]))
        return [self._peak(top) for top in tops[np.argsort(-self._scores[tops])][:_PEAKS]]

    def _mean_over_views(self) -> np.ndarray:
        """Mean correlations (size, range, plane), with less weight for distant viewpoints."""
        ratios = self._distances_m / _RANGES_M[:, None]
        self._trust = np.minimum(ratios, 1 / ratios) ** 2 / (
            1 + (self._parallaxes / _WIDE_PARALLAX) ** 2
        )
        weights = self._trust[:, None].astype(np.float32) * np.isfinite(self._correlations)
        total = (weights * np.fmax(self._correlations, 0)).sum(-1)
        return (total + _CHANCE * _CHANCE_VIEWS) / (weights.sum(-1) + _CHANCE_VIEWS)

    def _peak(self, top: int) -> Peak:
        about = np.nan_to_num(self._correlations[:, max(top - 1, 0) : top + 2])
        likeness = self._shares @ about.max((1, 2))
        alike = [
            k
            for k in np.argsort(-likeness)
            if likeness[k] > _LIKE and self._trust[top, k] > _LEAST_TRUST
        ]
        confirming = {self._others[k]: float(likeness[k]) for k in alike}
        range_m = _vertex_m(self._scores, top)
        return Peak(range_m, self._sigma_m(top, alike), float(self._scores[top]), confirming)

    def _sigma_m(self, top: int, confirming: list[int]) -> float:
        """The error along the ray, with that of taking the surface for a plane."""
        # The best view alone: the views share the errors of their poses, so more add little.
        levers_m = self._distances_m[top] / np.maximum(np.sin(self._parallaxes[top]), 1e-6)
        matching_m = _MATCH_PX / self._focal * levers_m[confirming].min(initial=math.inf)
        facing = self._facing[self._by_plane[top].argmax()]
        relief_m = _RELIEF_M * math.sqrt(max(1 - facing**2, 0)) / max(facing, 0.25)
        near = slice(max(top - _PEAK_STEPS, 0), top + _PEAK_STEPS + 1)
        odds = np.exp((self._scores[near] - self._scores[top]) / _SCORE_NOISE)
        width_m = math.sqrt(np.average((_RANGES_M[near] - _RANGES_M[top]) ** 2, weights=odds))
        by_size_m = _RANGES_M[near][self._by_size[:, near].argmax(1)]
        heights = np.maximum(self._by_size[:, near].max(1) - _CHANCE, 1e-3)
        spread_m = math.sqrt(np.average((by_size_m - _RANGES_M[top]) ** 2, weights=heights))
        return math.hypot(matching_m, relief_m, width_m, spread_m, _LEAST_SIGMA_M)


def _vertex_m(scores: np.ndarray, top: int) -> float:
    """The range at the top of a parabola through a peak and its two neighbours."""
    if not 0 < top < len(scores) - 1:
        return float(_RANGES_M[top])
    before, at, after = scores[top - 1 : top + 2]
    shift = (before - after) / (2 * (before - 2 * at + after))
    return float(np.interp(top + shift, np.arange(len(scores)), _RANGES_M))
