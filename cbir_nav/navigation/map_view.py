"""The ground near the robot, asked about points of the map."""

from dataclasses import dataclass

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface, SurfaceGrid, carriageway
from cbir_nav.navigation.crosswalks import Crosswalk, find_crosswalks

_BESIDE_M, _OVER_M = 1.0, 1.0


@dataclass(frozen=True, eq=False)
class MapView:
    """`ground` is in odometry's frame, and so are the crosswalks that it gives."""

    ground: SurfaceGrid
    map_from_odom: Pose
    clearance_m: float

    def in_odom(self, points: np.ndarray) -> np.ndarray:
        pose = self.map_from_odom
        return (points[..., :2] - pose.translation[:2]) @ pose.rotation[:2, :2]

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.ground.at(self.in_odom(points))

    def check_goal(self, position: np.ndarray) -> None:
        around = position[:2] + 0.3 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
        if carriageway(self.at(around)).all():
            raise CbirNavError("the goal lies in the road")

    def last_clear(self, points: np.ndarray) -> int:
        """The last of the points (n, 2) with room for the robot; the very last if none has."""
        offsets = np.dstack(np.meshgrid(*[np.linspace(-1, 1, 11) * self.clearance_m] * 2))
        clear = (self.at(points[:, None, None] + offsets) < Surface.ROAD).all((1, 2))
        return len(points) - 1 - int(np.flip(clear).argmax())

    def crosswalk_on(self, points: np.ndarray) -> Crosswalk | None:
        """The first crosswalk that a way (n, 2) leads over, facing as the way does."""
        on_road = self.in_odom(points[carriageway(self.at(points))])
        met = []
        for crosswalk in find_crosswalks(self.ground) if len(on_road) else []:
            on = np.flatnonzero([crosswalk.gap_m(point) < _BESIDE_M for point in on_road])
            if len(on):
                way = on_road[on[-1]] - on_road[on[0]]
                if (ahead := crosswalk.leading(way)).direction @ way > _OVER_M:
                    met.append((on[0], ahead))
        return min(met, key=lambda pair: pair[0])[1] if met else None
