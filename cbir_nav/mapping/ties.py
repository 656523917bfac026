"""How well a walk is tied to the pictures of other walks that lie beside it.

Two walks that share no view can be metres apart in the map where they are not in the street. Then
a pose from one, held against a path or a door from the other, is only that good.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from cbir_nav.geometry.lines import distances_along
from cbir_nav.mapping.placing.anchors import Anchors
from cbir_nav.store.map import Map

_BESIDE_M = 10.0
_NEGLIGIBLE_M = 0.1
_BETWEEN_ANCHORS, _BY_SHAPE, _UNHELD = 0.005, 0.015, 0.05
"""Drift, as a share of the way from the nearest picture that the map placed."""


class Ties:
    """Is told of each submap that a build stores, and knows of the earlier map's."""

    def __init__(self, earlier: Map | None) -> None:
        rows = [
            (*picture.map_from_camera[1][:2], earlier.submaps[picture.submap].earth_sigma_m)
            for picture in (earlier.outlines() if earlier else ())
            if earlier
        ]
        self._known = np.reshape(rows, (-1, 3))
        """x, y and the error on the Earth of each picture so far."""

    def add(
        self, positions: np.ndarray, earth_sigma_m: float, drifts_m: np.ndarray | None = None
    ) -> np.ndarray:
        """The errors (n,) of new pictures (n, 3) against those so far. With no `drifts_m`, by GPS.

        They are zero where nothing is near enough to disagree with.
        """
        known, own = self._known, np.full(len(positions), earth_sigma_m)
        self._known = np.vstack([known, np.column_stack([positions[:, :2], own])])
        if not len(known):
            return np.zeros(len(positions))
        apart_m, nearest = KDTree(known[:, :2]).query(positions[:, :2])
        sigmas_m = np.hypot(known[nearest, 2], own) if drifts_m is None else drifts_m
        matters = (apart_m < _BESIDE_M + 2 * sigmas_m) & (sigmas_m > _NEGLIGIBLE_M)
        return np.where(matters, sigmas_m, 0.0)


def drift_m(
    pictures: np.ndarray, positions: np.ndarray, held: Sequence[int], anchors: Anchors
) -> np.ndarray:
    """The errors (n,) in the earlier map of a walk's pictures (n,), in order, that it has `held`.

    If it held none, their poses were given, and have not drifted.
    """
    is_held = np.isin(pictures, held)
    seen = np.flatnonzero(is_held & np.isin(pictures, list(anchors.seen)))
    if not len(seen):
        return np.zeros(len(pictures))
    rows, along_m = np.arange(len(pictures)), distances_along(positions)
    shares = np.where(is_held, _BY_SHAPE, _UNHELD)
    shares[(seen[0] < rows) & (rows <= seen[-1])] = _BETWEEN_ANCHORS
    grown_m = np.cumsum(shares * np.diff(along_m, prepend=0))
    at_anchors = np.column_stack([grown_m[seen], [anchors.errors_m[i] for i in pictures[seen]]])
    # The least, over all anchors, of the root of the squares of its error and of the drift from it.
    return KDTree(at_anchors).query(np.column_stack([grown_m, np.zeros(len(rows))]))[0]
