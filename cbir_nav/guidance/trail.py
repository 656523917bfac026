"""The way that the wearer has come, kept so that it can be walked back."""

import numpy as np

from cbir_nav.store.map_records import WalkPath

_STEP_M = 0.5
_BREAK_M = 3.0
"""Across a longer gap between two poses, nothing shows which way the wearer went."""


class Trail:
    """Positions in the map, from the first to the newest.

    A loop is taken out as it closes, so the trail grows with the way from the start, not with time.
    """

    def __init__(self) -> None:
        self.points = np.empty((0, 3))

    def add(self, position: np.ndarray) -> None:
        passed = np.flatnonzero(np.linalg.norm(self.points - position, axis=1) < _STEP_M)
        if len(passed):
            self.points = self.points[: passed[0] + 1]
        else:
            self.points = np.vstack([self.points, position])

    def paths(self) -> list[WalkPath]:
        """Its unbroken stretches."""
        gaps_m = np.linalg.norm(np.diff(self.points, axis=0), axis=1)
        stretches = np.split(self.points, np.flatnonzero(gaps_m > _BREAK_M) + 1)
        return [WalkPath("trail", points, aligned=True) for points in stretches if len(points)]
