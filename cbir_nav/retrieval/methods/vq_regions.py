"""Forward compression region by region, with tree codebooks pruned to what the query needs."""

from collections.abc import Sequence

import numpy as np

from cbir_nav.features.quantizer import train_tree
from cbir_nav.retrieval.methods.base import Tables, stack
from cbir_nav.retrieval.methods.vq import (
    NEVER,
    STEPS,
    WIDTH,
    Blocks,
    Vq,
    blocks_of,
    counts_of,
    packed,
)

GRID = 3


class VqRegions(Vq):
    codewords = 8
    threshold = 400
    """A region gets the fewest codewords that encode the query itself with this squared error."""

    def describe(self, image: np.ndarray) -> np.ndarray:
        return np.stack([self._packed_tree(vectors) for vectors in self._regions(image)])

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        return {"vectors": stack(descriptions)}

    def query(self, image: np.ndarray) -> Blocks:
        regions = self._regions(image)
        trees = (train_tree(vectors, self.codewords) for vectors in regions)
        sizes = [tree.size_for(self.threshold * STEPS**2) for tree in trees]
        return blocks_of(regions, np.ones(regions.shape[:2]), sizes)

    def _candidates(self, tables: Tables, query: Blocks, rows: np.ndarray) -> np.ndarray:
        """Every row, since this method's approximate query is cheap enough for all."""
        return np.arange(len(rows))

    def _glance(self, query: Blocks) -> Blocks:
        """A cheap approximation of the query: each region's mean, against the trees' roots."""
        means = np.einsum("rjn,rn->rj", query.vectors, query.shares) * len(query.sizes)
        return blocks_of(means[:, None], np.ones((len(means), 1)), np.ones(len(means)))

    def _regions(self, image: np.ndarray) -> np.ndarray:
        vectors = self._block_vectors(image)
        side = len(vectors) // GRID
        tiles = vectors[: GRID * side, : GRID * side].reshape(GRID, side, GRID, side, WIDTH)
        return tiles.swapaxes(1, 2).reshape(GRID * GRID, -1, WIDTH)

    def _packed_tree(self, vectors: np.ndarray) -> np.ndarray:
        tree = train_tree(vectors, self.codewords)
        is_leaf = tree.split_at == self.codewords
        counts = np.zeros(len(tree.nodes))
        counts[is_leaf] = counts_of(vectors, tree.nodes[is_leaf])
        return packed(tree.nodes, np.where(is_leaf, NEVER, tree.split_at), counts)
