"""Cutting and joining paths. Neither makes a way where a road could lie."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.store.map import Map
from cbir_nav.store.map_records import WalkPath

_LEAST_CUT_M = 2.0  # Guidance joins paths that come within 0.8 m of each other.
_LEAST_PART_M = 0.5
_LONGEST_JOIN_M = 3.0  # A road is wider.
_NEAR_PICTURE_M = 100.0


class Cut(NamedTuple):
    """Lines (n, 3): the one or two that are left, and the one that is taken out."""

    kept: list[np.ndarray]
    lost: np.ndarray


def along_m(line: np.ndarray) -> np.ndarray:
    """The level distance (n,) to each point of a line (n, 3) from its start."""
    return np.r_[0, np.cumsum(np.linalg.norm(np.diff(line[:, :2], axis=0), axis=1))]


def cut(path: WalkPath, places: Sequence[Sequence[float]]) -> Cut:
    """Take out the stretch between the points that are nearest to the places, and at least 2 m."""
    stations = [_station_m(path.points, place) for place in places]
    middle_m, length_m = (min(stations) + max(stations)) / 2, along_m(path.points)[-1]
    start_m = max(min(*stations, middle_m - _LEAST_CUT_M / 2), 0)
    end_m = min(max(*stations, middle_m + _LEAST_CUT_M / 2), length_m)
    spans = [(a, b) for a, b in ((0, start_m), (end_m, length_m)) if b - a >= _LEAST_PART_M]
    if not spans:
        raise CbirNavError(f"that would leave nothing of {path.name}: remove it instead")
    kept = [_stretch(path.points, *span) for span in spans]
    return Cut(kept, _stretch(path.points, start_m, end_m))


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


def _submap_at(opened: Map, point: np.ndarray) -> list[int]:
    return [opened.picture(number).submap for number in opened.ids_near(point, _NEAR_PICTURE_M, 1)]


def _station_m(line: np.ndarray, place: Sequence[float]) -> float:
    """How far along a line it comes nearest to an x, y."""
    legs, offsets = np.diff(line[:, :2], axis=0), np.asarray(place) - line[:-1, :2]
    shares = np.clip((offsets * legs).sum(1) / np.maximum((legs**2).sum(1), 1e-12), 0, 1)
    leg = np.argmin(np.linalg.norm(offsets - shares[:, None] * legs, axis=1))
    return float(along_m(line)[leg] + shares[leg] * np.linalg.norm(legs[leg]))


def _stretch(line: np.ndarray, start_m: float, end_m: float) -> np.ndarray:
    along = along_m(line)
    ends = np.stack([np.interp([start_m, end_m], along, axis) for axis in line.T], -1)
    return np.concatenate([ends[:1], line[(along > start_m) & (along < end_m)], ends[1:]])
