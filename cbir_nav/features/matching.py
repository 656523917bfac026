"""Matching binary descriptors: against all of another picture's, or only those predicted near."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic

from cbir_nav.jit import compiled

_INDEX_BITS = 20
_NONE = 1 << 30
_FARTHEST = 0.28  # As a share of the bits. Unrelated descriptors differ in about 0.45 of them.


class Matches(NamedTuple):
    """Indices (n,) into the two sets, and each match's distance ratio to the second best."""

    query: np.ndarray
    train: np.ndarray
    cost: np.ndarray


def match(query: np.ndarray, train: np.ndarray, ratio: float = 0.8) -> Matches:
    """One-to-one matches that pass the ratio test."""
    nearest, distance, second = _nearest_two(_words(query), np.ascontiguousarray(_words(train).T))
    return _accept(nearest, distance, second, ratio, _FARTHEST * 8 * query.shape[1], len(train))


def nearest(query: np.ndarray, train: np.ndarray) -> np.ndarray:
    """For each query descriptor, the index of the nearest in `train`."""
    return _nearest_two(_words(query), np.ascontiguousarray(_words(train).T))[0]


def likeness(query: np.ndarray, train: np.ndarray) -> int:
    """How alike two pictures are: the summed margins of the query's clear matches."""
    return _margins(*_nearest_two(_words(query), np.ascontiguousarray(_words(train).T))[1:])


def match_near(
    query: np.ndarray,
    query_pixels: np.ndarray,
    train: np.ndarray,
    train_pixels: np.ndarray,
    radii: np.ndarray,
) -> Matches:
    """Match each query descriptor among those of `train` that it is within the radius of."""
    order = np.argsort(train_pixels[:, 0])
    at = query_pixels.astype(np.float32), train_pixels[order].astype(np.float32)
    words = _words(query), _words(train[order])
    nearest, distance, second = _nearest_near(*words, *at, radii[order])
    found = _accept(nearest, distance, second, 0.9, _FARTHEST * 8 * query.shape[1], len(train))
    return found._replace(train=order[found.train])


def _words(descriptors: np.ndarray) -> np.ndarray:
    return descriptors.copy().view(np.uint64)  # A copy is contiguous, aligned and writable.


@intrinsic
def _ones(typing_context: Any, word: Any) -> Any:
    """Population count, as an intrinsic that the compiler can vectorize."""
    return numba.int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@compiled
def _nearest_two(query: np.ndarray, train: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each query's nearest index, and its two least Hamming distances. `train` is (words, n)."""
    count = train.shape[1]
    nearest, distance, second = np.empty((3, len(query)), np.int64)
    keys = np.empty(count, np.int32)
    for i in range(len(query)):
        for j in range(count):
            keys[j] = j
        for w in range(0, len(train), 4):
            q0, q1, q2, q3 = query[i, w], query[i, w + 1], query[i, w + 2], query[i, w + 3]
            t0, t1, t2, t3 = train[w], train[w + 1], train[w + 2], train[w + 3]
            for j in range(count):
                bits = _ones(q0 ^ t0[j]) + _ones(q1 ^ t1[j]) + _ones(q2 ^ t2[j]) + _ones(q3 ^ t3[j])
                keys[j] += np.int32(bits << _INDEX_BITS)
        best = _least(keys)
        nearest[i], distance[i] = best & ((1 << _INDEX_BITS) - 1), best >> _INDEX_BITS
        if count:
            keys[nearest[i]] = _NONE
        second[i] = _least(keys) >> _INDEX_BITS
    return nearest, distance, second


@compiled
def _margins(distance: np.ndarray, second: np.ndarray) -> int:
    total = 0
    for i in range(len(distance)):
        if second[i] < _NONE >> _INDEX_BITS:
            total += max(0, 17 * second[i] - 20 * distance[i])
    return total


@numba.njit(inline="always")
def _least(keys: np.ndarray) -> Any:
    least = np.int32(_NONE)
    for j in range(len(keys)):
        least = min(least, keys[j])
    return least


@compiled
def _nearest_near(
    query: np.ndarray,
    train: np.ndarray,
    query_at: np.ndarray,
    train_at: np.ndarray,
    radii: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `_nearest_two`, among those within `radii` pixels. `train_at` (n, 2) is sorted by x."""
    nearest, distance, second = np.full((3, len(query)), _NONE, np.int64)
    columns, radius = train_at[:, 0].copy(), radii.max() if len(radii) else 0.0
    for i in range(len(query)):
        x, y = query_at[i]
        for j in range(np.searchsorted(columns, x - radius), len(train)):
            if columns[j] > x + radius:
                break
            if (columns[j] - x) ** 2 + (train_at[j, 1] - y) ** 2 > radii[j] ** 2:
                continue
            bits = 0
            for w in range(query.shape[1]):
                bits += _ones(query[i, w] ^ train[j, w])
            if bits < distance[i]:
                nearest[i], distance[i], second[i] = j, bits, distance[i]
            elif bits < second[i]:
                second[i] = bits
    return nearest, distance, second


def _accept(
    nearest: np.ndarray,
    distance: np.ndarray,
    second: np.ndarray,
    ratio: float,
    farthest: float,
    train_count: int,
) -> Matches:
    kept = np.flatnonzero((distance < ratio * second) & (distance <= farthest))
    worst_first = kept[np.argsort(-distance[kept], kind="stable")]
    claimant = np.full(train_count, -1)
    claimant[nearest[worst_first]] = worst_first  # The last to be written, the nearest, stays.
    kept = kept[claimant[nearest[kept]] == kept]
    return Matches(kept, nearest[kept], distance[kept] / second[kept])
