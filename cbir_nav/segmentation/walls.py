"""Walls across the way, once the picture no longer shows their foot.

A level camera sees no ground within several metres. Nearer than that a wall seems to stay where it
was, and a plain one may show nothing at all, or be labelled as ground.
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
_KEPT_S, _DENIED_S = 5.0, 0.45


class WallMemory:
    """Carries the feet of walls along with the camera's motion."""

    def __init__(self) -> None:
        self._feet = Marks.none()
        self._ages_s = self._denied_s = np.empty(0)

    def update(
        self,
        grid: PolarGrid,
        likely: GroundProbabilities,
        outline: Outline,
        moving: np.ndarray,
        motion: Motion,
    ) -> Marks:
        """Those that the picture no longer shows. `moving` flags samples on people and cars."""
        feet = self._feet.moved(motion.step.ground_from_last)
        (bearing, in_grid), ranges_m = grid.bearing_of(feet.points), feet.ranges_m
        edge_m, slack_m = grid.nearest_visible_m[bearing], range_slack_m(grid, ranges_m)
        open_m = grid.first_range(grid.visible & ~(likely.seen & (likely.ground >= 0.5)))[bearing]
        is_below, on_ground = ranges_m < edge_m + slack_m, open_m > ranges_m + slack_m
        is_denied = on_ground & (~is_below | (open_m > _OPEN * edge_m))
        ages_s = self._ages_s + motion.elapsed_s
        denied_s = (self._denied_s + motion.elapsed_s) * is_denied
        ends_m = _ends_of_the_ground(grid, likely, outline, moving)
        seen = _across_the_way(Marks.along(grid, ends_m, UPRIGHT))
        seen_m = grid.nearest_of(seen.points, seen.radii_m)[bearing]
        is_renewed = seen_m < np.where(is_below, ranges_m, ranges_m + slack_m)
        is_hidden = ~is_below & (outline.standing_m[bearing] < ranges_m - slack_m)
        kept = in_grid & ~(is_renewed | is_hidden) & (ages_s < _KEPT_S) & (denied_s < _DENIED_S)
        seen = seen[~np.isin(grid.bearing_of(seen.points)[0], bearing[kept])]
        self._feet, zeros = feet[kept] + seen, np.zeros(len(seen.kinds))
        self._ages_s, self._denied_s = (np.append(s[kept], zeros) for s in (ages_s, denied_s))
        return feet[kept & (is_below | ~on_ground)]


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
