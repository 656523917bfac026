"""What a cell of ground is to someone who would move over it, and grids of such cells."""

from __future__ import annotations

import enum
from dataclasses import dataclass

import cv2
import numpy as np

from cbir_nav.geometry.pose import Pose


class Surface(enum.IntEnum):
    """Maps store these numbers, so none may change."""

    UNSEEN = 0
    FOOTWAY = 1
    TERRAIN = 2
    """Passable, but dearer than a footway: a lawn, or gravel."""
    ROAD = 3
    """Or any other flat ground that is barred."""
    CROSSWALK = 4
    OBSTACLE = 5
    """The foot of something that stands, or the edge of a step."""
    MOVER = 6
    """The foot of a person or a vehicle."""


@dataclass(frozen=True, eq=False)
class SurfaceGrid:
    """Square cells on a level plane, each a `Surface`."""

    cell_m: float
    origin: tuple[float, float]
    """x, y of the outer corner of `cells[0, 0]`."""
    cells: np.ndarray
    """uint8. Rows run along y and columns along x."""

    def indices(self, points: np.ndarray) -> np.ndarray:
        """The fractional column and row (..., 2) of points; whole at a cell's centre."""
        return (np.asarray(points)[..., :2] - self.origin) / self.cell_m - 0.5

    def centres(self, indices: np.ndarray) -> np.ndarray:
        """The inverse of `indices`."""
        return (np.asarray(indices) + 0.5) * self.cell_m + self.origin

    def distances(self, point: np.ndarray) -> np.ndarray:
        """From each cell's centre to a point, in metres, as float32."""
        x, y = (
            np.float32((np.arange(count) - index) * self.cell_m) ** 2
            for count, index in zip(self.cells.shape[::-1], self.indices(point), strict=True)
        )
        return np.sqrt(np.add.outer(y, x))

    def at(self, points: np.ndarray) -> np.ndarray:
        """The surfaces under points (..., 2); unseen outside the grid."""
        column, row = np.moveaxis(np.rint(self.indices(points)).astype(int), -1, 0)
        rows, columns = self.cells.shape
        inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        return self.cells[row * inside, column * inside] * inside

    def onto(self, other: SurfaceGrid, other_from_own: Pose) -> np.ndarray:
        """These cells where those of `other` lie, given the level pose between the two frames."""
        corners = other.centres(np.array([[0, 0], [1, 0], [0, 1]]))
        start, *steps = self.indices(other_from_own.inverse().apply(np.c_[corners, np.zeros(3)]))
        own_from_other = np.column_stack([*(steps - start), start])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.cells, own_from_other, other.cells.shape[::-1], flags=flags)


def carriageway(cells: np.ndarray) -> np.ndarray:
    """Which of the surfaces are road or crosswalk."""
    return (cells == Surface.ROAD) | (cells == Surface.CROSSWALK)


def grown(mask: np.ndarray, cells: float) -> np.ndarray:
    """A boolean mask, wider by so many cells on every side."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(cells) + 1,) * 2)
    return cv2.dilate(mask.view(np.uint8), disc).view(bool)
