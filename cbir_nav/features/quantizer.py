"""Vector quantizers made by splitting: plain codebooks, trees that can be pruned, class centroids.

Training is deterministic. A codebook always has the size asked for: where the vectors have too
few distinct values, codewords repeat.
"""

from dataclasses import dataclass

import numba
import numpy as np

from cbir_nav.jit import compiled

MAX_LLOYD_STEPS = 30
SETTLED = 0.002
"""Lloyd's iteration ends on a step that removes less than this share of the distortion."""


def train_codebook(vectors: np.ndarray, size: int) -> np.ndarray:
    """`size` float32 codewords of low mean squared error for (n, d) vectors."""
    codebook = train_tree(vectors, size).pruned(size)
    _lloyd(_rows(vectors), codebook)
    return codebook


def squared_distances(vectors: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """From every vector to every codeword, as (n, size)."""
    table = vectors @ (-2 * codebook.T)
    table += np.einsum("ij,ij->i", vectors, vectors)[:, None]
    table += np.einsum("ij,ij->i", codebook, codebook)
    return np.maximum(table, 0, out=table)


@dataclass(frozen=True)
class TreeCodebook:
    """A tree that was grown by always splitting the leaf of most distortion.

    Split number k (from 0) made nodes 2k + 1 and 2k + 2. So the tree of s leaves is the nodes
    below 2s - 1 whose `split_at` is at least s - 1.
    """

    nodes: np.ndarray
    """(2 * leaves - 1, d) centroids, the root first."""
    split_at: np.ndarray
    """For each node, the number of the split that divided it; for a leaf, the count of leaves."""
    distortions: np.ndarray
    """The training vectors' mean squared error with 1, 2, ... leaves."""

    def pruned(self, size: int) -> np.ndarray:
        """The codewords of the tree when it had `size` leaves, or all its leaves if fewer."""
        size = min(size, len(self.distortions))
        grown = 2 * size - 1
        return self.nodes[:grown][self.split_at[:grown] >= size - 1]

    def size_for(self, threshold: float) -> int:
        """The fewest leaves whose distortion is within `threshold`, or else all of them."""
        return 1 + int(np.count_nonzero(self.distortions[:-1] > threshold))


def train_tree(vectors: np.ndarray, leaves: int) -> TreeCodebook:
    """Grow a tree-structured codebook on (n, d) vectors."""
    if len(vectors) == 0 or leaves < 1:
        raise ValueError("a codebook needs at least one vector and one codeword")
    return TreeCodebook(*_grow(_rows(vectors), leaves))


def train_class_centroids(vectors: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """A codebook for each of the labels 0, 1, ..., all of which occur, as (classes, count, d)."""
    return np.stack([train_codebook(vectors[labels == k], count) for k in range(labels.max() + 1)])


def class_distances(vectors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """The squared distance from each vector to each class's nearest centroid, as (n, classes)."""
    classes, count, width = centroids.shape
    # Centroids first, so that the minimum runs over long rows.
    table = squared_distances(centroids.reshape(classes * count, width), vectors)
    return table.reshape(classes, count, len(vectors)).min(axis=1).T


def _rows(vectors: np.ndarray) -> np.ndarray:
    return np.require(vectors, np.float32, ["C", "W"])


@compiled
def _grow(vectors: np.ndarray, leaves: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count, width = vectors.shape
    nodes = np.zeros((2 * leaves - 1, width), np.float32)
    split_at = np.full(len(nodes), leaves, np.int32)
    errors = np.zeros(len(nodes))  # Of the leaves; zero for a node that has been split.
    distortions = np.zeros(leaves, np.float32)
    leaf_of, root_error = _lloyd(vectors, nodes[:1])
    errors[0] = root_error[0]
    distortions[0] = errors[0] / count
    for split in range(leaves - 1):
        first = 2 * split + 1
        parent = np.argmax(errors) if errors.max() > 0 else first - 1
        members = np.nonzero(leaf_of == parent)[0]
        cell = vectors[members]
        offset = _principal_offset(cell, nodes[parent])
        for j in range(width):
            nodes[first, j] = nodes[parent, j] - offset[j]
            nodes[first + 1, j] = nodes[parent, j] + offset[j]
        sides, side_errors = _lloyd(cell, nodes[first : first + 2])
        for i in range(len(members)):
            leaf_of[members[i]] = first + sides[i]
        split_at[parent] = split
        errors[parent], errors[first], errors[first + 1] = 0.0, side_errors[0], side_errors[1]
        distortions[split + 1] = errors.sum() / count
    return nodes, split_at, distortions


@compiled(fastmath=True)
def _principal_offset(cell: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Where a split starts: two power iterations from the vector farthest from the centre."""
    count, width = cell.shape
    offset = np.zeros(width)
    farthest = 0.0
    for i in range(count):
        distance = _squared_distance(cell[i], centre)
        if distance > farthest:
            farthest = distance
            for j in range(width):
                offset[j] = cell[i, j] - centre[j]
    if farthest == 0:
        return offset
    for _ in range(2):
        pulled = np.zeros(width)
        weight = 0.0
        for i in range(count):
            along = 0.0
            for j in range(width):
                along += (cell[i, j] - centre[j]) * offset[j]
            weight += abs(along)
            for j in range(width):
                pulled[j] += along * (cell[i, j] - centre[j])
        for j in range(width):
            offset[j] = 0.5 * pulled[j] / weight
    return offset


@compiled(fastmath=True)
def _lloyd(vectors: np.ndarray, codebook: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Improve `codebook` in place. Returns each vector's cell and each cell's squared error."""
    count, width = vectors.shape
    size = len(codebook)
    cells = np.zeros(count, np.int64)
    errors = np.zeros(size)
    previous = 1e300
    for step in range(MAX_LLOYD_STEPS):
        sums = np.zeros((size, width))
        members = np.zeros(size)
        errors[:] = 0
        for i in range(count):
            cell, least = 0, _squared_distance(vectors[i], codebook[0])
            for k in range(1, size):
                distance = _squared_distance(vectors[i], codebook[k])
                if distance < least:
                    cell, least = k, distance
            cells[i] = cell
            errors[cell] += least
            members[cell] += 1
            for j in range(width):
                sums[cell, j] += vectors[i, j]
        if errors.sum() >= (1 - SETTLED) * previous or step == MAX_LLOYD_STEPS - 1:
            break
        previous = errors.sum()
        for k in range(size):
            for j in range(width if members[k] else 0):
                codebook[k, j] = sums[k, j] / members[k]
    return cells, errors


@numba.njit(inline="always", fastmath=True)
def _squared_distance(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for j in range(len(a)):
        total += (a[j] - b[j]) * (a[j] - b[j])
    return total
