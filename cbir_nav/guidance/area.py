"""What guidance needs of a map: its named places and walked paths."""

from __future__ import annotations

import difflib
import itertools
import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import scipy

from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import WalkPath
from cbir_nav.store.surroundings import Landmark

if TYPE_CHECKING:
    from cbir_nav.guidance.routes import PathNetwork

_ALIKE = 0.8
_UNMOVED_M = 0.01


@dataclass(frozen=True, eq=False)
class Area:
    landmarks: Sequence[Landmark] = ()
    paths: Sequence[WalkPath] = ()
    earth_sigma_m: float = 0.0
    """Infinite for a map that was built with no GPS."""
    origin: GeoPoint | None = None
    """Of the map's frame. None for such a map."""
    frame_id: str = ""
    """Positions in two areas can be compared only if this is the same."""
    loose: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """Where the pictures (n, 3) were taken that are only loosely tied to the walks beside them."""

    @classmethod
    def of(cls, place: Map) -> Area:
        origin = place.frame.datum if place.frame else None
        loose = np.reshape([p.map_from_camera.translation for p in place.loose_pictures()], (-1, 3))
        return cls(
            place.landmarks(), place.paths(), place.earth_sigma_m, origin, place.frame_id, loose
        )

    @cached_property
    def network(self) -> PathNetwork:
        return self._network_of(self.paths)

    @cached_property
    def wearers_network(self) -> PathNetwork:
        """With the stretches that `loose` pictures gave taken as not aligned."""
        if not len(self.loose):
            return self.network
        tree, parts = scipy.spatial.KDTree(self.loose), []
        for path in self.paths:
            is_loose = tree.query(path.points)[0] < _UNMOVED_M
            cuts = [0, *(np.flatnonzero(np.diff(is_loose)) + 1), len(is_loose)]
            parts += [
                replace(
                    path, points=path.points[a : b + 1], aligned=path.aligned and not is_loose[a]
                )
                for a, b in itertools.pairwise(cuts)
            ]
        return self._network_of(parts)

    def _network_of(self, paths: Sequence[WalkPath]) -> PathNetwork:
        # Only now: the camera nodes hold an area and plan no route, and SciPy's graphs take 12 MB.
        from cbir_nav.guidance.routes import PathNetwork

        return PathNetwork(paths, self.earth_sigma_m)

    def holds(self, landmark: Landmark) -> bool:
        """Whether it is here under that name, in that place."""
        return any(
            mark.name == landmark.name and math.dist(mark.position, landmark.position) < _UNMOVED_M
            for mark in self.landmarks
        )

    def find(self, asked: str, spoken: Callable[[Landmark], str]) -> list[Landmark]:
        """Landmarks by their stored or spoken name: whole, else by words of it, else misspelt."""
        words = _words(asked)
        tests: tuple[Callable[[list[str]], bool], ...] = (
            lambda name: name == words,
            lambda name: bool(words) and set(words) <= set(name),
            # Numbers must agree, or "Gate 3" would lead to gate 8.
            lambda name: _numbers(name) == _numbers(words) and _likeness(name, words) >= _ALIKE,
        )
        names = [(mark, _words(mark.name), _words(spoken(mark))) for mark in self.landmarks]
        for test in tests:
            if found := [mark for mark, stored, said in names if test(stored) or test(said)]:
                return found
        return []


def _words(name: str) -> list[str]:
    """Without case, accents or punctuation, which speech input and keyboards do not keep."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    kept = (c if c.isalnum() else " " for c in letters if not unicodedata.combining(c))
    return "".join(kept).split()


def _numbers(words: list[str]) -> list[str]:
    return [word for word in words if len(word) == 1 or not word.isalpha()]


def _likeness(a: list[str], b: list[str]) -> float:
    return difflib.SequenceMatcher(None, " ".join(a), " ".join(b)).ratio()
