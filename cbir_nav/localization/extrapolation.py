"""The error of a pose that lies away from every mapped picture, as past the end of a walk.

Points that a few pictures placed are all too near or too far together. From where those were taken
that does not show. It grows with each metre from there, and no scatter reveals it.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cbir_nav.geometry.lines import nearest_on_segments
from cbir_nav.geometry.vectors import lengths
from cbir_nav.localization.candidates import VIEW_RANGE_M
from cbir_nav.localization.resection import Resection
from cbir_nav.store.map import Map

NEGLIGIBLE_M = 0.09
_AMONG_THEM_M, _NEIGHBOURS_M, _NEAREST = 1.0, 7.0, 3
_ALONG, _ANY_WAY = 0.5, 0.25
"""Shares of its variance: it is mostly along the way out, but the pictures' headings err too."""
_SHARED = 4.0
"""Their common error of range, over that of each by its own ellipsoid."""


def extrapolated(found: Resection, map_: Map, pictures: Sequence[int] = ()) -> Resection:
    """With that error added. `pictures` gave its points; if not given, the nearest did."""
    position, points = found.map_from_camera.translation, found.inliers.points
    if not (pictures := pictures or map_.ids_near(position, 2 * VIEW_RANGE_M, _NEAREST)):
        return found
    spots = [map_.picture(i).map_from_camera.translation.tolist() for i in pictures]
    spots.sort(key=functools.partial(math.dist, position.tolist()))
    offset = position - spots[0]
    if (length_m := math.hypot(*offset)) <= _AMONG_THEM_M:
        return found
    shares = points.sigmas[:, 1] / lengths(points.positions - (position - offset))
    growth = _SHARED * float(np.partition(shares, len(shares) // 2)[len(shares) // 2])
    beyond_m, along = growth * (length_m - _AMONG_THEM_M), offset / length_m
    covariance = found.covariance.copy()
    covariance[:3, :3] += beyond_m**2 * (_ALONG * along * along[:, None] + _ANY_WAY * np.eye(3))
    is_away = growth * (_off_their_way_m(offset, spots) - _AMONG_THEM_M) >= NEGLIGIBLE_M
    return replace(found, covariance=covariance, beyond_m=beyond_m, is_away=is_away)


def _off_their_way_m(offset: np.ndarray, spots: list[list[float]]) -> float:
    """How far a point, at that offset from the first spot, is from the lines to its neighbours."""
    ways = np.subtract(spots, spots[0])
    return float(nearest_on_segments(offset, 0.0, ways[lengths(ways) < _NEIGHBOURS_M])[1].min())
