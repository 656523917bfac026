"""Forward compression: a picture is like the query if its codebook encodes the query well."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cbir_nav.features.colour import block_moments, to_luv
from cbir_nav.features.quantizer import squared_distances, train_codebook
from cbir_nav.retrieval.methods.base import Method, Tables, stack
from cbir_nav.retrieval.scans import compiled, nearest, spread

THUMBNAIL = 128
WIDTH = 8
"""Of a block's vector: the means of L, u and v, their deviations, x and y."""
STEPS = 16
"""Codewords are stored as 16-bit integers, with this many steps to a LUV unit."""
NEVER = 255
_ANCHORS = 256


@dataclass(frozen=True)
class Blocks:
    """A query: for each region, (WIDTH, n) vectors, their shares, and the codebook size to use."""

    vectors: np.ndarray
    shares: np.ndarray
    sizes: np.ndarray


class Vq(Method):
    """A description is (regions, codewords, WIDTH + 2).

    After each codeword come the number of the split that replaces it, and its count of blocks.
    """

    max_side = 384
    codewords: ClassVar[int] = 16
    deviation_weight: ClassVar[float] = 5
    position_weight: ClassVar[float] = 0

    def describe(self, image: np.ndarray) -> np.ndarray:
        vectors = self._block_vectors(image).reshape(-1, WIDTH)
        codebook = train_codebook(vectors, self.codewords)
        return packed(codebook, np.full(len(codebook), NEVER), counts_of(vectors, codebook))[None]

    def tabulate(self, descriptions: Sequence[np.ndarray], labels: Sequence[str]) -> Tables:
        """With each codebook's distance from some typical blocks, which stand in for any query."""
        vectors = stack(descriptions)
        codebooks = vectors[:, 0, :, :WIDTH]
        sample = codebooks[:: len(codebooks) // 2000 + 1].reshape(-1, WIDTH)
        anchors = train_codebook(sample, _ANCHORS)
        squares = (squared_distances(c.astype(np.float32), anchors).min(axis=0) for c in codebooks)
        gaps = (np.minimum(np.sqrt(square) / STEPS + 0.5, 255) for square in squares)
        table = np.fromiter(gaps, (np.uint8, _ANCHORS), len(vectors))
        return {"vectors": vectors, "anchors": anchors, "gaps": table}

    def query(self, image: np.ndarray) -> Blocks:
        vectors = self._block_vectors(image).reshape(1, -1, WIDTH)
        return blocks_of(vectors, np.ones(vectors.shape[:2]), [self.codewords])

    def query_from(self, description: np.ndarray) -> Blocks:
        leaves = np.count_nonzero(description[..., WIDTH] == NEVER, axis=1)
        return blocks_of(description[..., :WIDTH], description[..., -1], leaves)

    def distances(self, tables: Tables, query: Blocks, rows: np.ndarray) -> np.ndarray:
        kept = self._candidates(tables, query, rows)
        for summarise, usual in ((self._glance, 1000), (_sample, 20)):
            # Twice the results asked for, because the order near the cut is the least sure.
            size = self.shortlist_size(max(usual, 2 * self.settings.top))
            if len(kept) > size:
                kept = kept[nearest(_errors(tables, summarise(query), rows[kept]), size)]
        return spread(_errors(tables, query, rows[kept]), kept, len(rows))

    def _candidates(self, tables: Tables, query: Blocks, rows: np.ndarray) -> np.ndarray:
        """Positions in `rows` of the codebooks that best encode the anchors nearest the query."""
        size = self.shortlist_size(max(10_000, 2 * self.settings.top))
        if len(rows) <= size:
            return np.arange(len(rows))
        cells = squared_distances(query.vectors[0].T, tables["anchors"]).argmin(axis=1)
        shares = np.bincount(cells, query.shares[0], _ANCHORS).astype(np.float32)
        return nearest(_anchor_errors(tables["gaps"], shares, rows), size)

    def _glance(self, query: Blocks) -> Blocks:
        """A cheap approximation of the query, for shortlisting: its own codebook."""
        vectors = query.vectors[0].T
        if len(vectors) <= 32:
            return query
        codebook = train_codebook(vectors, 32)
        return blocks_of(codebook[None], counts_of(vectors, codebook)[None], query.sizes)

    def _block_vectors(self, image: np.ndarray) -> np.ndarray:
        """(rows, columns, WIDTH) for the thumbnail's 2×2 blocks."""
        thumbnail = cv2.resize(image, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)
        mean, variance = block_moments(to_luv(thumbnail))
        position = np.indices(mean.shape[:2], np.float32).transpose(1, 2, 0) / len(mean)
        parts = [mean, self.deviation_weight * np.sqrt(variance), self.position_weight * position]
        return STEPS * np.dstack(parts)


def counts_of(vectors: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """How many of the vectors each codeword encodes."""
    return np.bincount(squared_distances(vectors, codebook).argmin(axis=1), minlength=len(codebook))


def packed(codebook: np.ndarray, split_at: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """One region of a description."""
    return np.column_stack([codebook, split_at, counts]).round().astype(np.int16)


def blocks_of(vectors: np.ndarray, counts: np.ndarray, sizes: ArrayLike) -> Blocks:
    """A query from (regions, n, WIDTH) vectors that each stand for a count of blocks."""
    across = np.ascontiguousarray(vectors.transpose(0, 2, 1), np.float32)
    return Blocks(across, (counts / counts.sum()).astype(np.float32), np.asarray(sizes, np.int64))


def _sample(query: Blocks) -> Blocks:
    regions, _, count = query.vectors.shape
    size = max(256 // regions, 32)
    if count <= size:
        return query
    # Steps of the golden ratio cover the picture evenly, and fall into step with no row length.
    chosen = (np.arange(size) * 0.618034 % 1 * count).astype(int)
    vectors = query.vectors[..., chosen].transpose(0, 2, 1)
    return blocks_of(vectors, query.shares[:, chosen], query.sizes)


def _errors(tables: Tables, query: Blocks, rows: np.ndarray) -> np.ndarray:
    return _encode(tables["vectors"], query.vectors, query.shares, query.sizes, rows) / STEPS**2


@compiled
def _anchor_errors(gaps: np.ndarray, shares: np.ndarray, rows: np.ndarray) -> np.ndarray:
    errors = np.empty(len(rows), np.float32)
    for i, row in enumerate(rows):
        total = np.float32(0)
        for j in range(len(shares)):
            total += shares[j] * np.float32(gaps[row, j]) * np.float32(gaps[row, j])
        errors[i] = total
    return errors


@compiled
def _encode(
    codebooks: np.ndarray,
    vectors: np.ndarray,
    shares: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """The mean squared error of the query under each row's codebooks, pruned to `sizes`."""
    errors = np.zeros(len(rows), np.float32)
    count = vectors.shape[2]
    least = np.empty(count, np.float32)
    for i, row in enumerate(rows):
        total = np.float32(0)
        for region, size in enumerate(sizes):
            least[:] = 1e30
            for k in range(min(2 * size - 1, codebooks.shape[2])):
                if codebooks[row, region, k, WIDTH] < size - 1:
                    continue
                for block in range(count):
                    error = np.float32(0)
                    for j in range(WIDTH):
                        gap = vectors[region, j, block] - np.float32(codebooks[row, region, k, j])
                        error += gap * gap
                    least[block] = min(least[block], error)
            for block in range(count):
                total += shares[region, block] * least[block]
        errors[i] = total
    return errors
