"""The way that the wearer has come, kept so that it can be walked back."""

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.guidance.routes import JOIN_M, PathNetwork
from cbir_nav.store.map_records import WalkPath

_STEP_M, _AT_START_M = 0.5, 1.5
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

    def keeps_to(self, network: PathNetwork) -> bool:
        """Whether the map's way back is the one that was come. It has none of the sidesteps."""
        route = network.route(self.points[-1], self.points[0]) if len(self.points) else None
        if route is None or not route.aligned.all():
            return False
        gaps_m = KDTree(self.points[:, :2]).query(route.points)[0]
        return bool(gaps_m.max() < JOIN_M and route.locate(self.points[0])[1] < _AT_START_M)

    def paths(self) -> list[WalkPath]:
        """Its unbroken stretches."""
        gaps_m = np.linalg.norm(np.diff(self.points, axis=0), axis=1)
        stretches = np.split(self.points, np.flatnonzero(gaps_m > _BREAK_M) + 1)
        return [WalkPath("trail", points, aligned=True) for points in stretches if len(points)]
