"""Re-ranking by diffusion: a picture is like the query if a chain of like pictures joins them."""

import numpy as np
from scipy import sparse

from cbir_nav.retrieval.methods.base import Tables

NEIGHBOURS = 15
MIN_PICTURES = 4 * NEIGHBOURS
"""In a smaller collection nearly every picture is a neighbour of every other."""
SEEDS = 5
STEPS, CARRIED = 12, 0.9
ONE_SIDED = 0.05
"""The weight of a link between neighbours that are not mutual, which is often wrong."""
FLOOR = 1e-3
"""Support under this counts for nothing."""


def link(rows: np.ndarray, distances: np.ndarray) -> dict[str, np.ndarray]:
    """Tables of a graph, from each picture's candidate neighbours: both are (pictures, n)."""
    best = np.argsort(distances, axis=1)[:, :NEIGHBOURS]
    rows, distances = (np.take_along_axis(table, best, axis=1) for table in (rows, distances))
    # Each picture has its own scale, as some kinds vary far more than others.
    scale = distances.mean(axis=1) + 1e-3
    weights = np.exp(-np.minimum(4 * distances**2 / (scale[:, None] * scale[rows]), 30))
    starts = NEIGHBOURS * np.arange(len(rows) + 1)
    graph = sparse.csr_array((weights.ravel(), rows.ravel(), starts), (len(rows), len(rows)))
    graph = (graph * graph.T).sqrt() + ONE_SIDED * (graph + graph.T)
    evenly = graph.sum(axis=1) ** -0.5
    graph = sparse.csr_array(graph * evenly[:, None] * evenly[None], dtype=np.float32)
    return {"links": graph.data, "linked": graph.indices, "link_starts": graph.indptr}


def diffuse(tables: Tables, seeds: np.ndarray) -> np.ndarray:
    """Each picture's score (pictures,) after diffusion from the rows `seeds`."""
    count = len(tables["link_starts"]) - 1
    parts = tables["links"], tables["linked"], tables["link_starts"]
    graph = sparse.csr_array(parts, (count, count))
    support = np.zeros(count, np.float32)
    for _ in range(STEPS):
        support = CARRIED * (graph @ support)
        support[seeds] += 1
    return support
