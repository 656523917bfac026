"""Fusing what the pictures saw of the ground, a tile at a time: the nearer a view, the surer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.geometry.surface import Surface
from cbir_nav.mapping.ground.labels import Labels
from cbir_nav.progress import track
from cbir_nav.store.ground_tiles import (
    GLIMPSED,
    SEEN,
    SEEN_WELL,
    SURFACE_BITS,
    TILE_CELLS,
    Key,
    blank_tile,
    is_carriageway,
    keys_between,
)

# In heights of the camera, as the angle at which the ground is seen decides the error.
_WELL_WITHIN, _SEEN_WITHIN, _REACH = 3.5, 7.0, 16.0
_LONGEST_REACH_M = 20.0
_KERB_M = 0.12
_ROAD_WINS_AT = 0.25  # Of the votes for footway and terrain.

_HEAD_STARTS: dict[int, float] = {Surface.TERRAIN: 0.5, Surface.ROAD: 1.5, Surface.CROSSWALK: 1.6}
_RANKS = np.array([-1] + [c // SEEN + _HEAD_STARTS.get(c & SURFACE_BITS, 0) for c in range(1, 256)])


@dataclass(frozen=True, eq=False)
class View:
    """A picture, and the plane that is the ground in it."""

    picture: int
    map_from_camera: Pose
    height_m: float
    slope: np.ndarray
    """The ground's rise (2,) for a metre along x and along y."""

    @property
    def reach_m(self) -> float:
        return min(_REACH * self.height_m, _LONGEST_REACH_M)


def fuse(
    views: Sequence[View], labels_of: Callable[[int], Labels]
) -> Iterator[tuple[Key, np.ndarray]]:
    """The cells of each tile that the views see."""
    near, raised = defaultdict(list), set()
    for view in views:
        place = view.map_from_camera.translation
        for key in keys_between(place - view.reach_m, place + view.reach_m):
            near[key].append(view)
        if _is_on_footway(view, labels_of(view.picture)):
            raised.add(view)
    indices = np.indices((TILE_CELLS, TILE_CELLS))[::-1].reshape(2, -1).T
    for key in track(list(near), "Laying out the ground"):
        tally = _Tally(blank_tile(key).centres(indices), _main_line(near[key]))
        for view in near[key]:
            tally.count(view, labels_of(view.picture), above_road=view in raised)
        if (cells := tally.result()).any():
            yield key, cells.reshape(TILE_CELLS, TILE_CELLS)


def merged(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The cells of two builds as one. Footway replaces road only where it is known far better."""
    return np.where(_RANKS[later] >= _RANKS[earlier], later, earlier)


def _main_line(views: Sequence[View]) -> np.ndarray:
    """The level direction (2,) that the views mostly look along, one way or the other."""
    looking = np.array([view.map_from_camera.rotation[:2, 2] for view in views])
    return np.linalg.eigh(looking.T @ looking)[1][:, -1]


def _is_on_footway(view: View, labels: Labels) -> bool:
    """Whether the nearest ground straight ahead is footway, so that a road lies a kerb lower."""
    rotation = view.map_from_camera.rotation
    ahead = rotation[:, 2] * (1, 1, 0) / max(np.hypot(*rotation[:2, 2]), 1e-9)
    seen = labels.towards((np.outer(np.arange(0, _SEEN_WITHIN, 0.2), ahead) - (0, 0, 1)) @ rotation)
    return Surface.FOOTWAY in seen[seen > 0][:1]


class _Tally:
    """The votes for the cells whose centres are at `places` (n, 2).

    Views each way along `line` are counted apart. They share no points, so the map may have one
    way's footway lying on the other's road, and the road must then hold.
    """

    def __init__(self, places: np.ndarray, line: np.ndarray) -> None:
        self._places, self._line = places, line
        self._votes = np.zeros((2, len(Surface), len(places)), np.float32)
        self._best = np.zeros_like(self._votes)

    def count(self, view: View, labels: Labels, *, above_road: bool) -> None:
        pose = view.map_from_camera
        x, y = (self._places - pose.translation[:2]).T
        squares = x * x + y * y
        near = squares < view.reach_m**2
        if labels.is_narrow:
            near &= x * pose.rotation[0, 2] + y * pose.rotation[1, 2] > -view.height_m
        cells = np.flatnonzero(near)
        x, y = x[cells], y[cells]
        z = x * view.slope[0] + y * view.slope[1] - view.height_m
        points = np.column_stack([x, y, z]) @ pose.rotation
        surfaces = labels.towards(points)
        cells, points, surfaces = cells[surfaces > 0], points[surfaces > 0], surfaces[surfaces > 0]
        if above_road:  # A cell is road if it is so at either level. Its stripes are at the lower.
            lower = labels.towards(points - _KERB_M * pose.rotation[2])
            surfaces[(surfaces == Surface.CROSSWALK) & (lower > 0)] = Surface.ROAD
            surfaces = np.where(is_carriageway(lower), lower, surfaces)
        weights = _weight(np.sqrt(squares[cells]) / view.height_m)
        way = int(pose.rotation[:2, 2] @ self._line > 0)
        self._votes[way, surfaces, cells] += weights
        self._best[way, surfaces, cells] = np.maximum(self._best[way, surfaces, cells], weights)

    def result(self) -> np.ndarray:
        cells = _elected(self._votes.sum(0), self._best.max(0))
        if not self._votes.any((1, 2)).all():
            return cells
        for one_way in map(_elected, self._votes, self._best):
            overruled = is_carriageway(one_way) & (one_way >= SEEN) & ~is_carriageway(cells)
            cells = np.where(overruled & (cells & SURFACE_BITS != Surface.OBSTACLE), one_way, cells)
        return cells


def _elected(votes: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The cells (n,), from each surface's sum of votes and its largest one (surfaces, n)."""
    footway, terrain, road, crosswalk, wall = votes[Surface.FOOTWAY : Surface.MOVER]
    barred = road + crosswalk > _ROAD_WINS_AT * (footway + terrain)
    choices = {
        Surface.OBSTACLE: wall > footway + terrain + road + crosswalk,
        Surface.CROSSWALK: barred & (crosswalk > road),
        Surface.ROAD: barred,
        Surface.TERRAIN: terrain > footway,
        Surface.FOOTWAY: footway > 0,
    }
    surfaces = np.select(list(choices.values()), list(choices)).astype(np.uint8)
    best = np.take_along_axis(best, surfaces[None], 0)[0]
    nearness = [best > _weight(_WELL_WITHIN), best > _weight(_SEEN_WITHIN)]
    known = np.select(nearness, [SEEN_WELL, SEEN], GLIMPSED).astype(np.uint8)
    # From afar, a road is worth a warning, and nothing else is placed well enough.
    return np.where((known > GLIMPSED) | is_carriageway(surfaces), surfaces | known, 0)


def _weight(heights_away: np.ndarray | float) -> np.ndarray:
    """How large a cell looks from that many heights of the camera away."""
    return (1 + np.square(heights_away)) ** -1.5
