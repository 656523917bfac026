"""What the map knows of this place, whatever it looks like: walls, stairs and walked footway."""

import math

import cv2
import numpy as np

from cbir_nav.geometry.ground import Mount
from cbir_nav.geometry.surface import Surface
from cbir_nav.motion.estimator import CameraMotion
from cbir_nav.segmentation.polar_grid import PolarGrid
from cbir_nav.segmentation.steps import STAIRS_DOWN, STAIRS_UP, UPRIGHT, Marks
from cbir_nav.store.surroundings import Surroundings

_MAX_SIGMA_M = 0.5
_CELL_M = 0.4
# A wall has points in each band. A parked car, which may have left, or a treetop has not.
_WALL_BANDS_M = (0.4, 1.5, 2.3, 5.0)
_STAIRS_RADIUS_M = 0.5
_STOREY_M = 2.5
_DRIFT_PER_M, _DRIFT_M_S = 0.05, 0.03
_RANGE_ERROR = 0.02
_UNDERFOOT_M = 0.5
_LANE_CELL_M, _LANE_REACH_M = 0.05, 12.0


class WalkedLane:
    """The footway along the map's walked paths. Between poses it is carried on, and narrows."""

    def __init__(self) -> None:
        self._centres, self._radii_m, self._error_m = np.empty((0, 3)), np.empty(0), math.inf

    def update(self, surroundings: Surroundings | None, motion: CameraMotion) -> None:
        if surroundings is not None and surroundings.sigma_m <= _MAX_SIGMA_M:
            discs, mount = surroundings.walked, motion.tilt.mount
            ground_from_map = mount.ground_from_camera @ surroundings.map_from_camera.inverse()
            centres = ground_from_map.apply(discs[:, :3])
            # A path is at the height of its camera. One on a bridge says nothing of the road below.
            level = np.abs(centres[:, 2] - mount.height_m) < _STOREY_M
            self._centres, self._radii_m = centres[level], discs[level, 3]
            self._error_m = surroundings.sigma_m
        elif self._error_m <= _MAX_SIGMA_M:
            step = motion.step.ground_from_last
            self._centres = step.apply(self._centres)
            self._error_m += _DRIFT_PER_M * math.hypot(*step.translation)
            self._error_m += motion.elapsed_s * (_DRIFT_M_S if motion.step.measured else 1.0)
        if self._error_m > _MAX_SIGMA_M:
            self._centres, self._radii_m = np.empty((0, 3)), np.empty(0)

    @property
    def underfoot(self) -> Surface:
        """`FOOTWAY` or `ROAD` if the camera is over a walked path."""
        ranges_m = np.hypot(*self._centres[:, :2].T)
        if not (ranges_m < np.maximum(self._radii_m, _UNDERFOOT_M)).any():
            return Surface.UNSEEN
        return Surface.FOOTWAY if self._radii_m[ranges_m.argmin()] else Surface.ROAD

    def over(self, grid: PolarGrid) -> np.ndarray | None:
        """Which samples (bearings, rings) are footway for all the pose's error; None if none."""
        ranges_m = np.hypot(*self._centres[:, :2].T)
        radii_m = self._radii_m - np.hypot(self._error_m, _RANGE_ERROR * ranges_m)
        near = (radii_m > _LANE_CELL_M) & (ranges_m < _LANE_REACH_M)
        if not near.any():
            return None
        half = round(_LANE_REACH_M / _LANE_CELL_M)
        lane = np.zeros((2 * half + 1,) * 2, np.uint8)
        discs = np.column_stack([self._centres[near, :2], radii_m[near]]) / _LANE_CELL_M
        for x, y, radius in np.rint(discs).astype(int).tolist():
            cv2.circle(lane, (x + half, y + half), radius, 1, cv2.FILLED)
        cells = grid.points / np.float32(_LANE_CELL_M) + np.float32(half)
        return cv2.remap(lane, cells, None, cv2.INTER_NEAREST).view(bool)


def mapped_marks(surroundings: Surroundings, mount: Mount, max_range_m: float) -> Marks:
    """Marks in the ground frame. A pose too loose to place them gives none."""
    if surroundings.sigma_m > _MAX_SIGMA_M:
        return Marks.none()
    ground_from_map = mount.ground_from_camera @ surroundings.map_from_camera.inverse()
    marks = _walls(ground_from_map.apply(surroundings.points), max_range_m)
    for landmark in surroundings.landmarks:
        x, y, z = ground_from_map.apply(landmark.position)
        placed = landmark.aligned and landmark.sigma_m < _MAX_SIGMA_M
        if landmark.kind == "stairs" and placed and abs(z) < _STOREY_M:
            angles = np.arctan2(-y, -x) + np.linspace(-np.pi / 2, np.pi / 2, 32)  # The near rim.
            rim = _STAIRS_RADIUS_M * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
            # A tag on the top edge is level with the path: the worse case is the one to announce.
            kind = STAIRS_UP if z > 0.1 else STAIRS_DOWN
            marks += Marks(rim + np.array([x, y, 0]), np.full(32, 0.06), np.full(32, kind))
    return marks


def _walls(points: np.ndarray, max_range_m: float) -> Marks:
    x, y, z = points.T
    usable = (x * x + y * y < max_range_m**2) & (z >= _WALL_BANDS_M[0]) & (z < _WALL_BANDS_M[-1])
    xy, bands = points[usable, :2], np.digitize(z[usable], _WALL_BANDS_M) - 1
    cells, cell_of = np.unique(np.floor(xy / _CELL_M) @ (1, 1e4), return_inverse=True)
    occupied = np.zeros((len(cells), len(_WALL_BANDS_M) - 1), bool)
    occupied[cell_of, bands] = True
    sums = np.column_stack([np.bincount(cell_of, axis, len(cells)) for axis in xy.T])
    centres = (sums / np.bincount(cell_of, minlength=len(cells))[:, None])[occupied.all(1)]
    count = len(centres)
    return Marks(
        np.pad(centres, ((0, 0), (0, 1))), np.full(count, _CELL_M / 2), np.full(count, UPRIGHT)
    )
