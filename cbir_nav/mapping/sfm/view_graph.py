"""The view graph: matched pairs, split into those to build on and loops to verify later.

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
_SURE_MATCHES, _PLAIN_MATCHES = 30, 150
_BEST, _ORDERED_SHARE = 3, 0.6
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
    consecutive: set[Pair]
    """The pairs whose second picture was taken just after the first, and so near it."""
    runs: DisjointSet
    """Joins the pictures that a chain of well-matched consecutive pairs joins."""

    def in_order(self, first: int, second: int) -> bool:
        """Whether two pictures are a few steps apart along an unbroken part of a walk."""
        return abs(first - second) <= _NEAR_HOPS and self.runs.connected(first, second)

    @classmethod
    def of(cls, pairs: Collection[Pair], walks: np.ndarray) -> ViewGraph:
        """`walks` numbers each picture's walk. Within one, pictures are in the order taken."""
        closures, contradicted = _triangles(pairs, len(walks))
        consecutive = _consecutive(pairs, walks)

        def trust(pair: Pair) -> tuple[bool, bool, int]:
            sure = pair in consecutive and len(pair.matches) >= _SURE_MATCHES
            likely = pair not in contradicted and (pair.widespread or pair in consecutive)
            return sure, likely, len(pair.matches)

        joined, tree = DisjointSet(range(len(walks))), []
        for pair in sorted(pairs, key=trust, reverse=True):
            if any(trust(pair)[:2]) and joined.merge(pair.first, pair.second):
                tree.append(pair)
        linked = neighbours(tree, len(walks))
        agree = {pair: _agrees_with_tree(pair, linked) for pair in pairs}
        distant = [pair for pair in pairs if pair.widespread and not agree[pair]]
        near, runs = [pair for pair in pairs if agree[pair]], DisjointSet(range(len(walks)))
        for pair in consecutive:
            if len(pair.matches) >= _SURE_MATCHES:
                runs.merge(pair.first, pair.second)
        return cls(tree, near, distant, closures, consecutive, runs)


def neighbours(pairs: Collection[Pair], count: int) -> list[dict[int, Pair]]:
    """For each of `count` pictures, its pairs by the other picture."""
    found: list[dict[int, Pair]] = [{} for _ in range(count)]
    for pair in pairs:
        found[pair.first][pair.second] = found[pair.second][pair.first] = pair
    return found


def _consecutive(pairs: Collection[Pair], walks: np.ndarray) -> set[Pair]:
    """The pairs that were taken one after the other.

    Where the pictures' order proves to be arbitrary, they are those that match each other best.
    """
    linked, found = neighbours(pairs, len(walks)), set()
    best = [sorted(own.values(), key=lambda p: -len(p.matches))[:_BEST] for own in linked]
    follows = [own.get(i + 1) in best[i] for i, own in enumerate(linked)]
    matched = np.bincount(walks, [bool(own) for own in best])
    is_ordered = np.bincount(walks, follows) >= _ORDERED_SHARE * (matched - 1)
    for pair in pairs:
        if walks[pair.first] != walks[pair.second]:
            continue
        if is_ordered[walks[pair.first]]:
            together = pair.second - pair.first <= _IN_ORDER
        else:
            mutual = pair in best[pair.first] and pair in best[pair.second]
            together = mutual and pair.widespread and len(pair.matches) >= _PLAIN_MATCHES
        if together:
            found.add(pair)
    return found


def _angle(first: np.ndarray, second: np.ndarray) -> float:
    """Between two rotation matrices, in radians."""
    return math.acos(max(min((np.vdot(first, second) - 1) / 2, 1), -1))


def _triangles(pairs: Collection[Pair], count: int) -> tuple[dict[Pair, float], set[Pair]]:
    """Each pair's best triangle error in radians, and the pairs that triangles show to be wrong."""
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
