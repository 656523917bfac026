"""Cutting a large job into overlapping tiles, each small enough to be solved on its own."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping.shots import Shot

_MOST_PICTURES = 160
_FEW_PICTURES = 50
_LONGEST_M = 300.0  # Scale drifts along a street, and a tile can only be moved as a whole.
_OVERLAP_STEPS = 2


@dataclass(frozen=True)
class Tile:
    """The pictures that a tile answers for, and those together with their neighbours."""

    own: list[int]
    members: list[int]


@dataclass(frozen=True, eq=False)
class Pair:
    """Two pictures' matching keypoints (n, 2)."""

    first: int
    second: int
    matches: np.ndarray
    costs: np.ndarray
    second_from_first: Pose


@dataclass(frozen=True, eq=False)
class Block:
    """All that a worker needs of a tile."""

    shots: dict[int, Shot]
    pairs: list[Pair]


def cut_tiles(positions: np.ndarray, pairs: Iterable[tuple[int, int]]) -> list[Tile]:
    """Halve the pictures along their longer side until the parts are small."""
    neighbours: dict[int, set[int]] = {}
    for first, second in pairs:
        neighbours.setdefault(first, set()).add(second)
        neighbours.setdefault(second, set()).add(first)
    tiles = []
    for own in _halves(np.array(sorted(neighbours), int), positions):
        members = set(own)
        for _ in range(_OVERLAP_STEPS):
            members |= {other for index in members for other in neighbours[index]}
        tiles.append(Tile(own, sorted(members)))
    return tiles


def _halves(indices: np.ndarray, positions: np.ndarray) -> list[list[int]]:
    if not len(indices):
        return []
    low, high = np.percentile(positions[indices, :2], [5, 95], axis=0)
    if len(indices) <= (_MOST_PICTURES if max(high - low) < _LONGEST_M else _FEW_PICTURES):
        return [sorted(indices.tolist())]
    along = indices[np.argsort(positions[indices, np.argmax(high - low)], kind="stable")]
    return [part for half in np.array_split(along, 2) for part in _halves(half, positions)]
