"""The view graph: which matched pairs to build on, and which to believe only once poses agree.

A street repeats itself, so a pair from far apart in the walk may be two houses of one kind.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cbir_nav.mapping.pairs import Pair

_IN_ORDER = 2
_SURE_MATCHES = 30
_NEAR_HOPS = 5
_TRIPLET_RAD, _CHAIN_RAD = math.radians(3), math.radians(8)
_SHARE_OF_TURN = 0.1  # What a wrong focal length adds to either.


@dataclass(frozen=True, eq=False)
class ViewGraph:
    """`near` holds a spanning `tree`, and the pairs that agree with a few steps along it."""

    tree: list[Pair]
    near: list[Pair]
    distant: list[Pair]
    closures: dict[Pair, float]
    """By how many radians each pair's best triangle of rotations fails to close."""
    walks: np.ndarray

    @classmethod
    def of(cls, pairs: Collection[Pair], walks: np.ndarray) -> ViewGraph:
        """`walks` numbers each picture's walk. Within one, pictures are in the order taken."""
        closures, contradicted = _triangles(pairs, len(walks))

        def trust(pair: Pair) -> tuple[bool, bool, int]:
            sure = _in_order(pair, walks) and len(pair.matches) >= _SURE_MATCHES
            likely = pair not in contradicted and (pair.widespread or _in_order(pair, walks))
            return sure, likely, len(pair.matches)

        joined, tree = DisjointSet(range(len(walks))), []
        for pair in sorted(pairs, key=trust, reverse=True):
            if any(trust(pair)[:2]) and joined.merge(pair.first, pair.second):
                tree.append(pair)
        linked = neighbours(tree, len(walks))
        agree = {pair: _agrees_with_tree(pair, linked) for pair in pairs}
        distant = [pair for pair in pairs if pair.widespread and not agree[pair]]
        return cls(tree, [pair for pair in pairs if agree[pair]], distant, closures, walks)

    def in_order(self, pair: Pair) -> bool:
        """Whether the second picture was taken just after the first, and so near it."""
        return _in_order(pair, self.walks)


def neighbours(pairs: Collection[Pair], count: int) -> list[dict[int, Pair]]:
    """For each of `count` pictures, its pairs by the other picture."""
    found: list[dict[int, Pair]] = [{} for _ in range(count)]
    for pair in pairs:
        found[pair.first][pair.second] = found[pair.second][pair.first] = pair
    return found


def _in_order(pair: Pair, walks: np.ndarray) -> bool:
    return pair.second - pair.first <= _IN_ORDER and walks[pair.first] == walks[pair.second]


def _angle(first: np.ndarray, second: np.ndarray) -> float:
    """Between two rotation matrices, in radians."""
    return math.acos(max(min((np.vdot(first, second) - 1) / 2, 1), -1))


def _triangles(pairs: Collection[Pair], count: int) -> tuple[dict[Pair, float], set[Pair]]:
    """Each pair's closure, and those that are in no right triangle and the weakest of a wrong."""
    linked, closures = neighbours(pairs, count), dict.fromkeys(pairs, math.pi)
    confirmed, suspect = set[Pair](), set[Pair]()
    for ab in pairs:
        for c in linked[ab.first].keys() & linked[ab.second].keys():
            if c > ab.second:
                triangle = ab, linked[ab.second][c], linked[ab.first][c]
                first, second, direct = (pair.second_from_first.rotation for pair in triangle)
                error = _angle(second @ first, direct)
                closures.update({pair: min(closures[pair], error) for pair in triangle})
                if error < _TRIPLET_RAD + _SHARE_OF_TURN * _angle(direct, np.eye(3)):
                    confirmed.update(triangle)
                else:
                    suspect.add(min(triangle, key=lambda pair: len(pair.matches)))
    return closures, suspect - confirmed


def _agrees_with_tree(pair: Pair, tree: Sequence[dict[int, Pair]]) -> bool:
    """Whether a few steps along the tree join its pictures, and turn as the pair does."""
    paths: dict[int, list[tuple[Pair, int]]] = {pair.first: []}
    edge = [pair.first]
    for _ in range(_NEAR_HOPS):
        steps = [(one, other) for one in edge for other in tree[one] if other not in paths]
        paths |= {other: [*paths[one], (tree[one][other], other)] for one, other in steps}
        edge = [other for _, other in steps]
    if pair.second not in paths:
        return False
    chained = np.eye(3)
    for step, to in paths[pair.second]:
        turn = step.second_from_first.rotation
        chained = (turn if to == step.second else turn.T) @ chained
    slack = _CHAIN_RAD + _SHARE_OF_TURN * _angle(chained, np.eye(3))
    return _angle(chained, pair.second_from_first.rotation) < slack
