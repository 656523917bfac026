"""Making each crosswalk one solid patch that reaches its kerbs."""

import cv2
import numpy as np

from cbir_nav.geometry.surface import Surface
from cbir_nav.store.ground_tiles import CELL_M, SEEN_WELL, SURFACE_BITS, TILE_CELLS, Key, mosaic

_GAP_M, _NARROWEST_M, _TO_KERB_M = 1.5, 1.3, 1.5
_OPPOSITE = -0.8  # A cosine.
_MARGIN = round((_GAP_M + _NARROWEST_M + _TO_KERB_M) / CELL_M)


def with_solid_crosswalks(tiles: dict[Key, np.ndarray], key: Key) -> np.ndarray:
    """That tile with the gaps between stripes filled, and with stray paint as road."""
    corner = key[0] * TILE_CELLS - _MARGIN, key[1] * TILE_CELLS - _MARGIN
    cells = mosaic(tiles, corner, (TILE_CELLS + 2 * _MARGIN,) * 2).cells
    surfaces = cells & SURFACE_BITS
    stripes = surfaces == Surface.CROSSWALK
    if not stripes.any():
        return tiles[key]
    solid = cv2.morphologyEx(stripes.astype(np.uint8), cv2.MORPH_CLOSE, _disc(_GAP_M))
    wide = cv2.dilate(cv2.morphologyEx(solid, cv2.MORPH_OPEN, _disc(_NARROWEST_M)), _disc(0.5))
    patch = (solid & wide) > 0  # Opening alone would round its corners.
    patch |= _between(patch, surfaces == Surface.FOOTWAY)
    cells[stripes] ^= Surface.CROSSWALK ^ Surface.ROAD
    open_to_it = stripes | (surfaces == Surface.ROAD) | (surfaces == Surface.UNSEEN)
    # As well known as any road, or another build's view of a gap would cut it in two.
    cells[patch & open_to_it] = Surface.CROSSWALK | SEEN_WELL
    return cells[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN].copy()


def _between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cells of a narrow gap that has one mask on one side and the other mask opposite."""
    distances = [
        cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for mask in (first, second)
    ]
    limit = _TO_KERB_M / CELL_M
    distances = [np.minimum(distance, 2 * limit) for distance in distances]
    a, b = (np.array(np.gradient(distance)) for distance in distances)
    opposite = (a * b).sum(0) < _OPPOSITE * np.hypot(*a) * np.hypot(*b)
    return opposite & (distances[0] + distances[1] <= limit)


def _disc(diameter_m: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(diameter_m / CELL_M) | 1,) * 2)
