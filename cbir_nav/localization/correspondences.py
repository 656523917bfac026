"""2D-3D correspondences between a frame and the map."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir_nav.jit import compiled
from cbir_nav.store.map_records import MapPoints


@dataclass(frozen=True, eq=False)
class Correspondences:
    """2D-3D correspondences: pixels (n, 2), their sigmas (n,) in pixels, and n map points."""

    pixels: np.ndarray
    sigmas: np.ndarray
    points: MapPoints

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, which: Any) -> Correspondences:
        if isinstance(which, slice):
            return Correspondences(self.pixels[which], self.sigmas[which], self.points[which])
        rows = which.nonzero()[0] if which.dtype == bool else which
        return Correspondences(self.pixels.take(rows, 0), self.sigmas[rows], self.points[rows])


def among(points: MapPoints, others: MapPoints) -> np.ndarray:
    """Which of the points are also in `others`."""
    return first_alike(np.concatenate([others.keys, points.keys]))[len(others) :] < len(others)


@compiled
def first_alike(keys: np.ndarray) -> np.ndarray:
    """For each of the unsigned keys (n,), the index of its first occurrence. It is a hash table."""
    bits = 2
    while 1 << bits < 2 * len(keys):
        bits += 1
    table, first = np.full(1 << bits, -1), np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        slot = np.int64(keys[i] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
        while table[slot] >= 0 and keys[table[slot]] != keys[i]:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = i
        first[i] = table[slot]
    return first
