"""Compiled passes over chosen rows of a table, which NumPy could only make by copying them."""

import numpy as np

from cbir_nav import jit

compiled = jit.compiled(fastmath={"reassoc", "contract", "nsz"})


@compiled
def squared_distances(vectors: np.ndarray, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Squared Euclidean distances from a float32 query to rows of float32 or 8-bit vectors."""
    distances = np.empty(len(rows), np.float32)
    for i, row in enumerate(rows):
        total = np.float32(0)
        for j in range(len(query)):
            gap = np.float32(vectors[row, j]) - query[j]
            total += gap * gap
        distances[i] = total
    return distances


def nearest(distances: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` least distances, in ascending order of position."""
    if count >= len(distances):
        return np.arange(len(distances))
    return np.sort(np.argpartition(distances, count)[:count])


def best(distances: np.ndarray, count: int) -> np.ndarray:
    """The positions of up to `count` finite distances, the least first."""
    kept = nearest(distances, count)
    kept = kept[np.isfinite(distances[kept])]
    return kept[np.argsort(distances[kept], kind="stable")]


def spread(distances: np.ndarray, kept: np.ndarray, count: int) -> np.ndarray:
    """A shortlist's distances at their positions among `count`, and infinity elsewhere."""
    result = np.full(count, np.inf, np.float32)
    result[kept] = distances
    return result
