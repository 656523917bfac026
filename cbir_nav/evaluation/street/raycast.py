"""Casting a picture's rays at textured parallelograms. It knows nothing of streets or lenses.

A face's `sight` matrix takes a ray to (a, b, w): the ray meets the face's plane at range 1 / w,
at (a / w, b / w) of the way along its sides. So a hit costs no division, and each side bounds a
half-space, against which a whole tile of rays is tested at once.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from cbir_nav.evaluation.street.layout import CLEAR, FROM_SHEET, LABEL

TILE = 16
SIGHT, TEXEL, SPAN, TINT, KIND, SIZE, START = 0, 9, 11, 13, 16, 17, 18
"""Where each field begins in a face's row."""

_SKY = LABEL["sky"]
_MOST_TAPS = 4
_EDGE_SAMPLES = ((-0.375, -0.125), (0.125, -0.375), (0.375, 0.125), (-0.125, 0.375))
_LANES = 0x00FF00FF00FF

_compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# Without reference counting, which would otherwise cost more than these few operations.
_inner = njit(cache=True, fastmath=True, error_model="numpy", _nrt=False)


@_compiled
def cast(
    rays: np.ndarray,
    tiles: np.ndarray,
    faces: np.ndarray,
    sides: np.ndarray,
    texels: np.ndarray,
    up: Any,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Colour, inverse range and label of each ray. The last two are those of a pixel's centre."""
    rows, columns = rays.shape[:2]
    image = np.empty((rows, columns, 3), np.uint8)
    nearness = np.empty((rows, columns), np.float32)
    labels = np.empty((rows, columns), np.uint8)
    seen = np.empty((rows, columns), np.int32)
    near = np.empty(len(faces), np.int32)
    for shading in (False, True):
        for tile in range(len(tiles)):
            top, left = int(tiles[tile, 10]), int(tiles[tile, 11])
            count = _cull(tiles, tile, sides, near)
            across = tiles[tile, 4], tiles[tile, 5], tiles[tile, 6]
            down = tiles[tile, 7], tiles[tile, 8], tiles[tile, 9]
            for y in range(top, min(top + TILE, rows)):
                for x in range(left, min(left + TILE, columns)):
                    ray = rays[y, x, 0], rays[y, x, 1], rays[y, x, 2]
                    if not shading:
                        seen[y, x], nearness[y, x] = _hit(ray, faces, near, count, texels)
                        labels[y, x] = _label(ray, faces, seen[y, x], texels)
                        continue
                    if _on_edge(seen, y, x):
                        colour = _shade_edge(ray, across, down, faces, near, count, texels, up)
                    else:
                        colour = _shade(ray, across, down, 1.0, faces, seen[y, x], texels, up)
                    for channel in range(3):
                        image[y, x, channel] = min(int(colour[channel] + 0.5), 255)
    return image, nearness, labels


@_inner
def _cull(tiles: np.ndarray, tile: int, sides: np.ndarray, near: np.ndarray) -> int:
    """List the faces that the tile's cone of rays may touch."""
    x, y, z, reach = tiles[tile, 0], tiles[tile, 1], tiles[tile, 2], tiles[tile, 3]
    count = 0
    for face in range(len(sides)):
        for k in range(4):
            if sides[face, k, 0] * x + sides[face, k, 1] * y + sides[face, k, 2] * z < -reach:
                break
        else:
            near[count] = face
            count += 1
    return count


@_inner
def _row(faces: np.ndarray, face: int, row: int, ray: Any) -> float:
    k = SIGHT + 3 * row
    return faces[face, k] * ray[0] + faces[face, k + 1] * ray[1] + faces[face, k + 2] * ray[2]


@_inner
def _hit(
    ray: Any, faces: np.ndarray, near: np.ndarray, count: int, texels: np.ndarray
) -> tuple[int, float]:
    best, nearness = -1, 0.0
    for k in range(count):
        face = near[k]
        w = _row(faces, face, 2, ray)
        if w <= nearness:
            continue
        a, b = _row(faces, face, 0, ray), _row(faces, face, 1, ray)
        if min(a, b) < -1e-9 or max(a, b) > w + 1e-9:  # The slack closes cracks between faces.
            continue
        if faces[face, KIND] != CLEAR or _label(ray, faces, face, texels) != CLEAR:
            best, nearness = face, w
    return best, nearness


@_inner
def _label(ray: Any, faces: np.ndarray, face: int, texels: np.ndarray) -> int:
    if face < 0:
        return _SKY
    kind, size = int(faces[face, KIND]), int(faces[face, SIZE])
    if kind != FROM_SHEET and kind != CLEAR:
        return kind
    distance = 1 / _row(faces, face, 2, ray)
    u = faces[face, TEXEL] + faces[face, SPAN] * _row(faces, face, 0, ray) * distance
    v = faces[face, TEXEL + 1] + faces[face, SPAN + 1] * _row(faces, face, 1, ray) * distance
    at = (math.floor(v) & (size - 1)) * size + (math.floor(u) & (size - 1))
    return np.int64(texels[np.uint64(int(faces[face, START]) + at)]) >> 24


@_inner
def _on_edge(seen: np.ndarray, y: int, x: int) -> bool:
    face, last_y, last_x = seen[y, x], seen.shape[0] - 1, seen.shape[1] - 1
    return (
        seen[y, max(x - 1, 0)] != face
        or seen[y, min(x + 1, last_x)] != face
        or seen[max(y - 1, 0), x] != face
        or seen[min(y + 1, last_y), x] != face
    )


@_inner
def _shade_edge(
    ray: Any, across: Any, down: Any, faces: Any, near: Any, count: int, texels: Any, up: Any
) -> tuple[float, float, float]:
    blue = green = red = 0.0
    for dx, dy in _EDGE_SAMPLES:
        part = (
            ray[0] + dx * across[0] + dy * down[0],
            ray[1] + dx * across[1] + dy * down[1],
            ray[2] + dx * across[2] + dy * down[2],
        )
        face = _hit(part, faces, near, count, texels)[0]
        colour = _shade(part, across, down, 0.5, faces, face, texels, up)
        blue, green, red = blue + colour[0], green + colour[1], red + colour[2]
    return blue / 4, green / 4, red / 4


@_inner
def _shade(
    ray: Any, across: Any, down: Any, width: float, faces: Any, face: int, texels: Any, up: Any
) -> tuple[float, float, float]:
    """The mean colour under a pixel: a few taps along its footprint, each as wide as it is."""
    if face < 0:
        high = min(max(ray[0] * up[0] + ray[1] * up[1] + ray[2] * up[2], 0.0), 0.7)
        return 244 - 15 * high, 232 - 85 * high, 222 - 150 * high
    distance = 1 / _row(faces, face, 2, ray)
    a, b = _row(faces, face, 0, ray) * distance, _row(faces, face, 1, ray) * distance
    span_u, span_v = faces[face, SPAN] * distance * width, faces[face, SPAN + 1] * distance * width
    wx, wy = _row(faces, face, 2, across), _row(faces, face, 2, down)
    ux, vx = _row(faces, face, 0, across) - a * wx, _row(faces, face, 1, across) - b * wx
    uy, vy = _row(faces, face, 0, down) - a * wy, _row(faces, face, 1, down) - b * wy
    ux, vx, uy, vy = ux * span_u, vx * span_v, uy * span_u, vy * span_v
    if ux * ux + vx * vx < uy * uy + vy * vy:
        ux, vx, uy, vy = uy, vy, ux, vx
    length = math.sqrt(ux * ux + vx * vx)
    breadth = max(abs(ux * vy - vx * uy) / (length + 1e-9), length / _MOST_TAPS)

    size, start, scale = int(faces[face, SIZE]), int(faces[face, START]), 1.0
    while breadth * scale > 1.5 and size > 1:
        start, size, scale = start + size * size, size >> 1, scale * 0.5
    taps = min(int(length * scale * 0.8) + 1, _MOST_TAPS)
    share = 1 / taps
    du, dv = ux * scale * share, vx * scale * share
    u = (faces[face, TEXEL] + faces[face, SPAN] * a) * scale - 0.5 - du * (taps - 1) * 0.5
    v = (faces[face, TEXEL + 1] + faces[face, SPAN + 1] * b) * scale - 0.5 - dv * (taps - 1) * 0.5
    total = 0
    for tap in range(taps):
        total += _bilinear(texels, start, size, u + tap * du, v + tap * dv)
    return (
        (total & 0xFFFF) * share * faces[face, TINT],
        (total >> 32) * share * faces[face, TINT + 1],
        ((total >> 16) & 0xFFFF) * share * faces[face, TINT + 2],
    )


@_inner
def _bilinear(texels: np.ndarray, start: int, size: int, u: float, v: float) -> int:
    """Blue, red and green in 16-bit lanes of one integer, so that all three blend at once."""
    fixed_u, fixed_v, last = math.floor(u * 256), math.floor(v * 256), size - 1
    x0, x1 = (fixed_u >> 8) & last, ((fixed_u >> 8) + 1) & last
    y0, y1 = start + ((fixed_v >> 8) & last) * size, start + (((fixed_v >> 8) + 1) & last) * size
    above = _blend(_lanes(texels, y0 + x0), _lanes(texels, y0 + x1), fixed_u & 255)
    below = _blend(_lanes(texels, y1 + x0), _lanes(texels, y1 + x1), fixed_u & 255)
    return _blend(above, below, fixed_v & 255)


@_inner
def _lanes(texels: np.ndarray, index: int) -> int:
    texel = np.int64(texels[np.uint64(index)])
    return (texel & 0xFF00FF) | ((texel & 0xFF00) << 24)


@_inner
def _blend(first: int, second: int, share: int) -> int:
    return ((first * (256 - share) + second * share + 0x008000800080) >> 8) & _LANES
