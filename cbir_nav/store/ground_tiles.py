"""How a map holds its ground: square tiles of cells, kept only where something was seen.

A cell is one byte. Its low four bits are a `Surface`, and the high four say how well it was seen.
Each submap has tiles of its own, since it can be moved without the others.
"""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from cbir_nav.geometry.surface import Surface, SurfaceGrid
from cbir_nav.store.checksums import checked, with_checksum

CELL_M, TILE_CELLS = 0.1, 128
TILE_M = CELL_M * TILE_CELLS
SURFACE_BITS = 0x0F
GLIMPSED, SEEN, SEEN_WELL, WALKED = 0x00, 0x10, 0x20, 0x40
"""How well a cell is known: its high four bits."""

Key = tuple[int, int]
"""A tile's column and row. Tile (0, 0) has its outer corner at the map's origin."""

_BY_CAUTION = np.array(
    [
        Surface.UNSEEN,
        Surface.FOOTWAY,
        Surface.TERRAIN,
        Surface.CROSSWALK,
        Surface.ROAD,
        Surface.OBSTACLE,
    ],
    np.uint8,
)
_CAUTION = np.zeros(256, np.uint8)
_CAUTION[_BY_CAUTION] = range(len(_BY_CAUTION))


def is_carriageway(cells: np.ndarray) -> np.ndarray:
    surfaces = cells & SURFACE_BITS
    return (surfaces == Surface.ROAD) | (surfaces == Surface.CROSSWALK)


def more_cautious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two surfaces for each cell, the one that allows less. Unseen yields to any other."""
    return np.where(_CAUTION.take(first) >= _CAUTION.take(second), first, second)


def areas_m2(tiles: Iterable[np.ndarray]) -> dict[str, float]:
    """The area of each surface that the tiles have, by its name."""
    counts = np.zeros(SURFACE_BITS + 1, int)
    for cells in tiles:
        counts += np.bincount(cells.ravel() & SURFACE_BITS, minlength=len(counts))
    seen = (surface for surface in Surface if surface and counts[surface])
    return {surface.name.lower(): round(int(counts[surface]) * CELL_M**2, 2) for surface in seen}


def blank(corner: Key, shape: tuple[int, ...]) -> SurfaceGrid:
    """An unseen grid whose first cell has that column and row among the map's cells."""
    origin = corner[0] * CELL_M, corner[1] * CELL_M
    return SurfaceGrid(CELL_M, origin, np.zeros(shape, np.uint8))


def blank_tile(key: Key) -> SurfaceGrid:
    return blank((key[0] * TILE_CELLS, key[1] * TILE_CELLS), (TILE_CELLS, TILE_CELLS))


def keys_between(low: np.ndarray, high: np.ndarray) -> list[Key]:
    """The tiles that a rectangle touches, given its corners in metres."""
    (x0, y0), (x1, y1) = np.floor(np.array([low[:2], high[:2]]) / TILE_M).astype(int).tolist()
    return list(itertools.product(range(x0, x1 + 1), range(y0, y1 + 1)))


def overlaps(
    corner: Key, shape: tuple[int, ...]
) -> Iterator[tuple[Key, tuple[slice, ...], tuple[slice, ...]]]:
    """Each tile under a `blank` grid, with the part of the grid and of the tile that coincide."""

    def spans(start: int, count: int) -> Iterator[tuple[int, slice, slice]]:
        for tile in range(start // TILE_CELLS, (start + count - 1) // TILE_CELLS + 1):
            edge = tile * TILE_CELLS
            low, high = max(start, edge), min(start + count, edge + TILE_CELLS)
            yield tile, slice(low - start, high - start), slice(low - edge, high - edge)

    for column, row in itertools.product(spans(corner[0], shape[1]), spans(corner[1], shape[0])):
        yield (column[0], row[0]), (row[1], column[1]), (row[2], column[2])


def mosaic(tiles: Mapping[Key, np.ndarray], corner: Key, shape: tuple[int, ...]) -> SurfaceGrid:
    """A `blank` grid, filled from those tiles that there are."""
    grid = blank(corner, shape)
    for key, in_grid, in_tile in overlaps(corner, shape):
        if key in tiles:
            grid.cells[in_grid] = tiles[key][in_tile]
    return grid


def tile_to_bytes(submap: int, key: Key, cells: np.ndarray) -> bytes:
    """The checksum covers the tile's place too, so that damage cannot move a footway."""
    return with_checksum(_place(submap, key) + zlib.compress(cells.astype(np.uint8).tobytes(), 9))


def tile_from_bytes(submap: int, key: Key, stored: bytes) -> np.ndarray:
    data, place = checked(stored), _place(submap, key)
    if not data.startswith(place):
        raise ValueError("a tile of ground is out of place")
    try:
        cells = zlib.decompressobj().decompress(data[len(place) :], TILE_CELLS**2)
    except zlib.error as error:
        raise ValueError(error) from error
    return np.frombuffer(cells, np.uint8).reshape(TILE_CELLS, TILE_CELLS)


def _place(submap: int, key: Key) -> bytes:
    return np.array([submap, *key]).astype("<i4").tobytes()
