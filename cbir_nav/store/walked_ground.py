"""What a map knows of the ground under its walked paths: which of it is footway, and how wide."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from cbir_nav.geometry.lines import parts_near
from cbir_nav.geometry.surface import Surface
from cbir_nav.store.ground_tiles import is_carriageway
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import WalkPath

_SPACING_M, _WIDEST_M = 0.25, 1.0
_BEFORE_CROSSING = 4  # Discs. Ranges are less sure than bearings, so a kerb ahead gets a margin.


def walked_discs(
    place: Map, paths: Sequence[WalkPath], centre: np.ndarray, reach_m: float
) -> np.ndarray:
    """x, y, z and a radius (n, 4), all along the walked paths near a point.

    The radius is of the footway there, by the map's ground: that tells a walk
    along a street from one across it. It is 0 in and near a crossing. Paths that were only drawn,
    and those over ground that the map lacks, give no discs.
    """
    lines = (parts_near(path.points, centre, reach_m, _SPACING_M) for path in paths if path.aligned)
    points = np.vstack([np.empty((0, 3)), *itertools.chain(*lines)])
    if not len(points):
        return np.empty((0, 4), np.float32)
    ground = place.ground(centre, reach_m + 2 * _WIDEST_M)
    footway = np.uint8(ground.cells == Surface.FOOTWAY)
    widths = cv2.distanceTransform(footway, cv2.DIST_L2, cv2.DIST_MASK_5)
    column, row = np.rint(ground.indices(points)).astype(int).T
    radii_m = np.minimum((widths[row, column] - 0.5) * ground.cell_m, _WIDEST_M)
    crossing = is_carriageway(ground.cells[row, column])
    if crossing.any():
        gaps_m = np.linalg.norm(points[:, None] - points[crossing], axis=2).min(1)
        crossing = gaps_m < _BEFORE_CROSSING * _SPACING_M
    discs = np.column_stack([points, np.where(crossing, 0, radii_m)])
    return discs[crossing | (radii_m > 0)].astype(np.float32)
