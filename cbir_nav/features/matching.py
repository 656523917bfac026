"""Matching binary descriptors: against all of another picture's, or only those predicted near."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic

from cbir_nav.jit import compiled

_INDEX_BITS = 20
_NONE = 1 << 30
_FARTHEST = 0.28  # As a share of the bits. Unrelated descriptors differ in about 0.45 of them.
_LANES = 32  # Queries are padded to a multiple of this, which vector instructions take at once.


class Matches(NamedTuple):
    """Indices (n,) into the two sets, and each match's distance ratio to the second best."""

    query: np.ndarray
    train: np.ndarray
    cost: np.ndarray


def match(query: np.ndarray, train: np.ndarray, ratio: float = 0.8) -> Matches:
    """One-to-one matches that pass the ratio test."""
    found = _nearest_two(*_lanes(query), _words(train))
    return Matches(*_accept(found, ratio, _FARTHEST * 8 * query.shape[1], len(train)))


def nearest(query: np.ndarray, train: np.ndarray) -> np.ndarray:
    """For each query descriptor, the index of the nearest in `train`."""
    return _nearest_two(*_lanes(query), _words(train))[0]


def likeness(query: np.ndarray, trains: Iterable[np.ndarray]) -> list[int]:
    """How alike a picture is to each of others: the summed margins of its clear matches."""
    lanes = _lanes(query)
    return [_margins(*lanes, _words(train)) for train in trains]


def match_near(
    query: np.ndarray,
    query_pixels: np.ndarray,
    train: np.ndarray,
    train_pixels: np.ndarray,
    radii: np.ndarray,
) -> Matches:
    """Match each query descriptor among those of `train` that it is within the radius of."""
    at = query_pixels.astype(float), train_pixels.astype(float)
    found = _nearest_near(_words(query), _words(train), *at, radii, query_pixels[:, 0].argsort())
    return Matches(*_accept(found, 0.9, _FARTHEST * 8 * query.shape[1], len(train)))


def _words(descriptors: np.ndarray) -> np.ndarray:
    return descriptors.copy().view(np.uint64)  # A copy is contiguous, aligned and writable.


def _lanes(query: np.ndarray) -> tuple[np.ndarray, int, tuple[int, ...]]:
    """Its words (words, padded), its count, and the words' indices for the compiler to unroll."""
    words = _words(query).T
    padded = np.zeros((len(words), -(-len(query) // _LANES) * _LANES), np.uint64)
    padded[:, : len(query)] = words
    return padded, len(query), tuple(range(len(words)))


@intrinsic
def _ones(typing_context: Any, word: Any) -> Any:
    """Population count, as an intrinsic that the compiler can vectorize."""
    return numba.int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@compiled
def _nearest_two(
    query: np.ndarray, count: int, words: tuple[int, ...], train: np.ndarray
) -> np.ndarray:
    """Rows (3, count): each query's nearest index, and its two least Hamming distances."""
    best, second = np.full(query.shape[1], _NONE), np.full(query.shape[1], _NONE)
    for j in range(len(train)):
        for i in range(query.shape[1]):
            bits = 0
            for w in range(len(words)):
                bits += _ones(query[w, i] ^ train[j, w])
            key, least = bits << _INDEX_BITS | j, best[i]
            best[i], second[i] = min(least, key), min(second[i], max(least, key))
    found = np.empty((3, count), np.int64)
    for i in range(count):
        found[0, i] = best[i] & ((1 << _INDEX_BITS) - 1)
        found[1, i], found[2, i] = best[i] >> _INDEX_BITS, second[i] >> _INDEX_BITS
    return found


@compiled
def _margins(query: np.ndarray, count: int, words: tuple[int, ...], train: np.ndarray) -> int:
    found, total = _nearest_two(query, count, words, train), 0
    for i in range(count if len(train) > 1 else 0):
        total += max(0, 17 * found[2, i] - 20 * found[1, i])
    return total


@compiled
def _nearest_near(
    query: np.ndarray,
    train: np.ndarray,
    query_at: np.ndarray,
    train_at: np.ndarray,
    radii: np.ndarray,
    by_x: np.ndarray,
) -> np.ndarray:
    """As `_nearest_two`, among those within `radii` pixels. `by_x` sorts the queries."""
    found = np.full((3, len(query)), _NONE)
    for j in range(len(train)):
        x, y, radius = train_at[j, 0], train_at[j, 1], radii[j]
        start, step = 0, len(by_x)
        while step > 1:  # To the last query that is too far left, or the first.
            half = step // 2
            start, step = start + half * (query_at[by_x[start + half], 0] < x - radius), step - half
        for place in range(start, len(by_x)):
            i = by_x[place]
            if query_at[i, 0] > x + radius:
                break
            if (query_at[i, 0] - x) ** 2 + (query_at[i, 1] - y) ** 2 > radius**2:
                continue
            bits = 0
            for w in range(query.shape[1]):
                bits += _ones(query[i, w] ^ train[j, w])
            if bits < found[1, i]:
                found[0, i], found[1, i], found[2, i] = j, bits, found[1, i]
            elif bits < found[2, i]:
                found[2, i] = bits
    return found


@compiled
def _accept(
    found: np.ndarray, ratio: float, farthest: float, train_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Apply the ratio test to `_nearest_two`'s rows, and keep the nearest claim on each match."""
    nearest, distance, second = found[0], found[1], found[2]
    claimant = np.full(train_count, -1)
    for i in range(len(nearest)):
        if distance[i] < ratio * second[i] and distance[i] <= farthest:
            other = claimant[nearest[i]]
            if other < 0 or distance[i] <= distance[other]:
                claimant[nearest[i]] = i
    query, train = np.empty(len(nearest), np.int64), np.empty(len(nearest), np.int64)
    cost, count = np.empty(len(nearest)), 0
    for i in range(len(nearest)):
        if distance[i] <= farthest and claimant[nearest[i]] == i:
            query[count], train[count], cost[count] = i, nearest[i], distance[i] / second[i]
            count += 1
    return query[:count], train[:count], cost[:count]
