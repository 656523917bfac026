"""Moving a submap's ground with its pictures."""

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.mapping.similarity import Similarity
from cbir_nav.store.ground_tiles import CELL_M, TILE_CELLS, TILE_M, blank_tile, keys_between, mosaic
from cbir_nav.store.map import Map
from cbir_nav.store.map_writer import MapWriter


def move_ground(
    earlier: Map, writer: MapWriter, submap: int, moved: Similarity, cameras: np.ndarray
) -> None:
    """Transform it. Cells have no height, so each tile takes that of the nearest of `cameras`."""
    tiles = {key: earlier.ground_tile(n, key) for n, key in earlier.ground_keys() if n == submap}
    before, after = cameras, moved.apply(cameras)
    trees, keys = (KDTree(before[:, :2]), KDTree(after[:, :2])), set()
    for key in tiles:
        writer.set_ground_tile(submap, key, blank_tile(key).cells)
        middle = (np.array(key) + 0.5) * TILE_M
        place = moved.apply(np.append(middle, before[trees[0].query(middle)[1], 2]))
        keys.update(keys_between(place - moved.scale * TILE_M, place + moved.scale * TILE_M))
    indices = np.indices((TILE_CELLS, TILE_CELLS))[::-1].reshape(2, -1).T
    for key in sorted(keys):
        places = blank_tile(key).centres(indices)
        heights = np.full(len(places), after[trees[1].query(places.mean(0))[1], 2])
        sources = moved.inverse().apply(np.column_stack([places, heights]))[:, :2]
        corner = np.floor(sources.min(0) / CELL_M).astype(int)
        shape = np.ceil(sources.max(0) / CELL_M).astype(int) - corner + 1
        cells = mosaic(tiles, tuple(corner), tuple(shape[::-1])).at(sources)
        writer.set_ground_tile(submap, key, cells.reshape(TILE_CELLS, TILE_CELLS))
