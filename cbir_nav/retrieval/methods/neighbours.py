"""The nearest of many 128-byte descriptors, among those of the pictures that a search allows."""

import numpy as np

from cbir_nav.features.quantizer import squared_distances, train_tree
from cbir_nav.retrieval.methods.base import Tables
from cbir_nav.retrieval.scans import compiled

_WHOLE_SCAN = 100_000
"""Up to this many descriptors stay in one cell, so that a small collection is searched exactly."""
_CELL_SIZE = 2000
_BATCH = 4096
_BLOCK = 192
_FAR = 1 << 19  # The most that two RootSIFT descriptors can differ.


def sort_into_cells(descriptors: np.ndarray, owners: np.ndarray) -> dict[str, np.ndarray]:
    """Tables of the descriptors and their pictures' rows, grouped round centres."""
    centres, cells = np.zeros((1, 128), np.float32), np.zeros(len(descriptors), int)
    if len(descriptors) > _WHOLE_SCAN:
        count = len(descriptors) // _CELL_SIZE
        sample = np.random.default_rng(0).choice(descriptors, 50 * count, replace=False)
        centres = train_tree(sample, count).pruned(count)
        batches = np.split(descriptors, range(_BATCH, len(descriptors), _BATCH))
        cells = np.concatenate([_cell_ranks(batch, centres).argmin(axis=1) for batch in batches])
    order = np.argsort(cells, kind="stable")
    starts = np.searchsorted(cells[order], np.arange(len(centres) + 1))
    return {
        "descriptors": descriptors[order],
        "owners": owners[order],
        "centres": centres,
        "starts": starts,
    }


def nearest_descriptors(
    tables: Tables, queries: np.ndarray, allowed: np.ndarray, count: int, probes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The owners (or -1) and distances of each query's nearest, in `probes` cells."""
    # The fewer pictures a filter leaves, the more cells it takes to meet as many descriptors.
    cell_count = len(tables["centres"])
    probes = min(round(probes / allowed.mean()), cell_count)
    cells = np.argpartition(_cell_ranks(queries, tables["centres"]), probes - 1)[:, :probes]
    owners, squares = _scan(
        tables["descriptors"],
        tables["owners"],
        tables["starts"],
        np.ascontiguousarray(queries),
        np.ascontiguousarray(cells),
        allowed,
        count,
    )
    return owners, np.sqrt(squares)


def _cell_ranks(descriptors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return squared_distances(descriptors.astype(np.float32), centres)


@compiled
def _scan(
    descriptors: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    queries: np.ndarray,
    cells: np.ndarray,
    allowed: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    found = np.full((len(queries), count), -1, np.int32)
    least = np.full((len(queries), count), _FAR, np.int32)
    # Cell by cell and a block at a time, so that descriptors come from memory only once.
    order = np.argsort(cells.ravel())
    firsts = np.searchsorted(cells.ravel()[order], np.arange(len(starts)))
    for cell in range(len(starts) - 1):
        for start in range(starts[cell], starts[cell + 1], _BLOCK):
            block = slice(start, min(start + _BLOCK, starts[cell + 1]))
            for probe in order[firsts[cell] : firsts[cell + 1]]:
                i = probe // cells.shape[1]
                _keep_nearest(
                    descriptors[block], owners[block], allowed, queries[i], found[i], least[i]
                )
    return found, least


@compiled
def _keep_nearest(
    descriptors: np.ndarray,
    owners: np.ndarray,
    allowed: np.ndarray,
    query: np.ndarray,
    found: np.ndarray,
    least: np.ndarray,
) -> None:
    for k in range(len(descriptors)):
        total = np.int32(0)
        for j in range(128):  # A constant, so that the loop is unrolled.
            gap = np.int16(np.int16(descriptors[k, j]) - np.int16(query[j]))
            total = np.int32(total + np.int32(gap) * np.int32(gap))
        if total < least[-1] and allowed[owners[k]]:
            place = len(least) - 1
            while place > 0 and total < least[place - 1]:
                least[place], found[place] = least[place - 1], found[place - 1]
                place -= 1
            least[place], found[place] = total, owners[k]
