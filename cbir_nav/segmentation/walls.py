"""Walls across the way, once their foot has passed below the picture.

A level camera sees no ground within several metres. Nearer than that a wall seems to stay where it
was, and a plain one may even be labelled as ground.
"""

import math

import numpy as np

from cbir_nav.motion.course import Motion
from cbir_nav.segmentation.outline import GroundProbabilities, Outline, range_slack_m
from cbir_nav.segmentation.polar_grid import PolarGrid
from cbir_nav.segmentation.steps import UPRIGHT, Marks

_WIDTH_M = 1.5
_ACROSS = math.tan(math.radians(30))
_OPEN = 2.0  # Ground that runs this many times as far as the picture's edge has no wall before it.
_KEPT_S = 5.0


class WallMemory:
    """Carries the feet of walls along with the camera's motion."""

    def __init__(self) -> None:
        self._feet = Marks.none()
        self._ages_s = np.empty(0)

    def update(
        self,
        grid: PolarGrid,
        likely: GroundProbabilities,
        outline: Outline,
        moving: np.ndarray,
        motion: Motion,
    ) -> Marks:
        """Those that the picture can no longer show. `moving` flags samples on people and cars."""
        feet = self._feet.moved(motion.step.ground_from_last)
        ages_s = self._ages_s + motion.elapsed_s
        bearing, in_grid = grid.bearing_of(feet.points)
        edge_m = grid.nearest_visible_m[bearing]
        kept = in_grid & (ages_s < _KEPT_S) & (outline.standing_m[bearing] < _OPEN * edge_m)
        kept &= feet.ranges_m < edge_m + range_slack_m(grid, edge_m)
        ranges_m = _ends_of_the_ground(grid, likely, outline, moving)
        ranges_m[bearing[kept]] = np.inf
        seen = _across_the_way(Marks.along(grid, ranges_m, UPRIGHT))
        self._feet = feet[kept] + seen
        self._ages_s = np.append(ages_s[kept], np.zeros(len(seen.kinds)))
        return feet[kept]


def _ends_of_the_ground(
    grid: PolarGrid, likely: GroundProbabilities, outline: Outline, moving: np.ndarray
) -> np.ndarray:
    """Ranges (bearings,) of what has ground before it and, unlike a shadow, none behind."""
    behind = grid.rings > outline.upright_m[:, None]
    passing = (behind & likely.seen & (moving | (likely.ground >= 0.5))).sum(1)
    is_end = (outline.upright_m > grid.nearest_visible_m) & (passing <= 0.1 * behind.sum(1))
    return np.where(is_end, outline.upright_m, np.inf)


def _across_the_way(feet: Marks) -> Marks:
    """If they make a wide line before the camera. What runs beside the way is passed."""
    ahead = feet[np.abs(feet.points[:, 1]) < _WIDTH_M]
    if len(ahead.kinds) < 3:
        return Marks.none()
    x, y, _ = ahead.points.T
    middle = np.abs(y).argmin()
    line = np.abs(x - x[middle]) < _ACROSS * np.abs(y - y[middle]) + 0.2
    is_wide = 2 * ahead.radii_m[line].sum() > _WIDTH_M
    return ahead[line] if is_wide and y[line].min() < 0 < y[line].max() else Marks.none()
