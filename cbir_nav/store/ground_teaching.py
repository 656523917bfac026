"""What a walk teaches: the ground under it is footway, unless the walk was crossing a road."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from cbir_nav.geometry.lines import distances_along, points_along
from cbir_nav.geometry.surface import Surface
from cbir_nav.store.ground_tiles import (
    CELL_M,
    SURFACE_BITS,
    TILE_CELLS,
    WALKED,
    Key,
    blank_tile,
    is_carriageway,
)

WIDEST_ROAD_M = 40.0
"""A walk that stays on the road for longer goes along it, and a shorter one may be crossing it."""

_TRODDEN_M, _LANE_M = 0.3, 0.7  # To each side.
_BLIND_M = 4.0  # A camera does not see where it starts, nor the inside of a corner.
_SIDE_STREET_M, _OPENS_OUT_M = 6.0, 2.0
_STAIRS_SLOPE, _COURSE_M = 0.25, 2.0
_SLIVER_M = 0.5
_SOFT = Surface.UNSEEN, Surface.TERRAIN


class Trail:
    """A path (n, 3) that someone is known to have walked, as a point every cell."""

    def __init__(self, path: np.ndarray, tiles: dict[Key, np.ndarray]) -> None:
        self._tiles, self._corners = tiles, distances_along(path)
        self._along = np.arange(0, self._corners[-1] + CELL_M, CELL_M)
        self._points = points_along(path, self._along)[:, :2]
        behind, ahead = (points_along(path, self._along + way * _COURSE_M / 2) for way in (-1, 1))
        course = ahead - behind
        self._steep = np.abs(course[:, 2]) > _STAIRS_SLOPE * _COURSE_M
        lengths = np.maximum(np.hypot(*course[:, :2].T), 1e-9)
        self._left = course[:, 1::-1] * (-1, 1) / lengths[:, None]

    def teach(self) -> float:
        """Change the tiles. Gives the length of road, in metres, that became footway."""
        footway, shared = self._judge()
        self._paint(footway, _TRODDEN_M, _SOFT, Surface.FOOTWAY)
        self._paint_lane(shared)
        self._paint(self._steep, _LANE_M, (*_SOFT, Surface.FOOTWAY), Surface.OBSTACLE | WALKED)
        return float(shared.sum() * CELL_M)

    def teach_lane(self) -> None:
        """Change only the road that the path runs along."""
        self._paint_lane(self._judge()[1])

    def _paint_lane(self, shared: np.ndarray) -> None:
        self._paint(shared, _LANE_M, (*_SOFT, Surface.ROAD), Surface.FOOTWAY | WALKED)

    def _judge(self) -> tuple[np.ndarray, np.ndarray]:
        """Which points are on footway, and which go along a road."""
        under = self._under(self._points)
        road, unseen = is_carriageway(under), under == Surface.UNSEEN
        footway = (under == Surface.FOOTWAY) | (under == Surface.TERRAIN)
        for run in _runs(unseen):
            ends = [k for k in (run.start - 1, run.stop) if 0 <= k < len(under)]
            if ends and footway[ends].all() and (run.stop - run.start) * CELL_M < _BLIND_M:
                footway[run] = True
        shared = np.zeros(len(under), bool)
        for run in _runs((road | unseen) & ~footway):
            span_m = math.hypot(*np.ptp(self._points[run], axis=0))
            shared[run] = span_m > WIDEST_ROAD_M and road[run].mean() > 0.5
        aside = np.arange(-_SIDE_STREET_M, _SIDE_STREET_M + _SLIVER_M, _SLIVER_M)
        across = self._points + aside[:, None, None] * self._left
        beside = is_carriageway(self._under(across.reshape(-1, 2))).reshape(len(aside), -1)
        crossing = (under == Surface.CROSSWALK) | (beside[0] & beside[-1])
        # A camera that looks ahead sees little of a side street: only that the road opens out.
        widths_m = _SLIVER_M * beside.sum(0)
        # From -1, with all of the road on the right, to 1.
        sides = np.sign(aside) @ beside / np.maximum(beside.sum(0), 1)
        for run in _runs(shared):
            crossing[run] |= _changes_sides(run, footway, sides)
            crossing[run] |= widths_m[run] > np.quantile(widths_m[run], 0.75) + _OPENS_OUT_M
        shared &= ~ndimage.maximum_filter1d(crossing, round(2 * _COURSE_M / CELL_M))
        return footway, shared

    def doubtful_steps(self) -> set[int]:
        """The steps of the path that leave the footway, other than by a crosswalk."""
        off = ~np.isin(self._under(self._points), (Surface.FOOTWAY, Surface.CROSSWALK))
        off = ndimage.binary_opening(off, np.ones(round(_SLIVER_M / CELL_M)))
        return set((np.searchsorted(self._corners, self._along[off], "right") - 1).tolist())

    def _under(self, points: np.ndarray) -> np.ndarray:
        found = np.zeros(len(points), np.uint8)
        for key, which, cells in _by_tile(np.floor(points / CELL_M).astype(int)):
            if key in self._tiles:
                found[which] = self._tiles[key][cells] & SURFACE_BITS
        return found

    def _paint(self, where: np.ndarray, radius_m: float, over: tuple[int, ...], cell: int) -> None:
        reach = round(radius_m / CELL_M)
        brush = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
        brush = brush[np.hypot(*brush.T) <= reach]
        centres = np.floor(self._points[where] / CELL_M).astype(int)
        for some in np.array_split(centres, len(centres) // 1000 + 1):
            for key, _, cells in _by_tile((some[:, None] + brush).reshape(-1, 2)):
                tile = self._tiles.setdefault(key, blank_tile(key).cells)
                old = tile[cells]
                tile[cells] = np.where(np.isin(old & SURFACE_BITS, over), cell, old)


def _changes_sides(run: slice, footway: np.ndarray, sides: np.ndarray) -> bool:
    """Whether a stretch of road leads, however slantwise, from one of its footways to the other."""
    if not (run.start and run.stop < len(footway) and footway[[run.start - 1, run.stop]].all()):
        return False
    end = round(_COURSE_M / CELL_M)
    return bool(np.median(sides[run][:end]) * np.median(sides[run][-end:]) < -0.25)


def _by_tile(cells: np.ndarray) -> Iterator[tuple[Key, np.ndarray, tuple[np.ndarray, ...]]]:
    """Of the map's columns and rows (n, 2): each tile, which are in it, and their index there."""
    keys, within = np.divmod(cells, TILE_CELLS)
    order = np.lexsort(keys.T)
    for which in np.split(order, np.flatnonzero(np.diff(keys[order], axis=0).any(1)) + 1):
        if len(which):
            x, y = keys[which[0]].tolist()
            yield (x, y), which, (within[which, 1], within[which, 0])


def _runs(mask: np.ndarray) -> list[slice]:
    return [run for (run,) in ndimage.find_objects(ndimage.label(mask)[0])]
