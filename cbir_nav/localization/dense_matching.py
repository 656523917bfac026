"""Looking for a mapped picture's points in every cell of a frame, by the dense descriptor.

Their descriptors are made from the picture's thumbnail when they are needed, so a map stores none.
"""

import functools
import math

import numpy as np

from cbir_nav.features.spreading import first_in_each_cell
from cbir_nav.geometry.camera import Camera
from cbir_nav.jit import compiled
from cbir_nav.localization.correspondences import Correspondences
from cbir_nav.networks.descriptors import SHARPNESS, DenseDescriptor
from cbir_nav.sources.images import decode_image
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import MapPoints

_POINTS, _KEPT_PICTURES = 300, 100
_SIGMA_CELLS = 0.3
_ZOOM_STEP, _MOST_ZOOM_STEPS = 1.2, 2

_network = functools.cache(DenseDescriptor)


class DenseField:
    """A frame's descriptors. `camera` is of `grey`."""

    def __init__(self, grey: np.ndarray, camera: Camera) -> None:
        self.cells, self.camera = _network().describe(grey), camera
        self.cell_px = np.divide(camera.size, self.cells.shape[1::-1])


class DenseMatcher:
    def __init__(self, map_: Map) -> None:
        self._map = map_
        self._described = functools.lru_cache(_KEPT_PICTURES)(self._describe)

    def match(self, field: DenseField, picture_id: int) -> tuple[Correspondences, np.ndarray]:
        """Each point's best place in the frame, and by how much that beats the next best (n,)."""
        known = self._map.picture(picture_id).camera
        steps = round(math.log(_narrowness(field.camera) / _narrowness(known), _ZOOM_STEP))
        steps = min(max(steps, -2 * _MOST_ZOOM_STEPS), _MOST_ZOOM_STEPS)
        points, descriptors = self._described(picture_id, steps)
        rows, columns, width = field.cells.shape
        cosines = descriptors @ field.cells.reshape(-1, width).T
        cells, margins = _peaks(cosines.reshape(-1, rows, columns), cosines.argmax(1))
        pixels = ((cells + 0.5) * field.cell_px - 0.5).astype(np.float32)
        sigmas = np.full(len(points), _SIGMA_CELLS * field.cell_px[0], np.float32)
        return Correspondences(pixels, sigmas, points), margins

    def _describe(self, picture_id: int, zoom_steps: int) -> tuple[MapPoints, np.ndarray]:
        """Of the picture's best points, no two of them from the same spot."""
        picture, points = self._map.picture(picture_id), self._map.points(picture_id)
        thumbnail = decode_image(self._map.thumbnail(picture_id), grey=True)
        cells = _network().describe(thumbnail, _ZOOM_STEP**zoom_steps)
        size = np.array(cells.shape[1::-1])
        pixels = picture.camera.project(picture.map_from_camera.inverse().apply(points.positions))
        at = (pixels + 0.5) * size / picture.camera.size - 0.5
        rows = np.flatnonzero(((at >= 0) & (at < size - 1)).all(1))
        rows = rows[first_in_each_cell(at[rows] + 0.5, 1)][:_POINTS]
        corners = np.floor(at[rows]).astype(int)[:, None] + [(0, 0), (1, 0), (0, 1), (1, 1)]
        shares = (1 - np.abs(corners - at[rows, None])).prod(2, keepdims=True)
        descriptors = (cells[corners[..., 1], corners[..., 0]] * shares).sum(1, dtype=np.float32)
        return points[rows], descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)


def _narrowness(camera: Camera) -> float:
    """In proportion to the focal length that the picture has as the network takes it."""
    return camera.focal / math.sqrt(camera.width * camera.height)


@compiled(fastmath=True, ahead="(float32[:, :, ::1], int64[::1])")
def _peaks(cosines: np.ndarray, best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The x and y (n, 2) of each best cell, to a fraction, and its margin over all but its own."""
    count, rows, columns = cosines.shape
    cells, margins = np.zeros((count, 2)), np.empty(count)
    for i in range(count):
        row, column = divmod(best[i], columns)
        top, total = cosines[i, row, column], 0.0
        for y in range(max(row - 2, 0), min(row + 3, rows)):
            for x in range(max(column - 2, 0), min(column + 3, columns)):
                weight = math.exp(SHARPNESS * (cosines[i, y, x] - top))
                cells[i, 0] += weight * x
                cells[i, 1] += weight * y
                total += weight
                cosines[i, y, x] = 0
        cells[i] /= total
        # As integers, floats that are not negative keep their order, and the search is vectorized.
        bits, second = cosines[i].reshape(-1).view(np.int32), np.int32(0)
        for j in range(len(bits)):
            second = max(second, bits[j])
        margins[i] = top - np.array([second], np.int32).view(np.float32)[0]
    return cells, margins
