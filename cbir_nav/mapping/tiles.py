"""Cutting a large map into overlapping tiles, whose points are intersected one tile at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

_MOST_PICTURES = 160
_OVERLAP_STEPS = 2


@dataclass(frozen=True)
class Tile:
    """A tile's own pictures, and those together with their neighbours."""

    own: list[int]
    members: list[int]


def cut_tiles(positions: Mapping[int, np.ndarray], pairs: Iterable[tuple[int, int]]) -> list[Tile]:
    """Halve the pictures along their longer side until the parts are small."""
    neighbours: dict[int, set[int]] = {}
    for first, second in pairs:
        neighbours.setdefault(first, set()).add(second)
        neighbours.setdefault(second, set()).add(first)
    tiles, indices = [], sorted(neighbours)
    for own in _halves(np.array(indices, int), np.array([positions[i] for i in indices])):
        members = set(own)
        for _ in range(_OVERLAP_STEPS):
            members |= {other for index in members for other in neighbours[index]}
        tiles.append(Tile(own, sorted(members)))
    return tiles


def _halves(indices: np.ndarray, positions: np.ndarray) -> list[list[int]]:
    if not len(indices):
        return []
    if len(indices) <= _MOST_PICTURES:
        return [sorted(indices.tolist())]
    low, high = np.percentile(positions[:, :2], [5, 95], axis=0)
    halves = np.array_split(np.argsort(positions[:, np.argmax(high - low)], kind="stable"), 2)
    return [part for half in halves for part in _halves(indices[half], positions[half])]
