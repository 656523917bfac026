"""What the map knows to stand here, whatever the picture looks like: walls and tagged stairs."""

import numpy as np

from cbir_nav.geometry.ground import Mount
from cbir_nav.segmentation.steps import PLAIN, STAIRS_DOWN, STAIRS_UP, Marks
from cbir_nav.store.surroundings import Surroundings

_MAX_SIGMA_M = 0.5
_CELL_M = 0.4
# A wall has points in each band. A parked car, which may have left, or a treetop has not.
_WALL_BANDS_M = (0.4, 1.5, 2.3, 5.0)
_STAIRS_RADIUS_M = 0.5
_STOREY_M = 2.5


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
    bands = np.digitize(points[:, 2], _WALL_BANDS_M) - 1
    near = np.hypot(points[:, 0], points[:, 1]) < max_range_m
    usable = near & (bands >= 0) & (bands < len(_WALL_BANDS_M) - 1)
    xy, bands = points[usable, :2], bands[usable]
    cells, cell_of = np.unique(np.floor(xy / _CELL_M) @ (1, 1e4), return_inverse=True)
    occupied = np.zeros((len(cells), len(_WALL_BANDS_M) - 1), bool)
    occupied[cell_of, bands] = True
    sums = np.column_stack([np.bincount(cell_of, axis, len(cells)) for axis in xy.T])
    centres = (sums / np.bincount(cell_of, minlength=len(cells))[:, None])[occupied.all(1)]
    count = len(centres)
    return Marks(
        np.pad(centres, ((0, 0), (0, 1))), np.full(count, _CELL_M / 2), np.full(count, PLAIN)
    )
