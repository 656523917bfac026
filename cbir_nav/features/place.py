"""DINOv2's global descriptor of a place, which changes little with the light.

A description has two parts. The embedding ignores left and right, so it finds candidates from
either side of a path. The grid keeps the layout, which is what is left of a place at night; it is
compared at several sideways shifts.
"""

import cv2
import numpy as np

from cbir_nav.networks.dinov2 import WIDTH, Dinov2

INPUT_SIZE = (224, 140)
ROWS, COLUMNS, CELL_SIZE = 5, 8, 128
_BAND_SIZE = 64
EMBEDDING_SIZE = WIDTH + ROWS * _BAND_SIZE

_EMBEDDING_STEPS, _CELL_STEPS = 400, 256  # Of a byte, to the unit: few values then clip.
_MAX_SHIFT = 3
_GRID_SHARE = 0.7


class PlaceEmbedder:
    """Describes BGR or grey pictures of any size."""

    def __init__(self, *, threads: int | None = None) -> None:
        self._network = Dinov2(INPUT_SIZE, int8=True, threads=threads)

    def describe(self, image: np.ndarray) -> np.ndarray:
        """The embedding and then the grid, as signed bytes, for `place_distances`."""
        token, patches = self._network.features(image)
        cells = _unit(patches).reshape(ROWS, 2, COLUMNS, 2, WIDTH).mean(axis=(1, 3))
        # The channels have no order, so this is a random projection that needs no stored matrix.
        cells = cv2.dct(cells.reshape(-1, WIDTH), flags=cv2.DCT_ROWS)[:, 1 : 1 + CELL_SIZE]
        cells = cells.reshape(ROWS, COLUMNS, CELL_SIZE)
        bands = _unit(cells[..., :_BAND_SIZE]).mean(axis=1)
        embedding = _unit(np.append(_unit(token), _unit(bands.ravel())))
        # What all cells share is mostly the light.
        grid = _unit(cells - 0.8 * cells.mean(axis=(0, 1)))
        values = np.append(embedding * _EMBEDDING_STEPS, grid * _CELL_STEPS)
        return values.round().clip(-127, 127).astype(np.int8)


def embedding_of(descriptions: np.ndarray) -> np.ndarray:
    """The unit vector of one description, or of each in a stack."""
    return _unit(descriptions[..., :EMBEDDING_SIZE].astype(np.float32))


def place_distances(query: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """From one description to each of a stack: 0 for the same picture, near 1 if unrelated."""
    seen, known = _grid_of(query), _grid_of(candidates)
    # By candidate, its column and the query's column.
    columns = (known @ seen.transpose(0, 2, 1)).mean(axis=1)
    # A column that a shift leaves unpaired counts a quarter, so that less overlap must fit better.
    layouts = [
        columns.trace(shift, axis1=1, axis2=2) / (COLUMNS - 0.75 * abs(shift))
        for shift in range(-_MAX_SHIFT, _MAX_SHIFT + 1)
    ]
    contents = embedding_of(candidates) @ embedding_of(query)
    return np.maximum(1 - _GRID_SHARE * np.max(layouts, axis=0) - (1 - _GRID_SHARE) * contents, 0)


def _grid_of(descriptions: np.ndarray) -> np.ndarray:
    cells = descriptions[..., EMBEDDING_SIZE:].astype(np.float32)
    return _unit(cells.reshape(*cells.shape[:-1], ROWS, COLUMNS, CELL_SIZE))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]
