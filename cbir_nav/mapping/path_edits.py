"""Cutting and joining paths. Neither makes a way where a road could lie."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.lines import distances_along, nearest_on_segments, points_along, resampled
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import WalkPath

_LEAST_CUT_M = 2.0  # Guidance joins paths that come within 0.8 m of each other.
_LEAST_PART_M = 0.5
_LONGEST_JOIN_M = 3.0  # A road is wider.
_NEAR_PICTURE_M = 100.0
_BESIDE_M, _SAME_LEVEL_M = 0.8, 2.0  # As guidance joins paths.
_STEP_M = 0.05
_ALONG_M = 1.7  # A path that crosses at 45° is beside the other for 1.6 m of it.
_PARALLEL = math.cos(math.radians(30))

_Span = tuple[float, float]


class Cut(NamedTuple):
    kept: dict[WalkPath, list[np.ndarray]]
    """The lines (n, 3) that are left of each path that is cut, the chosen one first."""
    lost: list[np.ndarray]
    """The lines that are taken out, the chosen stretch first."""
    crossing: list[WalkPath]
    """Those that meet the stretch but do not run along it, and stay whole."""


def cut(path: WalkPath, places: Sequence[Sequence[float]], paths: Sequence[WalkPath]) -> Cut:
    """Take out the stretch between the points that are nearest to the places, and at least 2 m.

    Whatever of the map's `paths` runs along that stretch goes too, or routes would follow it.
    """
    stations = [_station_m(path.points, place) for place in places]
    middle_m, length_m = (min(stations) + max(stations)) / 2, distances_along(path.points)[-1]
    start_m = max(min(*stations, middle_m - _LEAST_CUT_M / 2), 0)
    end_m = min(max(*stations, middle_m + _LEAST_CUT_M / 2), length_m)
    lost = _stretch(path.points, start_m, end_m)
    found = Cut({}, [], [])
    for each in path, *(other for other in paths if other.name != path.name):
        spans, meets = _spans_along(each.points, lost, each.aligned and path.aligned)
        if each is path:  # It may come back the same way.
            again = [(a, b) for a, b in spans if b > end_m + _BESIDE_M or a < start_m - _BESIDE_M]
            spans = [(start_m, end_m), *again]
        if spans:
            found.kept[each] = _without(each.points, spans)
            found.lost.extend(_stretch(each.points, *span) for span in spans)
        elif meets:
            found.crossing.append(each)
    if not found.kept[path]:
        raise CbirNavError(f"that would leave nothing of {path.name}: remove it instead")
    return found


def joined(opened: Map, path: WalkPath, other: WalkPath) -> WalkPath:
    """`path`, continued by `other` at the ends that are nearest to each other."""
    if path.name == other.name:
        raise CbirNavError(f"{path.name} cannot be joined to itself")
    both = f"{path.name} and {other.name}"
    if path.aligned != other.aligned:
        raise CbirNavError(f"only one of {both} was walked in this map: walk the other too")
    ways = [(path.points[::a], other.points[::b]) for a in (1, -1) for b in (1, -1)]
    first, second = min(ways, key=lambda way: math.dist(way[0][-1], way[1][0]))
    advice = "walk across the gap with the camera running, and mark that"
    if (gap_m := math.dist(first[-1], second[0])) > _LONGEST_JOIN_M:
        raise CbirNavError(
            f"the ends of {both} are {gap_m:.1f} m apart, and a road could lie in a gap of over "
            f"{_LONGEST_JOIN_M:g} m: {advice}"
        )
    if path.aligned and _submap_at(opened, first[-1]) != _submap_at(opened, second[0]):
        raise CbirNavError(
            f"{both} end in different submaps, so a road may lie between them: {advice}"
        )
    return replace(path, points=np.concatenate([first, second if gap_m else second[1:]]))


def _spans_along(line: np.ndarray, lost: np.ndarray, heights: bool) -> tuple[list[_Span], bool]:
    """Where a line runs along `lost`, and whether it meets it at all. `heights` are trusted."""
    low, high = lost[:, :2].min(0) - _BESIDE_M, lost[:, :2].max(0) + _BESIDE_M
    if (line[:, :2].max(0) < low).any() or (line[:, :2].min(0) > high).any():
        return [], False
    (own_m, points), (lost_m, lost_points) = resampled(line, _STEP_M), resampled(lost, _STEP_M)
    gaps, nearest = KDTree(lost_points[:, :2]).query(points[:, :2])
    beside = (gaps <= _BESIDE_M) & (nearest > 0) & (nearest < len(lost_m) - 1)
    if heights:
        beside &= np.abs(points[:, 2] - lost_points[nearest, 2]) < _SAME_LEVEL_M
    spans = []
    for first, end in np.flatnonzero(np.diff(np.r_[False, beside, False])).reshape(-1, 2):
        covered_m = np.ptp(lost_m[nearest[first:end]])
        if covered_m > min(_ALONG_M, _PARALLEL * (own_m[end - 1] - own_m[first]) + _STEP_M):
            spans.append((own_m[max(first - 1, 0)], own_m[min(end, len(own_m) - 1)]))
    return spans, bool(beside.any())


def _without(line: np.ndarray, spans: Sequence[_Span]) -> list[np.ndarray]:
    parts, reached_m, length_m = [], 0.0, distances_along(line)[-1]
    for start_m, end_m in [*sorted(spans), (length_m, length_m)]:
        if start_m - reached_m >= _LEAST_PART_M:
            parts.append(_stretch(line, reached_m, start_m))
        reached_m = max(reached_m, end_m)
    return parts


def _submap_at(opened: Map, point: np.ndarray) -> list[int]:
    return [opened.picture(number).submap for number in opened.ids_near(point, _NEAR_PICTURE_M, 1)]


def _station_m(line: np.ndarray, place: Sequence[float]) -> float:
    """How far along a line it comes nearest to an x, y."""
    shares, gaps_m = nearest_on_segments(np.asarray(place), line[:-1, :2], line[1:, :2])
    leg = gaps_m.argmin()
    return float(np.interp(leg + shares[leg], np.arange(len(line)), distances_along(line)))


def _stretch(line: np.ndarray, start_m: float, end_m: float) -> np.ndarray:
    along = distances_along(line)
    ends = points_along(line, np.array([start_m, end_m]))
    return np.concatenate([ends[:1], line[(along > start_m) & (along < end_m)], ends[1:]])
