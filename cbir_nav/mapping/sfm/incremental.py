"""Incremental reconstruction: pose one picture after another, and check each against the rest."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from cbir_nav.geometry.pose import Pose
from cbir_nav.mapping import colmap
from cbir_nav.mapping.pairs import Pair, parallax
from cbir_nav.mapping.sfm.bundle import OUTLIER, Bundle, Points, empty_blocks
from cbir_nav.mapping.sfm.schur import ABSENT, HELD
from cbir_nav.mapping.sfm.view_graph import ViewGraph, neighbours

_WINDOW = 6
_LENIENCES = (4.0, 2.0, 1.0)
_WRONG = 2.5 * OUTLIER
_VAGUEST = 0.25
_SEED_PARALLAX, _SEED_CLOSURE = math.radians(2), math.radians(0.1)
_FEWEST_IN_ORDER, _FEWEST_APART, _FEWEST_MATCHES = 6, 25, 25
_CLEAR_SHARE, _LEAST_SHARE = 0.75, 0.4
_FIRM, _CARRYING = 25, 12  # Points that are seen three times.


@dataclass(frozen=True)
class Link:
    """A picture that was posed from its `parent`, with `support` points that two others saw."""

    picture: int
    parent: int
    support: int
    in_order: bool

    @property
    def firm(self) -> bool:
        """Whether the link has enough support to be beyond doubt."""
        return self.in_order and self.support >= _FIRM

    @property
    def carries_scale(self) -> bool:
        return self.support >= _CARRYING


@dataclass(eq=False)
class Model:
    """A connected reconstruction: a first picture, and a tree of links in the order of posing."""

    root: int
    links: list[Link] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.links) + 1

    @property
    def pictures(self) -> np.ndarray:
        return np.sort([self.root, *(link.picture for link in self.links)])

    @property
    def hinges(self) -> list[Link]:
        """The links at which the scale may change, as it does across a turn on the spot."""
        return [link for link in self.links if not link.carries_scale]

    def path(self, first: int, second: int) -> list[Link]:
        """The links between two pictures."""
        by_picture, found = {link.picture: link for link in self.links}, set[Link]()
        for picture in first, second:
            while link := by_picture.get(picture):
                found ^= {link}
                picture = link.parent
        return [link for link in self.links if link in found]

    def split(self, cuts: list[Link]) -> list[Model]:
        """The connected models that remain without those links."""
        parts = {self.root: Model(self.root)}
        for link in self.links:
            if link in cuts:
                parts[link.picture] = Model(link.picture)
            else:
                parts[link.picture] = parts[link.parent]
                parts[link.parent].links.append(link)
        return list(dict.fromkeys(parts.values()))


def reconstruct(bundle: Bundle, graph: ViewGraph) -> list[Model]:
    """Pose all that can be posed. Gives the models, largest first."""
    linked = neighbours(graph.near, len(bundle))
    free, models = np.ones(len(bundle), bool), []
    parallaxes = {pair: parallax(*_rays(bundle, pair))[0] for pair in graph.tree}

    def promise(pair: Pair) -> float:
        """A seed pair's score: many matches, wide parallax, and triangles that close well."""
        doubt = 1 + graph.closures[pair] / _SEED_CLOSURE
        return len(pair.matches) * min(parallaxes[pair] / _SEED_PARALLAX, 1) ** 2 / doubt

    for seed in sorted(graph.tree, key=promise, reverse=True):
        if free[seed.first] and free[seed.second]:
            model = _Growth(bundle, graph, linked, free).run(seed)
            if len(model) > 2 or len(linked[seed.first]) == len(linked[seed.second]) == 1:
                models.append(model)
                free[model.pictures] = False
            else:  # No third picture bears the pair out.
                bundle.seen.kept[bundle.observations_of(model.pictures)] = True
    return sorted(models, key=len, reverse=True)


def _rays(bundle: Bundle, pair: Pair) -> tuple[np.ndarray, np.ndarray]:
    """Some matches' lines of sight from each picture, both along the second's axes."""
    keypoints, some = bundle.keypoints, pair.matches[:: len(pair.matches) // 50 + 1]
    first, second = (
        bundle.camera(picture).rays(keypoints.pixels[keypoints.starts[picture] + own])
        for picture, own in zip((pair.first, pair.second), some.T, strict=True)
    )
    return first @ pair.second_from_first.rotation.T, second


class _Growth:
    """Grows one model from a seed pair, until no unposed picture can be registered."""

    def __init__(
        self, bundle: Bundle, graph: ViewGraph, linked: list[dict[int, Pair]], free: np.ndarray
    ) -> None:
        self._bundle, self._graph, self._linked, self._free = bundle, graph, linked, free
        self._slots = np.full(len(bundle), ABSENT)
        self._promise: dict[int, float] = {}
        """The pictures next to the model, and how many matches they have with it."""
        self._depth = 10.0
        """The typical range of recent points, in the model's units."""

    def run(self, seed: Pair) -> Model:
        model = Model(seed.first)
        self._bundle.set_pose(seed.first, Pose())
        self._admit(seed.first)
        self._bundle.set_pose(seed.second, self._at_usual_depth(seed.second, seed.first))
        self._adjust(seed.second, np.array([seed.second]))
        in_order = seed in self._graph.consecutive or self._graph.in_order(seed.first, seed.second)
        model.links.append(Link(seed.second, seed.first, _FIRM, in_order))
        self._admit(seed.second)
        stalled: dict[int, None] = {}
        while self._promise or stalled:
            # A picture is posed with no check of its scale only when nothing else can be.
            if unchecked := not self._promise:
                picture, _ = stalled.popitem()
            else:
                picture = max(self._promise, key=self._promise.__getitem__)
                del self._promise[picture]
                stalled[picture] = None
            if link := self._register(picture, unchecked):
                stalled.pop(picture, None)
                model.links.append(link)
                self._admit(picture)
        return model

    def _admit(self, picture: int) -> None:
        self._slots[picture] = HELD
        self._promise.pop(picture, None)
        for other in self._linked[picture]:
            if self._free[other] and self._slots[other] == ABSENT:
                self._promise[other] = sum(
                    len(self._linked[other][parent].matches) for parent in self._parents(other)
                )

    def _parents(self, picture: int) -> list[int]:
        """The posed pictures that it is matched to, best first."""
        pairs = self._linked[picture]
        posed = [other for other in pairs if self._slots[other] != ABSENT]
        return sorted(posed, key=lambda other: -len(pairs[other].matches))

    def _register(self, picture: int, unchecked: bool) -> Link | None:
        """Try each way of posing it, until most of the known points that it sees agree."""
        bundle, parents = self._bundle, self._parents(picture)
        ordered = [p for p in parents if self._linked[picture][p] in self._graph.consecutive]
        own = bundle.observations_of([picture])
        points = bundle.intersect(bundle.point_of[own], self._slots)
        sharp = np.flatnonzero(points.sharper(_VAGUEST))
        known, points = own[sharp], points[sharp]
        if unchecked:
            return self._register_by_pair(picture, ordered, known)
        fewest = _FEWEST_IN_ORDER if ordered else _FEWEST_APART
        best, best_pose = 0, Pose()
        for pose in self._guesses(picture, parents, known, points) if len(known) >= fewest else ():
            bundle.set_pose(picture, pose)
            self._adjust(picture, np.array([picture]), points.ids)
            if (support := int((bundle.errors[known] < _WRONG).sum())) > best:
                best, best_pose = support, bundle.pose(picture)
            if support >= _CLEAR_SHARE * len(known):
                break
        if best < max(fewest, _LEAST_SHARE * len(known)):
            return None
        self._depth = float(np.median(points.ranges))
        bundle.set_pose(picture, best_pose)
        self._settle(picture)
        ordered = ordered or [p for p in parents if self._graph.in_order(picture, p)]
        return Link(picture, (ordered or parents)[0], best, bool(ordered))

    def _register_by_pair(self, picture: int, ordered: list[int], known: np.ndarray) -> Link | None:
        """Register the walk's next picture by relative pose, if it sees few known points."""
        if not ordered or len(self._linked[picture][ordered[0]].matches) < _FEWEST_MATCHES:
            return None
        self._bundle.set_pose(picture, self._at_usual_depth(picture, ordered[0]))
        self._settle(picture)
        return Link(picture, ordered[0], 0, True)

    def _guesses(
        self, picture: int, parents: list[int], known: np.ndarray, points: Points
    ) -> Iterator[Pose]:
        bundle = self._bundle
        yield self._scaled_by_points(picture, parents[0], known, points)
        pixels = bundle.keypoints.pixels[bundle.rows[known]]
        if pose := colmap.absolute_pose(bundle.camera(picture), pixels, points.positions)[0]:
            yield pose
        for parent in parents[1:3]:
            yield self._scaled_by_points(picture, parent, known, points)

    def _from_parent(self, picture: int, parent: int, baseline: float) -> Pose:
        pair = self._linked[picture][parent]
        between = pair.second_from_first
        between = between if parent == pair.second else between.inverse()
        return self._bundle.pose(parent) @ Pose(between.rotation, baseline * between.translation)

    def _scaled_by_points(
        self, picture: int, parent: int, known: np.ndarray, points: Points
    ) -> Pose:
        """The pose from a pair's relative one, with the baseline's length voted by known points."""
        unit, start = self._from_parent(picture, parent, 1.0), self._bundle.centres[parent]
        rays = self._bundle.seen.rays[known] @ unit.rotation.T
        moved = np.cross(rays, unit.translation - start)
        leverage = (moved**2).sum(1) + 1e-12
        votes = (moved * np.cross(rays, points.positions - start)).sum(1) / leverage
        order = np.argsort(votes)
        weights = np.cumsum((np.sqrt(leverage) / points.ranges)[order])
        baseline = votes[order[np.searchsorted(weights, weights[-1] / 2)]]
        return self._from_parent(picture, parent, baseline)

    def _at_usual_depth(self, picture: int, parent: int) -> Pose:
        """The pose from a pair's relative one, with a baseline that keeps the typical range."""
        pair = self._linked[picture][parent]
        first, second = _rays(self._bundle, pair)
        aside = np.linalg.norm(np.cross(second, pair.second_from_first.translation), axis=1)
        inverse_ranges = np.linalg.norm(first - second, axis=1) / np.maximum(aside, 0.05)
        return self._from_parent(picture, parent, self._depth * float(np.median(inverse_ranges)))

    def _settle(self, picture: int) -> None:
        """Adjust it together with its neighbours, and drop its observations that do not fit."""
        bundle = self._bundle
        own = bundle.observations_of([picture])
        sharing = bundle.seen.pictures[bundle.observers(bundle.point_of[own])]
        others, counts = np.unique(sharing[self._slots[sharing] != ABSENT], return_counts=True)
        # Two are held, or the frame would drift.
        window = others[np.argsort(-counts, kind="stable")[: max(len(others) - 2, 0)]][:_WINDOW]
        bundle.errors[own] = 0
        self._adjust(picture, np.append(window, picture), leniences=_LENIENCES[1:])
        bundle.seen.kept[own[bundle.errors[own] > 2 * _WRONG]] = False

    def _adjust(
        self,
        picture: int,
        moving: np.ndarray,
        points: np.ndarray | None = None,
        leniences: tuple[float, ...] = _LENIENCES,
    ) -> None:
        """A few steps of local bundle adjustment, for a picture that is not yet in the model."""
        bundle, count = self._bundle, len(moving)
        points = bundle.points_of(moving) if points is None else points
        before, self._slots[moving] = self._slots[moving], np.arange(count)
        damping = np.diag(np.tile([100 / self._depth**2] * 3 + [100.0] * 3, count))
        blocks = empty_blocks(sparse.csr_matrix(np.ones((count, count))))
        for lenience in leniences:
            blocks.information[:], blocks.gradient[:] = 0, 0
            bundle.intersect(points, self._slots, lenience * OUTLIER, blocks)
            upper = blocks.information.reshape(count, count, 6, 6).transpose(0, 2, 1, 3)
            upper = np.triu(upper.reshape(6 * count, -1))
            normal = upper + np.triu(upper, 1).T + damping
            bundle.move(moving, -np.linalg.solve(normal, blocks.gradient.ravel()).reshape(-1, 6))
        bundle.intersect(np.intersect1d(points, bundle.points_of([picture])), self._slots)
        self._slots[moving] = before
