"""Choosing points that are spread over a picture."""

import math

import numpy as np

from cbir_nav.features.narrow import packed
from cbir_nav.jit import compiled

_SPREAD_CELLS = 48


def first_in_each_cell(pixels: np.ndarray, side: float | np.ndarray) -> np.ndarray:
    """The rows of pixels (n, 2), in order, that are the first in their cell of a grid."""
    return np.sort(np.unique((pixels // side) @ (1, 1 << 16), return_index=True)[1])


def spread_order(pixels: np.ndarray, strengths: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An order (n,) for keypoints (n, 2): strongest first, penalizing crowded neighbourhoods."""
    side = math.sqrt(shape[0] * shape[1] / _SPREAD_CELLS)
    cells = (pixels.T / side).astype(np.int32, order="C")
    return _spread(cells, strengths.astype(np.float32))


@compiled
def _spread(cells: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Weaken each keypoint in place, by how many in its cell (2, n) are stronger, and sort."""
    before = np.zeros((64, 64), np.int32)
    for i in _descending(strengths):
        column, row = cells[0, i] & 63, cells[1, i] & 63
        strengths[i] /= np.float32((4 + before[row, column]) ** 2)
        before[row, column] += 1
    return _descending(strengths)


@compiled
def _descending(values: np.ndarray) -> np.ndarray:
    """An order for positive float32, to within a hundredth: a counting sort of their top bits."""
    order = np.empty(len(values), np.int64)
    tops = np.empty(len(values), np.int32)
    least, most = 0xFFFF, 0
    for i in range(len(values)):
        tops[i] = packed(values[i])
        least, most = min(least, tops[i]), max(most, tops[i])
    starts = np.zeros(max(most - least, 0) + 2, np.uint32)
    for i in range(len(values)):
        starts[np.uintp(most - tops[i] + 1)] += 1
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]
    for i in range(len(values)):
        rank = np.uintp(most - tops[i])
        order[starts[rank]] = i
        starts[rank] += 1
    return order
